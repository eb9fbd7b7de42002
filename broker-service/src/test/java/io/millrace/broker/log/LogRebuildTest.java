package io.millrace.broker.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.base.Envelope;
import io.millrace.base.NewerFormatException;
import io.millrace.batch.Compression;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The files beside the segments, which are made again if they are lost or wrong. */
class LogRebuildTest extends DamageFixture {
    @Test
    void theLastSegmentsIndexIsRebuiltAtStart() throws IOException {
        LogRig rig = checkpointed(1);
        rig.fill(50);
        rig.checkpoint();
        Path index = rig.files(LogFile.INDEX).getLast();
        byte[] original = rig.disk.contentOf(index);

        rig.disk.delete(index);
        rig.restartAfterKill();

        assertThat(rig.disk.contentOf(index)).isNotEmpty().isEqualTo(original);
        rig.assertHolds(0, RECORDS + 50);
    }

    @Test
    void aGarbledIndexIsRebuiltByTheFirstRead() throws IOException {
        LogRig rig = checkpointed(1);
        Path index = rig.files(LogFile.INDEX).getFirst();
        byte[] original = rig.disk.contentOf(index);

        rig.disk.tamper(index, bytes -> new byte[bytes.length]);
        rig.restartAfterKill();
        rig.read(50, 1);

        assertThat(rig.disk.contentOf(index)).isEqualTo(original);
    }

    @Test
    void anotherSegmentsIndexIsNotBelieved() throws IOException {
        LogRig rig = checkpointed(1);
        List<Path> indexes = rig.files(LogFile.INDEX);
        byte[] foreign = rig.disk.contentOf(indexes.get(1));

        rig.disk.tamper(indexes.getFirst(), _ -> foreign);
        rig.restartAfterKill();

        rig.assertHolds(0, RECORDS);
    }

    @Test
    void readsNeedNoIndexOnAFullDisk() throws IOException {
        LogRig rig = checkpointed(1);
        for (Path index : rig.files(LogFile.INDEX)) {
            rig.disk.delete(index);
        }
        rig.disk.leaveFree(0);
        rig.restartAfterKill();

        rig.assertHolds(0, RECORDS);
    }

    @ParameterizedTest(name = "seed {0}")
    @MethodSource("seeds")
    void everythingButTheSegmentsCanBeLost(long seed) throws IOException {
        LogRig rig = checkpointed(seed);
        rig.append(LogRig.builder(Compression.NONE, 10L * RECORDS, LogRig.valueAt(RECORDS))
                .build(1, (short) 0, 0));
        rig.flush(rig.random.nextBoolean(), 0);
        for (String name : rig.disk.list(LogRig.DIRECTORY)) {
            Path file = LogRig.DIRECTORY.resolve(name);
            if (name.endsWith(".log") || rig.random.nextInt(3) == 0) {
                continue;
            }
            if (rig.disk.size(file) == 0 || rig.random.nextInt(4) == 0) {
                rig.disk.delete(file);
            } else {
                rig.disk.tamper(file, bytes -> mutate(bytes, rig.random));
            }
        }
        rig.restartAfterKill();

        for (int i = 0; i < 20; i++) {
            long offset = rig.random.nextInt(RECORDS);
            assertThat(rig.log.reader().findByTime(10 * offset, RECORDS, false))
                    .isEqualTo(new TimeSearchResult.Found(offset, 10 * offset));
        }
        assertThat(rig.log.holds(LogRig.produced(1, 0, 0, LogRig.valueAt(RECORDS))))
                .isTrue();
        rig.fill(50);
        rig.assertHolds(0, RECORDS + 51);
    }

    @Test
    void aCheckpointOfANewerFormatIsNotRebuiltOver() throws IOException {
        LogRig rig = checkpointed(1);
        new Envelope("MCKP", 2).write(rig.disk, rig.files(LogFile.CHECKPOINT).getFirst(), new byte[0]);

        assertThatThrownBy(rig::restartAfterKill).isInstanceOf(NewerFormatException.class);
    }
}
