package io.millrace.tests;

import java.net.URI;
import java.util.List;
import java.util.Map;
import org.testcontainers.containers.MinIOContainer;

/**
 * One S3 server for all tests, each of which takes a bucket of its own. It is MinIO, in a container where a Docker
 * engine runs; with MILLRACE_TEST_S3=seaweedfs it is SeaweedFS.
 */
public final class SharedS3 {
    private static final S3Server SERVER = start();

    private SharedS3() {}

    public static S3Server server() {
        return SERVER;
    }

    private static S3Server start() {
        if ("seaweedfs".equals(System.getenv("MILLRACE_TEST_S3"))) {
            return S3Server.seaweedfs();
        }
        if (Command.of("sh", "-c", "docker info").run().exitCode() != 0) {
            return S3Server.minio();
        }
        // Testcontainers removes it when this JVM ends.
        MinIOContainer minio = new MinIOContainer("minio/minio:RELEASE.2025-01-20T14-49-07Z")
                .withUserName(S3Server.ACCESS_KEY)
                .withPassword(S3Server.SECRET_KEY)
                .withEnv(Map.of("MINIO_UPDATE", "off", "MINIO_CALLHOME_ENABLE", "off", "MINIO_BROWSER", "off"));
        minio.setPortBindings(List.of("127.0.0.1:" + FreePorts.next() + ":9000"));
        minio.setExposedPorts(List.of(9000));
        minio.start();
        return S3Server.at(URI.create(minio.getS3URL()));
    }
}
