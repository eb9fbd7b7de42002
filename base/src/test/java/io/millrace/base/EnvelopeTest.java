package io.millrace.base;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.base.sim.SimulatedCrash;
import io.millrace.base.sim.SimulatedDisk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

class EnvelopeTest {
    private static final Envelope ENVELOPE = new Envelope("TEST", 1);
    private static final Path FILE = Path.of("/file");

    @Test
    void everyFlippedBitIsDamage() {
        byte[] stored = ENVELOPE.wrap(new byte[] {1, 2, 3}).array();
        for (int bit = 0; bit < stored.length * 8; bit++) {
            byte[] garbled = stored.clone();
            garbled[bit / 8] ^= (byte) (1 << (bit % 8));
            assertThatThrownBy(() -> ENVELOPE.unwrap(garbled, FILE)).isInstanceOf(DamagedFileException.class);
        }
    }

    @Test
    void aNewerVersionIsNamed() {
        byte[] stored = new Envelope("TEST", 2).wrap(new byte[0]).array();

        assertThatThrownBy(() -> ENVELOPE.unwrap(stored, FILE))
                .isInstanceOf(NewerFormatException.class)
                .hasMessageContaining("format version 2");
    }

    @Test
    void powerLossAtAnyStepLeavesTheOldContentOrTheNew() throws IOException {
        Set<Integer> lengths = new HashSet<>();
        for (int seed = 0; seed < 300; seed++) {
            SimulatedDisk disk = new SimulatedDisk(new Random(seed * 7919L));
            ENVELOPE.write(disk, FILE, new byte[100]);
            disk.crashAfter(seed % 6);
            boolean finished;
            try {
                ENVELOPE.write(disk, FILE, new byte[300]);
                finished = true;
            } catch (SimulatedCrash _) {
                finished = false;
            }
            disk.losePower();

            int length = ENVELOPE.read(disk, FILE).length;
            assertThat(length).as("seed %d", seed).isIn(finished ? Set.of(300) : Set.of(100, 300));
            lengths.add(length);
        }
        assertThat(lengths).containsExactlyInAnyOrder(100, 300);
    }
}
