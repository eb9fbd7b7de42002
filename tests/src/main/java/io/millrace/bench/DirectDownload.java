package io.millrace.bench;

import io.millrace.tests.S3Server;
import java.net.URI;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import software.amazon.awssdk.services.s3.S3Client;

/** Downloads a partition's first objects whole with the AWS SDK, and throws their bytes away. */
record DirectDownload(URI endpoint, String bucket, List<String> keys) {
    /** The offset at which the objects end, with which the last one's name begins. */
    long endOffset() {
        String name = keys.getLast().substring(keys.getLast().lastIndexOf('/') + 1);
        return Long.parseLong(name.substring(0, name.indexOf('-')));
    }

    /** Returns the megabytes a second, with so many downloads at a time. */
    double run(int parallel) {
        try (S3Client client = S3Server.clientOf(endpoint);
                ExecutorService threads = Executors.newFixedThreadPool(parallel)) {
            long start = System.nanoTime();
            List<CompletableFuture<Long>> sizes = keys.stream()
                    .map(key -> CompletableFuture.supplyAsync(() -> download(client, key), threads))
                    .toList();
            long bytes = sizes.stream().mapToLong(CompletableFuture::join).sum();
            return bytes * 1e3 / (System.nanoTime() - start);
        }
    }

    private long download(S3Client client, String key) {
        return client.getObject(request -> request.bucket(bucket).key(key), (_, body) -> {
            byte[] buffer = new byte[1 << 20];
            long bytes = 0;
            for (int count; (count = body.readNBytes(buffer, 0, buffer.length)) > 0; ) {
                bytes += count;
            }
            return bytes;
        });
    }
}
