package io.millrace.faults.endurance;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.tests.Command;
import io.millrace.tests.RunningCommand;
import io.millrace.tests.Scratch;
import io.netty.buffer.PooledByteBufAllocator;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

/** The probe sees each kind of leak in a real process. */
class ProbeIT {
    private static final int LEAKS = 24;

    @Test
    void aProcessThatLeaksGrowsPastEveryAllowance() throws IOException {
        Path data = Scratch.directory("leaky");
        Path details = data.resolve("sample.txt");
        try (RunningCommand leaky = Command.of(Path.of(System.getProperty("java.home"), "bin", "java"))
                .args((Object[]) ("-XX:+UseG1GC -XX:G1HeapRegionSize=4m " + Footprints.JAVA_OPTIONS).split(" ", -1))
                .args("-cp", System.getProperty("java.class.path"), Leaky.class.getName(), data)
                .start()) {
            leaky.awaitCondition("its start", () -> leaky.stdout().contains("started"));
            Sample before = Probe.take(leaky.pid(), data, details);
            leaky.closeStdin();
            leaky.awaitCondition("its leaks", () -> leaky.stdout().contains("leaked"));
            Sample after = Probe.take(leaky.pid(), data, details);

            for (Measure measure : List.of(Measure.HEAP, Measure.DIRECT, Measure.THREADS, Measure.FILES)) {
                assertThat(after.get(measure) - before.get(measure))
                        .as(measure.title)
                        .isGreaterThan(measure.allowance);
            }
        }
    }

    /** At the end of its input it keeps arrays, pooled buffers, threads and deleted log files. */
    static final class Leaky {
        private static final List<Object> KEPT = new ArrayList<>();

        public static void main(String[] args) throws IOException {
            Path topics = Files.createDirectories(Path.of(args[0], "topics"));
            KEPT.add(PooledByteBufAllocator.DEFAULT.directBuffer(1 << 20));
            System.out.println("started");
            System.in.readAllBytes();
            for (int index = 0; index < LEAKS; index++) {
                KEPT.add(new byte[1 << 20]);
                KEPT.add(PooledByteBufAllocator.DEFAULT.directBuffer(1 << 20));
                Path file = Files.createFile(topics.resolve(index + ".log"));
                KEPT.add(FileChannel.open(file));
                Files.delete(file);
                Thread.ofPlatform().start(Leaky::stay);
            }
            System.out.println("leaked");
        }

        private static void stay() {
            while (true) {
                LockSupport.park();
            }
        }
    }
}
