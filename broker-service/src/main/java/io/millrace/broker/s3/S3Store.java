package io.millrace.broker.s3;

import io.millrace.base.DamagedFileException;
import io.millrace.broker.tiering.ObjectStore;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider;
import software.amazon.awssdk.awscore.exception.AwsServiceException;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.core.exception.RetryableException;
import software.amazon.awssdk.http.apache5.Apache5HttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.retries.api.BackoffStrategy;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;
import software.amazon.awssdk.services.s3.model.GetObjectRequest;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Request;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Response;
import software.amazon.awssdk.services.s3.model.MultipartUpload;
import software.amazon.awssdk.services.s3.model.NoSuchKeyException;
import software.amazon.awssdk.services.s3.model.NoSuchUploadException;

/** A bucket of any S3-compatible store. The SDK is not loaded until the first call. */
public final class S3Store implements ObjectStore, AutoCloseable {
    private static final int ATTEMPTS = 3;
    private static final long MAX_CONNECT_MS = 3_000;
    private static final int RANGE_NOT_SATISFIABLE = 416;

    private final S3Settings settings;
    private final Supplier<AwsCredentialsProvider> credentials;
    private @Nullable S3Client client;

    /** A call of the SDK, all of whose failures are unchecked. */
    interface Call<T> {
        T on(S3Client client);
    }

    /** Takes credentials from the SDK's usual sources. */
    public S3Store(S3Settings settings) {
        this(settings, () -> DefaultCredentialsProvider.builder().build());
    }

    public S3Store(S3Settings settings, Supplier<AwsCredentialsProvider> credentials) {
        this.settings = settings;
        this.credentials = credentials;
    }

    @Override
    public void put(String key, Content content) throws IOException {
        new S3Put(this, settings.bucket(), settings.prefix() + key).send(content);
    }

    @Override
    public byte[] get(String key) throws IOException {
        byte[] bytes = call(
                key,
                s3 -> s3.getObject(request(key).build(), (response, body) -> {
                    try {
                        byte[] whole = body.readNBytes(MAX_WHOLE_BYTES + 1);
                        if (whole.length > MAX_WHOLE_BYTES) {
                            body.abort();
                        } else if (response.contentLength() != null && whole.length < response.contentLength()) {
                            throw new IOException("the response ends early");
                        }
                        return whole;
                    } catch (IOException e) {
                        throw RetryableException.create(e.toString(), e);
                    }
                }));
        if (bytes.length > MAX_WHOLE_BYTES) {
            throw new DamagedFileException(Path.of(key), "it is larger than " + MAX_WHOLE_BYTES + " bytes");
        }
        return bytes;
    }

    @Override
    public void read(String key, long position, List<byte[]> into) throws IOException {
        long length = into.stream().mapToLong(array -> array.length).sum();
        GetObjectRequest range = request(key)
                .range("bytes=" + position + "-" + (position + length - 1))
                .build();
        long offered = call(
                key,
                s3 -> s3.getObject(range, (response, body) -> {
                    Long bytes = response.contentLength();
                    if (bytes != null && bytes != length) {
                        body.abort();
                        return bytes;
                    }
                    try {
                        for (byte[] array : into) {
                            if (body.readNBytes(array, 0, array.length) < array.length) {
                                throw new IOException("the response ends early");
                            }
                        }
                        return length;
                    } catch (IOException e) {
                        throw RetryableException.create(e.toString(), e);
                    }
                }));
        if (offered != length) {
            throw offered < length ? new EOFException(key + " ends early") : new IOException("it ignores ranges");
        }
    }

    @Override
    public Page list(String prefix, String after) throws IOException {
        ListObjectsV2Request.Builder request =
                ListObjectsV2Request.builder().bucket(settings.bucket()).prefix(settings.prefix() + prefix);
        if (!after.isEmpty()) {
            request.startAfter(settings.prefix() + after);
        }
        while (true) {
            ListObjectsV2Response response = call(prefix, s3 -> s3.listObjectsV2(request.build()));
            boolean hasMore = Boolean.TRUE.equals(response.isTruncated());
            List<Entry> entries = response.contents().stream()
                    // Some stores list the directories that they keep objects in.
                    .filter(object -> object.key().startsWith(settings.prefix() + prefix)
                            && !object.key().endsWith("/"))
                    .map(object ->
                            new Entry(object.key().substring(settings.prefix().length()), object.size()))
                    .toList();
            if (!hasMore || !entries.isEmpty()) {
                return new Page(entries, hasMore);
            }
            if (response.nextContinuationToken() == null) {
                throw new IOException("it cuts a listing short, and does not say how to go on");
            }
            request.continuationToken(response.nextContinuationToken());
        }
    }

