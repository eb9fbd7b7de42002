package io.millrace.broker.tiering;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.base.sim.SimulatedCrash;
import io.millrace.base.sim.SimulatedDisk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class DirectoryStoreTest {
    private static final Path ROOT = Path.of("/data/tiered");
    private static final String KEY = "logs/cluster/topic/0/object";

    @Test
    void aPowerLossLeavesAnObjectWholeOrAbsentAndKeepsOneThatWasStored() throws IOException {
        byte[] bytes = new byte[5_000];
        new SplittableRandom(1).nextBytes(bytes);
        int stored = 0;
        for (int seed = 0; seed < 400; seed++) {
            SimulatedDisk disk = new SimulatedDisk(new SplittableRandom(seed));
            ObjectStore store = new DirectoryStore(disk, ROOT, _ -> true);
            disk.createDirectories(ROOT.getParent());
            disk.syncDirectory(Path.of("/"));
            disk.crashAfter(seed % 25);
            boolean returned = true;
            try {
                store.put(KEY, ByteBuffer.wrap(bytes));
                disk.throwIfCrashed();
                stored++;
            } catch (SimulatedCrash _) {
                returned = false;
            }
            disk.crashAfter(-1);
            disk.losePower();

            List<ObjectStore.Entry> listed = store.list("logs/", "").entries();
            if (returned || !listed.isEmpty()) {
                assertThat(listed).containsExactly(new ObjectStore.Entry(KEY, bytes.length));
                assertThat(store.get(KEY)).isEqualTo(bytes);
            }
        }
        assertThat(stored).isBetween(1, 399);
    }

    @Test
    void itStaysOutOfTheVolumesReserve() throws IOException {
        SimulatedDisk disk = new SimulatedDisk(new SplittableRandom(1));
        ObjectStore store = new DirectoryStore(disk, ROOT, _ -> false);

        assertThatThrownBy(() -> store.put(KEY, ByteBuffer.allocate(10))).hasMessageContaining("is full");
        assertThat(disk.list(ROOT)).isEmpty();
    }
}
