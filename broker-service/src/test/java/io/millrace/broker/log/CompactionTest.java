package io.millrace.broker.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.base.DiskFullException;
import io.millrace.base.SyncFailedException;
import io.millrace.base.sim.SimulatedCrash;
import io.millrace.batch.CompactedBatches;
import io.millrace.batch.Compression;
import io.millrace.batch.RecordBatch;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CompactionTest {
    private static final String LONG = "x".repeat(300);

    private final CompactionRig log;
    private final LogRig rig;

    CompactionTest() throws IOException {
        log = new CompactionRig(1);
        rig = log.rig;
    }

    @Test
    void theLastRecordOfEachKeyStaysAtItsOffsetAndSoDoThoseWithoutAKey() throws IOException {
        log.write("a=1", "b=1", "=1");
        log.write("keyless");
        log.write("a=2");
        log.write("a=3", "c=1", "=2", "c=");

        log.compact();

        assertThat(log.listing()).containsExactly("1:b=1", "3:keyless", "5:a=3", "7:=2", "8:c=");
        assertThat(rig.log.reader().uncompactedBytes()).isZero();
        log.write("d=1");
        rig.restartAfterKill();
        assertThat(log.listing()).hasSize(6).endsWith("9:d=1");
    }

    @Test
    void anUncommittedRecordReplacesNothing() throws IOException {
        log.write("a=" + LONG.repeat(3));
        rig.append(
                CompactionRig.builder(Compression.NONE, 0, List.of("a=" + LONG)).build());

        assertThat(log.compact()).isOne();
        assertThat(log.records()).hasSize(2);

        rig.log.commit(2);
        log.compact();
        assertThat(log.records()).hasSize(1);
    }

    @Test
    void aRecordIsSafeForTheLeastLagAndCompactedByTheGreatestWithoutAnotherWrite() throws IOException {
        log.minLagMs = 1_000;
        log.maxLagMs = 3_000;
        log.write("big=" + LONG);
        rig.time.advance(3_000);
        log.compact();
        log.write("a=1");
        rig.time.advance(1_900);
        log.write("a=2");

        rig.time.advance(900);
        assertThat(log.compact()).isZero();
        rig.time.advance(200);
        assertThat(log.compact()).isOne();
        assertThat(log.listing()).hasSize(2).endsWith("2:a=2");

        log.write("a=" + LONG.repeat(4));
        log.write("a=" + LONG.repeat(4));
        log.write("a=5");
        rig.time.advance(900);
        assertThat(log.compact()).as("passes, though most bytes are new").isZero();
    }

    @Test
    void aTombstonesTimeRunsFromWhenEveryReplicaHasPassedIt() throws IOException {
        log.tombstoneRetentionMs = 1_000;
        log.write("a=1", "b=1");
        log.write("a=");
        log.compact();
        rig.log.compaction().othersPassed(2);
        rig.time.advance(60_000);
        log.compact();
        assertThat(log.listing()).containsExactly("1:b=1", "2:a=");

        rig.log.compaction().othersPassed(3);
        rig.time.advance(900);
        rig.checkpoint();
        rig.restartAfterPowerLoss();
        log.compact();
        assertThat(log.listing()).containsExactly("1:b=1", "2:a=");

        rig.time.advance(100);
        log.compact();
        assertThat(log.listing()).containsExactly("1:b=1");
        assertThat(rig.log.endOffset()).isEqualTo(3);
    }

    @Test
    void aKeyMapTooSmallForOneSegmentOrEvenOneBatchGetsThereInSeveralPasses() throws IOException {
        log.segmentBytes(1 << 20);
        log.keyMapBytes = 200;
        for (int round = 0; round < 3; round++) {
            int value = round;
            log.write(IntStream.range(0, 100).mapToObj(key -> key + "=" + value).toArray(String[]::new));
        }

        assertThat(log.compact()).isEqualTo(38);

        assertThat(log.listing())
                .isEqualTo(IntStream.range(0, 100)
                        .mapToObj(key -> (200 + key) + ":" + key + "=2")
                        .toList());
    }

    @Test
    void aMarkerWithARecordsKeyNeitherReplacesItNorIsReplaced() throws IOException {
        log.write("a=before");
        RecordBatch marker =
                CompactionRig.builder(Compression.NONE, 0, List.of("a=marker")).build();
        marker.buffer().put(22, (byte) 0x30);
        marker.stampProducer(5, (short) 0, 0);
        log.write(marker);
        log.compact();
        assertThat(log.listing()).containsExactly("0:a=before", "1:a=marker");

        log.write("a=after");
        log.compact();
        assertThat(log.listing()).containsExactly("1:a=marker", "2:a=after");
    }

    @ParameterizedTest
    @EnumSource(Compression.class)
    void aBatchKeepsItsCodec(Compression codec) throws IOException {
        log.write(CompactionRig.builder(codec, 5, List.of("a=" + LONG, "b=" + LONG, "a=last"))
                .build());

        log.compact();

        assertThat(log.listing()).containsExactly("1:b=" + LONG, "2:a=last");
        assertThat(log.batches()).singleElement().returns(codec, RecordBatch::compression);
    }

    @Test
    void aRetryOfACompactedBatchIsKnownAlsoToALogThatWasRebuiltFromItsSegments() throws IOException {
        for (int sequence = 0; sequence < 20; sequence++) {
            log.write(produced(sequence));
        }
        log.write("a=other");
        log.compact();
        assertThat(log.listing()).containsExactly("20:a=other");
        assertThat(log.batches()).filteredOn(batch -> batch.producerId() == 7).hasSize(6);

        log.deleteCheckpoints();
        rig.restartAfterKill();

        for (int sequence = 15; sequence < 20; sequence++) {
            AppendResult.Stored again = (AppendResult.Stored) rig.append(produced(sequence));
            assertThat(again.duplicate()).isTrue();
            assertThat(again.baseOffset()).isEqualTo(sequence);
        }
        log.write(produced(20));
        assertThat(rig.log.endOffset()).isEqualTo(22);
    }

    @Test
    void theWorkGrowsWithTheWritesAndAnIdleLogCostsNone() throws IOException {
        log.segmentBytes(16 << 10);
        log.maxLagMs = LogRig.FOREVER;
        for (int key = 0; key < 5_000; key++) {
            log.write(key + "=" + LONG);
            log.compact();
        }
        assertThat(rig.disk.bytesRead()).isLessThan(6 * rig.log.reader().sizeBytes());

        rig.log.compaction().othersPassed(Long.MAX_VALUE);
        log.tombstoneRetentionMs = 0;
        long bytesRead = rig.disk.bytesRead();
        rig.time.advance(86_400_000);
        assertThat(log.compact()).isZero();
        assertThat(rig.disk.bytesRead()).isEqualTo(bytesRead);
    }

    @Test
    void smallSegmentsAreMergedUnlessTheyExpireAtDifferentTimes() throws IOException {
        rig.policy = new LogPolicy(1_024, 1_000, LogRig.FOREVER, 5_500, false);
        for (int second = 0; second < 5; second++) {
            for (int i = 0; i < 10; i++) {
                log.write("k" + second + "=" + LONG);
            }
            rig.time.advance(1_100);
        }
        log.compact();
        assertThat(rig.files(LogFile.SEGMENT)).hasSize(5);
        rig.restartAfterPowerLoss();
        rig.retain();
        assertThat(rig.log.startOffset()).isEqualTo(10);

        log.segmentBytes(1 << 20);
        log.write("last=1");
        log.compact();
        assertThat(rig.files(LogFile.SEGMENT)).hasSize(1);
        assertThat(log.records()).hasSize(5);
    }

    @Test
    void aDiskThatRefusesWritesIsCompactedAndOneWithoutAnyRoomIsLeftAsItWas() throws IOException {
        for (int i = 0; i < 100; i++) {
            log.write(i % 2 + "=" + LONG);
        }
        rig.checkpoint();
        long usedBytes = rig.disk.usedBytes();
        rig.disk.leaveFree(10);
        rig.time.advance(1);
        CompactionPass pass = log.begin();
        assertThatThrownBy(() -> log.complete(pass)).isInstanceOf(DiskFullException.class);
        pass.discard();
        assertThat(rig.disk.usedBytes()).isEqualTo(usedBytes);
        assertThat(log.records()).hasSize(100);

        rig.disk.leaveFree(1_900);
        log.space.forget();
        assertThat(log.space.tryTake(1)).isFalse();
        log.compact();
        assertThat(log.records()).hasSize(2);
        log.space.forget();
        assertThat(log.space.tryTake(20_000)).isTrue();
    }

    @Test
    void aFailedSyncInASwapLosesNothing() throws IOException {
        for (int failing = 0; failing < 9; failing++) {
            log.write("a=old", "k" + failing + "=1");
            log.write("a=new");
            int[] syncs = {failing};
            rig.disk.failNextSync(_ -> syncs[0]-- == 0);
            assertThatThrownBy(log::compact).isInstanceOf(SyncFailedException.class);

            rig.restartAfterKill();
            rig.log.commit(rig.log.endOffset());
            log.compact();
            assertThat(log.records()).hasSize(failing + 2).last().returns("a=new", CompactionRig.Stored::text);
        }
    }

    @Test
    void aReadEndsAtItsLimitAndACopyBeginsAtItsOffsetAlsoInsideAFiller() throws IOException {
        for (int i = 0; i < 10; i++) {
            log.write("a=" + i);
        }
        log.compact();

        ByteBuffer read = ((ReadResult.Data) rig.log.reader().readForCopy(3, 6, 1_000)).batches();
        Batches.trimTo(read, 3);

        assertThat(Batches.check(read, 3)).singleElement().returns(6L, RecordBatch::nextOffset);
        assertThat(rig.log.reader().positionOf(3)).isEqualTo(-1);
    }

    @Test
    void aFlippedOffsetAfterRemovedRecordsIsFoundAndStopsCompaction() throws IOException {
        for (int i = 0; i < 10; i++) {
            log.write("a=" + i);
        }
        log.compact();
        // Offset 9 becomes 8, which a log with gaps could not tell from the truth.
        rig.disk.flipBit(rig.files(LogFile.SEGMENT).getFirst(), RecordBatch.HEADER_BYTES + 7, 0);

        List<Damage> damage = new ArrayList<>();
        assertThat(rig.readAll(damage)).isEmpty();
        assertThat(damage).singleElement().returns(9L, Damage::offset);
        log.write("a=10");
        assertThat(log.compact()).isZero();
        assertThat(rig.log.compaction().passedOffset()).isZero();
    }

    @Test
    void aSegmentThatFindsNoRoomLetsLaterOnesMakeIt() throws IOException {
        log.segmentBytes(8_000);
        for (int i = 0; i < 100; i++) {
            log.write((i < 20 ? i : 0) + "=" + LONG);
        }
        rig.checkpoint();
        rig.disk.leaveFree(2_500);
        rig.time.advance(1);

        CompactionPass pass = log.begin();
        assertThatThrownBy(() -> log.complete(pass)).isInstanceOf(DiskFullException.class);
        pass.discard();
        assertThat(rig.log.compaction().cleanOffset()).isZero();
        rig.time.advance(1_000);
        log.compact();

        assertThat(log.records()).hasSize(20);
    }

    @Test
    void theBatchesOfAForgottenProducerNoLongerNameIt() throws IOException {
        log.write(produced(0));
        rig.time.advance(ProducerTable.EXPIRY_MS + 1);
        assertThat(rig.log.expireProducers(10)).isZero();
        log.compact();

        log.deleteCheckpoints();
        rig.restartAfterKill();

        assertThat(rig.log.expireProducers(10)).isZero();
        assertThat(log.listing()).containsExactly("0:a=0");
    }

    @Test
    void aTruncationJustAfterASwapKeepsTheSegmentsAges() throws IOException {
        log.write("a=" + LONG, "a=" + LONG.repeat(2));
        rig.append(
                CompactionRig.builder(Compression.NONE, 0, List.of("b=" + LONG)).build());
        log.compact();
        rig.time.advance(10_000);

        rig.log.closeForSurgery().truncate(2, 0);
        rig.open();

        assertThat(rig.log.compaction().cleanOffset()).isEqualTo(2);
        assertThat(rig.log.retainedStart(new LogPolicy(1_024, 1_000, LogRig.FOREVER, 5_000, false), 2))
                .isEqualTo(2);
    }

    @Test
    void aHalfMadeCopyGoesOnOnlyFromALeaderThatHasWhatReplacedItsRecords() throws IOException {
        EpochHistory first = new EpochHistory(List.of()).withBatch(0, 0);
        rig.log.compaction().copied(CompactionProgress.below(1_000, first));
        rig.log.appendStamped(List.of(CompactedBatches.filler(0, 500, 0)), rig.policy);
        rig.checkpoint();
        rig.restartAfterPowerLoss();

        assertThat(rig.log.compaction().canContinueAt(500, first.withBatch(1, 1_000), 0))
                .isTrue();
        assertThat(rig.log.compaction().canContinueAt(500, first.withBatch(1, 800), 0))
                .isFalse();
    }

    @Test
    void aCrashWhileALogIsEmptiedLeavesNoneThatHasForgottenItsRemovals() throws IOException {
        for (int changes = 0; changes < 25; changes++) {
            CompactionRig other = new CompactionRig(changes);
            other.write("a=1", "b=" + LONG.repeat(3));
            other.write("a=" + LONG.repeat(3));
            other.compact();
            other.rig.disk.crashAfter(changes);
            try {
                other.rig.log.closeForSurgery().restartAt(LogStart.at(0), List.of(), List.of());
            } catch (SimulatedCrash _) {
                // What comes next is the test.
            }
            other.rig.restartAfterPowerLoss();

            assertThat(other.rig.log.endOffset() == 0
                            || other.rig.log.compaction().replacements().getEndOffset() == 3)
                    .as("after %d changes", changes)
                    .isTrue();
        }
    }

    private static RecordBatch produced(int sequence) {
        return CompactionRig.builder(Compression.NONE, 0, List.of("a=" + sequence))
                .build(7, (short) 0, sequence);
    }
}
