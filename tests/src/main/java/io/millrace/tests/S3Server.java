package io.millrace.tests;

import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.S3Object;

/** A real S3-compatible server on loopback, with its telemetry and updates off. */
public final class S3Server implements AutoCloseable {
    /** The one account's key. */
    public static final String ACCESS_KEY = "millrace";

    /** The one account's secret. */
    public static final String SECRET_KEY = "millrace-secret";

    /** The region that clients name. */
    public static final String REGION = "us-east-1";

    private static final String HOST = "127.0.0.1";

    private final URI endpoint;
    private final @Nullable Command command;
    private final S3Client client;
    private final AtomicInteger buckets = new AtomicInteger();
    private volatile @Nullable RunningCommand process;

    private S3Server(URI endpoint, @Nullable Command command) {
        System.setProperty("aws.disableEc2Metadata", "true");
        this.endpoint = endpoint;
        this.command = command;
        client = clientOf(endpoint);
    }

    /** Starts MinIO's program. */
    public static S3Server minio() {
        int port = FreePorts.next();
        Path home = Scratch.directory("minio");
        return start(
                port,
                Command.of(Checkout.tool("s3/bin/minio"), "server", "--quiet", "--address", HOST + ":" + port)
                        .args("--certs-dir", home.resolve("certs"), home.resolve("data"))
                        .env("HOME", home)
                        .env("MINIO_ROOT_USER", ACCESS_KEY)
                        .env("MINIO_ROOT_PASSWORD", SECRET_KEY)
                        .env("MINIO_UPDATE", "off")
                        .env("MINIO_CALLHOME_ENABLE", "off")
                        .env("MINIO_BROWSER", "off"));
    }

    /** Starts SeaweedFS: a master, a volume server, a filer and the S3 gateway in one process. */
    public static S3Server seaweedfs() {
        int port = FreePorts.next();
        Path home = Scratch.directory("seaweedfs");
        Command weed = Command.of(Checkout.tool("seaweedfs/bin/weed"), "server", "-dir=" + home)
                .args("-ip=" + HOST, "-ip.bind=" + HOST, "-master.telemetry=false", "-master.peers=none")
                .args("-master.volumeSizeLimitMB=1024", "-volume.max=200", "-volume.preStopSeconds=0")
                .args("-s3", "-s3.ip.bind=" + HOST, "-s3.port=" + port, "-s3.port.iceberg=0")
                .args("-s3.localSocket=" + home.resolve("s3.sock"), "-filer.localSocket=" + home.resolve("filer.sock"))
                .in(home)
                .env("HOME", home)
                .env("AWS_ACCESS_KEY_ID", ACCESS_KEY)
                .env("AWS_SECRET_ACCESS_KEY", SECRET_KEY);
        for (String part : List.of("master", "volume", "filer")) {
            weed.args("-" + part + ".port=" + FreePorts.next(), "-" + part + ".port.grpc=" + FreePorts.next());
        }
        return start(port, weed.args("-s3.port.grpc=" + FreePorts.next()));
    }

    /** Stands for a server that someone else runs. */
    public static S3Server at(URI endpoint) {
        return new S3Server(endpoint, null);
    }

    /** Returns the account's credentials. */
    public static AwsCredentialsProvider credentials(String secretKey) {
        return StaticCredentialsProvider.create(AwsBasicCredentials.create(ACCESS_KEY, secretKey));
    }

    /** Returns a client that sends the SDK's default checksums, and asks for none. */
    public static S3Client clientOf(URI endpoint) {
        return S3Client.builder()
                .endpointOverride(endpoint)
                .region(Region.of(REGION))
                .credentialsProvider(credentials(SECRET_KEY))
                .forcePathStyle(true)
                .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
                .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
                .build();
    }

    /** Returns the variables with which a broker tiers to a bucket. */
    public static Map<String, String> environment(URI endpoint, String bucket) {
        return Map.of(
                "MILLRACE_S3_ENDPOINT", endpoint.toString(),
                "MILLRACE_S3_BUCKET", bucket,
                "MILLRACE_S3_REGION", REGION,
                "AWS_ACCESS_KEY_ID", ACCESS_KEY,
                "AWS_SECRET_ACCESS_KEY", SECRET_KEY,
                "NO_PROXY", endpoint.getHost());
    }

    private static S3Server start(int port, Command command) {
        var server = new S3Server(URI.create("http://" + HOST + ":" + port), command);
        server.launch();
        server.running().awaitCondition("the S3 server to answer", server::answers);
        return server;
    }

    /** Returns its URL. */
    public URI endpoint() {
        return endpoint;
    }

    /** Returns a client that is closed with the server. */
    public S3Client client() {
        return client;
    }

    /** Creates a bucket, and returns its name. */
    public String newBucket() {
        String name = "bucket-" + buckets.incrementAndGet();
        client.createBucket(request -> request.bucket(name));
        return name;
    }

    /** Returns the keys in a bucket that begin with {@code prefix}, in order. */
    public List<String> keys(String bucket, String prefix) {
        return client.listObjectsV2Paginator(request -> request.bucket(bucket).prefix(prefix)).contents().stream()
                .map(S3Object::key)
                .filter(key -> !key.endsWith("/"))
                .toList();
    }

    /** Returns a whole object. */
    public byte[] get(String bucket, String key) {
        return client.getObjectAsBytes(request -> request.bucket(bucket).key(key))
                .asByteArrayUnsafe();
    }

    /** Starts a process on the same port and data, without waiting for it. */
    public void launch() {
        process = Objects.requireNonNull(command).start();
    }

    /** Returns the latest process. */
    public RunningCommand running() {
        return Objects.requireNonNull(process);
    }

    /** Returns whether it serves. */
    public boolean answers() {
        try {
            client.listBuckets();
            return true;
        } catch (SdkException notYet) {
            return false;
        }
    }

    @Override
    public void close() {
        client.close();
        if (process != null) {
            running().close();
        }
    }
}
