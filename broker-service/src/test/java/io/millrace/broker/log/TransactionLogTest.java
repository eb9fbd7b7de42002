package io.millrace.broker.log;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.base.Disk;
import io.millrace.base.DiskFile;
import io.millrace.batch.RecordBatch;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** What one log knows of its transactions. */
class TransactionLogTest {
    private static final String PADDING = "x".repeat(300);

    private final TransactionRig log = new TransactionRig(1);
    private final LogRig rig = log.rig;

    TransactionLogTest() throws IOException {}

    @Test
    void compactionKeepsTheCommittedStateOfEachKey() throws IOException {
        String commitKey = "\0\0\0\1=";
        String abortKey = "\0\0\0\0=";
        log.compacted.keyMapBytes = 64;
        log.compacted.tombstoneRetentionMs = 0;
        log.compacted.write(commitKey + "kept", abortKey + "kept", "a=kept", "b=old");
        for (int i = 0; i < 6; i++) {
            log.write(1, "a=aborted" + PADDING, commitKey);
            log.write(2, "b=" + i, "c" + i % 2 + "=" + PADDING);
        }
        log.end(1, false);
        log.end(2, true);
        log.write(4, "a=open");
        log.compacted.write("b=behind" + PADDING);
        assertThat(rig.log.reader().segmentCount()).isGreaterThan(4);
        log.compacted.compact();
        assertThat(log.committed()).contains(commitKey + "kept", abortKey + "kept", "a=kept", "b=5");

        log.end(4, false);
        log.compacted.compact();

        assertThat(log.committed())
                .containsExactly(
                        commitKey + "kept",
                        abortKey + "kept",
                        "a=kept",
                        "c0=" + PADDING,
                        "c1=" + PADDING,
                        "b=behind" + PADDING);
        assertThat(log.compacted.batches()).noneMatch(batch -> batch.isTransactional() && !batch.isControl());
    }

    @Test
    void aMarkerStaysUntilTheHorizonHasPassedItAndItsTimeIsOver() throws IOException {
        log.compacted.tombstoneRetentionMs = 1_000;
        for (int i = 0; i < 5; i++) {
            log.write(2, "k=" + i);
            log.end(2, i % 2 == 1);
        }
        log.compacted.compact();
        rig.time.advance(5_000);
        log.compacted.compact();
        assertThat(log.compacted.batches()).filteredOn(RecordBatch::isControl).hasSize(5);

        rig.log.compaction().othersPassed(rig.log.endOffset());
        log.compacted.compact();
        assertThat(log.compacted.batches()).filteredOn(RecordBatch::isControl).hasSize(5);

        rig.time.advance(1_000);
        log.compacted.compact();
        assertThat(log.compacted.batches()).filteredOn(RecordBatch::isControl).hasSize(2);
        assertThat(log.committed()).containsExactly("k=3");
    }

    @Test
    void abortsDoNotGrowTheCheckpointAndAreFoundWithoutTheirIndex() throws IOException {
        log.compacted.segmentBytes(8 << 20);
        log.write(4, "long=aborted");
        for (int i = 0; i < 6_000; i++) {
            log.write(2, "k=" + i);
            log.end(2, i == 5_000);
        }
        log.end(4, false);
        rig.checkpoint();
        assertThat(rig.disk.size(rig.files(LogFile.CHECKPOINT).getLast())).isLessThan(300);
        assertThat(log.committed()).containsExactly("k=5000");

        rig.disk.delete(rig.files(LogFile.ABORTS).getFirst());
        rig.restartAfterKill();
        rig.disk.leaveFree(0);
        assertThat(log.read(0, 1).aborted()).hasSize(1);
        assertThat(log.read(9_999, 1).aborted()).hasSize(1);
        assertThat(log.read(10_001, 1).aborted()).isEmpty();

        rig.disk.addAmpleSpace();
        log.compacted.deleteCheckpoints();
        rig.restartAfterKill();
        assertThat(rig.log.stableOffset()).isZero();
        rig.log.commit(rig.log.endOffset() - 1);
        assertThat(rig.log.stableOffset()).isZero();
        rig.log.commit(rig.log.endOffset());
        assertThat(log.committed()).containsExactly("k=5000");
    }

