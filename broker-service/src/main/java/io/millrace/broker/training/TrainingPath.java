package io.millrace.broker.training;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.Arrays;

/**
 * Where a cache was trained. The JVM gives a jar's path there as the source of its classes whenever that path exists,
 * and Quarkus reads its settings and its main class from beside that source. So whoever could make the path again, as
 * anybody can under /tmp, would configure the server. The JVM has no option for this, and needs only the path's length.
 */
final class TrainingPath {
    /** Nothing can be made below a device. */
    private static final String NOWHERE = "/dev/null/";

    private TrainingPath() {}

    /** Overwrites each mention of {@code directory} in the cache with a path that cannot exist. */
    static void erase(Path directory, Path cache) throws IOException {
        byte[] path =
                directory.toRealPath().toString().getBytes(Charset.forName(System.getProperty("native.encoding")));
        byte[] nowhere = (NOWHERE + "x".repeat(path.length - NOWHERE.length())).getBytes(US_ASCII);
        try (FileChannel file = FileChannel.open(cache, READ, WRITE)) {
            ByteBuffer content = file.map(FileChannel.MapMode.READ_ONLY, 0, file.size());
            byte[] found = new byte[path.length];
            for (int at = 0; at <= content.limit() - path.length; at++) {
                if (content.get(at) == path[0] && content.get(at + 1) == path[1]) {
                    content.get(at, found);
                    if (Arrays.equals(found, path)) {
                        file.write(ByteBuffer.wrap(nowhere), at);
                    }
                }
            }
        }
    }
}
