package io.millrace.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.broker.s3.S3Settings;
import io.millrace.broker.s3.S3Store;
import io.millrace.broker.tiering.ObjectStore;
import io.millrace.tests.S3Proxy;
import io.millrace.tests.S3Server;
import io.millrace.tests.SharedS3;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.S3Client;

/** Everything here passes a proxy that refuses the SDK's default checksums, as many stores do. */
class S3StoreIT extends ObjectStoreContract {
    private static final String PREFIX = "some/prefix/";

    private final S3Server server = SharedS3.server();
    private final String bucket = server.newBucket();
    private final List<S3Store> stores = new ArrayList<>();
    private S3Proxy proxy;

    @Override
    ObjectStore open() throws IOException {
        proxy = new S3Proxy(server.endpoint());
        return open(bucket, S3Server.SECRET_KEY, 60_000);
    }

    @Override
    boolean hasUnfinishedPut() {
        return !server.client()
                .listMultipartUploads(request -> request.bucket(bucket).prefix(PREFIX + KEY))
                .uploads()
                .isEmpty();
    }

    @AfterEach
    void close() throws IOException {
        stores.forEach(S3Store::close);
        proxy.close();
    }

    @Test
    void theProxyRefusesWhatTheSdkSendsByDefault() {
        try (S3Client plain = S3Server.clientOf(proxy.endpoint())) {
            assertThatThrownBy(() -> plain.putObject(put -> put.bucket(bucket).key(KEY), RequestBody.fromString("x")))
                    .hasMessageContaining("from the proxy");
        }
    }

    @Test
    void aLongListingComesInPages() throws IOException {
        List<String> keys =
                IntStream.range(10_000, 11_010).mapToObj(i -> "logs/t/" + i).toList();
        for (String key : keys) {
            store.put(key, ByteBuffer.allocate(0));
        }

        assertThat(store.list("logs/t/", "").hasMore()).isTrue();
        assertThat(keysOf("logs/t/", "")).isEqualTo(keys);
        assertThat(server.keys(bucket, "")).allMatch(key -> key.startsWith(PREFIX));
    }

    @Test
    void throttlingIsRetriedAndThenReported() throws IOException {
        proxy.throttle(2);
        store.put(KEY, ByteBuffer.wrap(random(100)));
        assertThat(store.get(KEY)).isEqualTo(random(100));

        proxy.throttle(3);
        assertThatThrownBy(() -> store.get(KEY))
                .isExactlyInstanceOf(IOException.class)
                .hasMessageContaining("SlowDown");
    }

    @Test
    void aStoreThatHangsTimesOutAndLeavesTheThreadUninterrupted() {
        ObjectStore hasty = open(bucket, S3Server.SECRET_KEY, 1_000);
        proxy.hang(true);

        assertThatThrownBy(() -> hasty.get(KEY)).isExactlyInstanceOf(IOException.class);
        assertThat(Thread.currentThread().isInterrupted()).isFalse();
    }

    @Test
    void neitherWrongCredentialsNorAMissingBucketPassForAMissingObjectOrAnEmptyListing() {
        Map<String, ObjectStore> broken = Map.of(
                "403",
                open(bucket, "another-secret", 60_000),
                "NoSuchBucket",
                open("absent", S3Server.SECRET_KEY, 60_000));

        broken.forEach((cause, each) -> {
            assertThatThrownBy(() -> each.get(KEY))
                    .isExactlyInstanceOf(IOException.class)
                    .hasMessageContaining(cause);
            assertThatThrownBy(() -> each.list("logs/", "")).hasMessageContaining(cause);
        });
    }

    private S3Store open(String name, String secretKey, long timeoutMs) {
        var settings = new S3Settings(name, PREFIX, proxy.endpoint(), S3Server.REGION, true, timeoutMs);
        stores.add(new S3Store(settings, () -> S3Server.credentials(secretKey)));
        return stores.getLast();
    }
}