    @Test
    void anAbortThatWasTruncatedDoesNotComeBackWithAPowerLoss() throws IOException {
        for (int seed = 0; seed < 10; seed++) {
            TransactionRig other = new TransactionRig(seed);
            LogRig files = other.rig;
            other.write(2, "k=committed");
            files.append(other.marker(2, false));
            try (DiskFile index = files.disk.open(files.files(LogFile.ABORTS).getFirst(), Disk.Mode.WRITE)) {
                index.sync();
            }
            int position = files.log.reader().positionOf(1);
            files.log.closeForSurgery().truncate(1, position);
            files.open();
            other.end(2, true);
            other.write(4, "k=aborted");
            other.end(4, false);
            files.checkpoint();

            files.restartAfterPowerLoss();

            assertThat(other.read(0, 1).aborted()).isEmpty();
            assertThat(other.read(2, 1).aborted()).hasSize(1);
        }
    }

    @Test
    void aProducerWithAnOpenTransactionIsNeverForgotten() throws IOException {
        log.write(1, "k=open");
        log.write(2, "k=ended");
        log.end(2, true);
        rig.checkpoint();
        rig.restartAfterKill();
        rig.time.advance(2 * ProducerTable.NAMED_EXPIRY_MS);

        assertThat(rig.log.expireProducers(0)).isEqualTo(1);
        assertThat(rig.log.producer(1)).isNotNull();
    }

    @Test
    void recordsWhoseMarkerIsDamagedAreWithheldUntilARepair() throws IOException {
        Path segment = abortInALaterSegment();
        byte[] sound = rig.disk.contentOf(segment);
        rig.flush(false, 0);
        rig.disk.flipBit(segment, rig.log.reader().positionOf(5) + 70, 1);

        for (int start = 0; start < 2; start++) {
            rig.restartAfterKill();
            rig.log.commit(rig.log.endOffset());
            assertThat(log.read(0, 1 << 20).result())
                    .isInstanceOfSatisfying(
                            ReadResult.Data.class,
                            data -> assertThat(data.nextOffset()).isEqualTo(1));
            assertThat(log.read(1, 1).result()).isInstanceOf(ReadResult.Damaged.class);
            rig.checkpoint();
        }

        SegmentCopy copy = rig.log.copyAround(rig.log.reader().firstDamage().orElseThrow());
        copy.add(ByteBuffer.wrap(sound));
        rig.log.closeForSurgery().replace(copy);
        rig.open();
        rig.log.commit(rig.log.endOffset());
        assertThat(log.committed()).containsExactly("k=before", "k=committed");
    }

    @Test
    void recordsWhoseMarkersSegmentIsMissingAreWithheldUntilItIsBack() throws IOException {
        Path segment = abortInALaterSegment();
        byte[] sound = rig.disk.contentOf(segment);
        rig.checkpoint();
        rig.disk.killProcess();
        rig.disk.delete(segment);

        rig.open();
        assertThat(log.read(1, 1).result()).isInstanceOf(ReadResult.Damaged.class);
        rig.log.closeForSurgery();
        try (DiskFile file = rig.disk.open(segment, Disk.Mode.CREATE)) {
            file.write(ByteBuffer.wrap(sound), 0);
        }

        rig.open();
        assertThat(log.committed()).containsExactly("k=before", "k=committed");
    }

    /** Aborts offsets 1 to 4 at offset 5, and returns the marker's segment. */
    private Path abortInALaterSegment() throws IOException {
        log.compacted.write("k=before");
        for (int i = 0; i < 4; i++) {
            log.write(2, "k=" + PADDING);
        }
        log.end(2, false);
        Path segment = rig.files(LogFile.SEGMENT).getLast();
        log.write(2, "k=committed");
        log.end(2, true);
        assertThat(rig.files(LogFile.SEGMENT)).hasSizeGreaterThan(1);
        return segment;
    }
}
