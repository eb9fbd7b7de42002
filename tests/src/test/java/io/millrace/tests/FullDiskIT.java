package io.millrace.tests;

import static io.millrace.tests.Records.filled;
import static io.millrace.tests.Refusal.assertRefused;
import static io.millrace.tests.Stubs.spec;
import static io.millrace.tests.Stubs.to;
import static io.millrace.v1.ErrorReason.ERROR_REASON_DISK_FULL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.v1.Retention;
import io.millrace.v1.SegmentLimits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A server on a small file system that really fills up. It needs Linux with user namespaces. */
class FullDiskIT {
    private static final int DISK_BYTES = 48 << 20;
    private static final int RECORD_BYTES = 200_000;

    @AutoClose
    private final ServerProcess server = startOnASmallDisk();

    @AutoClose
    private final Stubs stubs = new Stubs(server);

    @Test
    void readsRetentionAndDeletionGoOnAndWritesResume() {
        String topic =
                stubs.newTopic(spec().setSegment(SegmentLimits.newBuilder().setBytes(1 << 20)));
        String other = stubs.newTopic();

        int written = fill(topic);
        assertThat(written).isGreaterThan(DISK_BYTES / 2 / RECORD_BYTES);
        assertThat(stubs.readAll(topic, 0).size()).isEqualTo(written);
        assertThat(server.httpGet("/q/health/live")).contains("UP");

        stubs.alter(topic, spec().setRetention(Retention.newBuilder().setBytes(2 << 20)));
        assertThat(writeOnceThereIsRoom(topic)).isEqualTo(written);

        stubs.alter(topic, spec().setRetention(Retention.newBuilder().setBytes(-1)));
        fill(topic);
        stubs.delete(topic);
        assertThat(writeOnceThereIsRoom(other)).isZero();
    }

    @Test
    void alsoWhenSomethingElseTakesTheLastByte() throws IOException {
        String topic = stubs.newTopic();
        String doomed = stubs.newTopic();
        stubs.produce(topic, "before");
        stubs.produce(doomed, "doomed");
        // The mount exists only in the server's namespace, and this is the way in.
        Path ballast = Path.of("/proc/" + server.pid() + "/root" + server.dataDirectory(), "ballast");
        assertThatThrownBy(() -> Files.write(ballast, new byte[DISK_BYTES])).isInstanceOf(IOException.class);

        int written = 1 + fill(topic);

        assertThat(stubs.readAll(topic, 0).size()).isEqualTo(written);
        assertThat(stubs.delete(doomed).hasDeletedAtMs()).isTrue();
        Files.delete(ballast);
        assertThat(writeOnceThereIsRoom(topic)).isEqualTo(written);
        assertThat(stubs.readAll(topic, 0).size()).isEqualTo(written + 1);
    }

    /** Writes until the server says that the disk is full, and returns how many records it took. */
    private int fill(String topic) {
        var written = new AtomicInteger();
        MillraceException refusal = assertRefused(ERROR_REASON_DISK_FULL, () -> {
            while (written.get() <= DISK_BYTES / RECORD_BYTES) {
                write(topic);
                written.incrementAndGet();
            }
        });
        assertThat(refusal.code()).isEqualTo(Status.Code.RESOURCE_EXHAUSTED);
        return written.get();
    }

    private long writeOnceThereIsRoom(String topic) {
        var offset = new AtomicLong();
        Eventually.holds(() -> {
            try {
                offset.set(write(topic));
            } catch (StatusRuntimeException refused) {
                if (GrpcErrors.fromThrowable(refused).reason() == ERROR_REASON_DISK_FULL) {
                    throw new AssertionError("The disk is still full", refused);
                }
                throw refused;
            }
        });
        return offset.get();
    }

    private long write(String topic) {
        return stubs.produce(to(topic).addAllRecords(filled(1, RECORD_BYTES)))
                .getPositions(0)
                .getOffset();
    }

    private static ServerProcess startOnASmallDisk() {
        CommandResult probe = Command.of("sh", "-c", "unshare -Urm true").run();
        assertThat(probe.exitCode())
                .as("This test needs Linux with user namespaces: %s", probe)
                .isZero();
        Path data = Scratch.directory("small");
        String mountThenExec = "mount -t tmpfs -o size=" + DISK_BYTES + " tmpfs \"$0\" && exec \"$@\"";
        return ServerProcess.builder()
                .launcher("unshare", "-Urm", "sh", "-c", mountThenExec, data, Checkout.launcher())
                .data(data)
                .flags("--disk-reserve", "8Mi")
                .start();
    }
}