    @Override
    public void delete(String key) throws IOException {
        try {
            call(
                    key,
                    s3 -> s3.deleteObject(
                            request -> request.bucket(settings.bucket()).key(settings.prefix() + key)));
        } catch (NoSuchFileException _) {
            // Some stores say so, where S3 does not.
        }
    }

    @Override
    public void abortUnfinished(String key) throws IOException {
        String whole = settings.prefix() + key;
        List<MultipartUpload> uploads = call(
                        key,
                        s3 -> s3.listMultipartUploads(
                                request -> request.bucket(settings.bucket()).prefix(whole)))
                .uploads();
        for (MultipartUpload upload : uploads) {
            if (upload.key().equals(whole)) {
                abort(whole, upload.uploadId());
            }
        }
    }

    @Override
    public synchronized void close() {
        if (client != null) {
            client.close();
        }
    }

    void abort(String wholeKey, String uploadId) throws IOException {
        try {
            call(
                    wholeKey,
                    s3 -> s3.abortMultipartUpload(request ->
                            request.bucket(settings.bucket()).key(wholeKey).uploadId(uploadId)));
        } catch (IOException e) {
            if (!(e.getCause() instanceof NoSuchUploadException)) {
                throw e;
            }
        }
    }

    <T> T call(String key, Call<T> call) throws IOException {
        try {
            return call.on(client());
        } catch (NoSuchKeyException _) {
            throw new NoSuchFileException(key);
        } catch (AwsServiceException e) {
            if (e.statusCode() == RANGE_NOT_SATISFIABLE) {
                throw new EOFException(key + " ends early");
            }
            throw new IOException(explain(e), e);
        } catch (RuntimeException e) {
            throw new IOException(Objects.requireNonNullElse(e.getMessage(), e.toString()), e);
        } finally {
            // The SDK times out by interrupting. One that outlived the call would close the segment that is read next.
            var _ = Thread.interrupted();
        }
    }

    /** Leaves out the request's id, so that the same failure reads the same each time. */
    private static String explain(AwsServiceException refusal) {
        var details = refusal.awsErrorDetails();
        String status = "it answers " + refusal.statusCode();
        return details == null || details.errorCode() == null
                ? status
                : status + " " + details.errorCode() + ": " + details.errorMessage();
    }

    private GetObjectRequest.Builder request(String key) {
        return GetObjectRequest.builder().bucket(settings.bucket()).key(settings.prefix() + key);
    }

    private synchronized S3Client client() {
        if (client == null) {
            client = connect();
        }
        return client;
    }

    private S3Client connect() {
        Duration timeout = Duration.ofMillis(settings.timeoutMs());
        BackoffStrategy backoff = BackoffStrategy.exponentialDelay(Duration.ofMillis(100), Duration.ofSeconds(2));
        S3ClientBuilder builder = S3Client.builder()
                .credentialsProvider(credentials.get())
                .httpClientBuilder(Apache5HttpClient.builder()
                        .connectionTimeout(Duration.ofMillis(Math.min(MAX_CONNECT_MS, settings.timeoutMs())))
                        .socketTimeout(timeout.dividedBy(ATTEMPTS))
                        .expectContinueEnabled(false))
                .overrideConfiguration(overrides -> overrides
                        .apiCallTimeout(timeout)
                        .retryStrategy(AwsRetryStrategy.standardRetryStrategy().toBuilder()
                                .maxAttempts(ATTEMPTS)
                                .backoffStrategy(backoff)
                                .throttlingBackoffStrategy(backoff)
                                .build()))
                .forcePathStyle(settings.pathStyle())
                // Many stores refuse checksum trailers and chunked signing. Content-MD5 guards each put instead.
                .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
                .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
                .serviceConfiguration(s3 -> s3.chunkedEncodingEnabled(false));
        if (settings.endpoint() != null) {
            builder.endpointOverride(settings.endpoint());
        }
        if (settings.region() != null) {
            builder.region(Region.of(settings.region()));
        }
        return builder.build();
    }
}
