package io.millrace.broker.log;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.base.Loop;
import io.millrace.base.sim.SimulatedCrash;
import io.millrace.batch.BatchBuilder;
import io.millrace.batch.Compression;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.LogRig.Entry;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Segments that change behind the log's back. */
class LogDamageTest extends DamageFixture {
    @Test
    void anOldSegmentThatIsCutShortOrLacksItsIndexIsFoundOutByTheFirstRead() throws IOException {
        LogRig rig = checkpointed(1);
        Path index = rig.files(LogFile.INDEX).getFirst();
        byte[] original = rig.disk.contentOf(index);
        rig.disk.delete(index);
        rig.disk.tamper(rig.files(LogFile.SEGMENT).get(1), bytes -> Arrays.copyOf(bytes, bytes.length - 1));
        long cutOff =
                LogFile.SEGMENT.offsetsAmong(rig.disk.list(LogRig.DIRECTORY)).get(2) - 1;
        rig.restartAfterKill();

        List<Damage> damage = new ArrayList<>();
        assertThat(rig.readAll(damage)).hasSize(RECORDS - 1);
        assertThat(damage).extracting(Damage::offset).containsExactly(cutOff);
        assertThat(rig.log.reader().firstDamage()).contains(damage.getFirst());
        assertThat(rig.disk.contentOf(index)).isEqualTo(original);
    }

    @ParameterizedTest(name = "seed {0}")
    @MethodSource("seeds")
    void damageToSyncedRecordsIsReportedNeverServedAndNeverCut(long seed) throws IOException {
        LogRig rig = new LogRig(seed);
        int checkpointAt = rig.random.nextInt(RECORDS + 1);
        rig.fill(checkpointAt);
        rig.checkpoint();
        rig.fill(RECORDS - checkpointAt);
        rig.flush(false, 0);
        List<Path> segments = rig.files(LogFile.SEGMENT);
        Path victim = segments.get(rig.random.nextInt(segments.size()));
        if (rig.random.nextInt(8) == 0) {
            rig.disk.delete(victim);
        } else {
            rig.disk.tamper(victim, bytes -> mutate(bytes, rig.random));
        }

        for (int restart = 1; restart <= 3; restart++) {
            rig.restartAfterKill();
            assertThat(rig.log.endOffset()).isEqualTo(RECORDS + 30L * (restart - 1));
            rig.fill(30);
            rig.flush(rig.random.nextBoolean(), 0);

            List<Damage> damage = new ArrayList<>();
            List<Entry> served = rig.readAll(damage);
            assertThat(served).allSatisfy(entry -> assertThat(entry.value()).isEqualTo(LogRig.valueAt(entry.offset())));
            assertThat(served.stream().map(Entry::offset).toList())
                    .isEqualTo(LongStream.range(0, rig.log.endOffset())
                            .filter(offset -> damage.stream()
                                    .noneMatch(lost -> lost.offset() <= offset && offset < lost.nextReadable()))
                            .boxed()
                            .toList());
            assertThat(damage)
                    .allSatisfy(lost -> assertThat(lost.nextReadable()).isLessThanOrEqualTo(RECORDS));
            assertThat(served.size()).as("only one segment is lost").isGreaterThan(RECORDS - 160);
        }
    }

    @Test
    void recoveryLosesOnlyTheDamagedOneOfTheSyncedBatches() throws IOException {
        LogRig rig = new LogRig(1);
        rig.fill(10);
        rig.append(LogRig.produced(1, 0, 0, "last"));
        rig.flush(false, 0);
        rig.disk.flipBit(rig.files(LogFile.SEGMENT).getFirst(), 100, 0);

        rig.restartAfterKill();

        List<Damage> damage = new ArrayList<>();
        assertThat(rig.readAll(damage)).hasSize(10);
        assertThat(damage)
                .singleElement()
                .extracting(Damage::offset, Damage::nextReadable)
                .containsExactly(0L, 1L);
        assertThat(rig.log.holds(LogRig.produced(1, 0, 0, "last"))).isTrue();
    }

    @Test
    void theEpochsOfSyncedBatchesOutliveAnyFlippedBit() throws IOException {
        for (int bit = 0; bit < 8 * RecordBatch.HEADER_BYTES; bit++) {
            LogRig rig = new LogRig(1);
            rig.append(LogRig.batch("a"));
            int batchBytes = (int) rig.log.reader().sizeBytes();
            rig.epoch = 2;
            rig.append(LogRig.batch("b"));
            rig.epoch = 7;
            rig.append(LogRig.batch("c"));
            rig.flush(false, 0);
            EpochHistory before = rig.log.reader().epochs();

            rig.disk.flipBit(rig.files(LogFile.SEGMENT).getFirst(), batchBytes + bit / 8, bit % 8);
            rig.restartAfterKill();

            assertThat(rig.log.reader().epochs()).as("bit %d", bit).isEqualTo(before);
            assertThat(rig.log.mayHaveForgottenBatches()).as("bit %d", bit).isTrue();
        }
    }

    @Test
    void aCrashWhileMarkingAFlushDoesNotTurnDamageIntoATornTail() throws IOException {
        for (int seed = 0; seed < 60; seed++) {
            LogRig rig = new LogRig(seed);
            rig.fill(5);
            rig.flush(false, 0);
            rig.disk.flipBit(rig.files(LogFile.SEGMENT).getFirst(), 700, 0);

            for (int round = 0; round < 3; round++) {
                rig.fill(1);
                crashAfter(rig, rig.random.nextInt(3), () -> rig.flush(false, 0));
            }

            assertThat(rig.readAll(new ArrayList<>())).map(Entry::offset).contains(0L, 2L, 3L, 4L);
        }
    }

    @Test
    void aCrashInATruncationDoesNotTurnDamageIntoATornTail() throws IOException {
        for (int changes = 0; changes < 30; changes++) {
            LogRig rig = new LogRig(changes / 15);
            rig.fill(40);
            rig.checkpoint();
            int position = rig.log.reader().positionOf(30);
            rig.disk.flipBit(rig.files(LogFile.SEGMENT).getFirst(), 700, 0);

            crashAfter(rig, changes % 15, () -> rig.log.closeForSurgery().truncate(30, position));

            assertThat(rig.readAll(new ArrayList<>())).map(Entry::offset).contains(0L, 29L);
        }
    }

    @Test
    void aRepairNeedsOnlyTheBatchWhoseLengthIsGarbled() throws IOException {
        LogRig rig = new LogRig(1);
        rig.fill(5);
        ByteBuffer second = ((ReadResult.Data) rig.read(1, 1)).batches();
        rig.disk.flipBit(rig.files(LogFile.SEGMENT).getFirst(), second.remaining() + 11, 2);

        SegmentCopy copy = rig.log.copyAround(((ReadResult.Damaged) rig.read(1, 1)).damage());
        assertThat(copy.addOwn(1 << 20)).isTrue();
        assertThat(copy.addOwn(1 << 20)).isFalse();
        copy.add(second);
        assertThat(copy.addOwn(1 << 20)).isTrue();
        rig.log.closeForSurgery().replace(copy);
        rig.open();

        rig.assertHolds(0, 5);
    }

    @Test
    void anEpochThatABitFlipRaisedInAnUnsyncedBatchIsNotKept() throws IOException {
        LogRig rig = new LogRig(1);
        rig.epoch = 5;
        rig.append(LogRig.batch("a"));
        int batchBytes = (int) rig.log.reader().sizeBytes();
        rig.append(LogRig.batch("b"));
        rig.append(LogRig.batch("c"));
        rig.disk.flipBit(rig.files(LogFile.SEGMENT).getFirst(), batchBytes + 15, 1);
        rig.epoch = 7;

        rig.restartAfterKill();

        assertThat(rig.log.lastEpoch()).isEqualTo(5);
        assertThat(rig.log.endOffset()).isOne();
    }

    private static void crashAfter(LogRig rig, int diskChanges, Loop.BlockingWork work) throws IOException {
        rig.disk.crashAfter(diskChanges);
        try {
            work.run();
        } catch (SimulatedCrash _) {
            // Whether it came this far is part of what varies.
        }
        rig.disk.crashAfter(-1);
        rig.restartAfterKill();
    }

    @Test
    void aBatchInsideADamagedRecordIsNotTakenForPartOfTheLog() throws IOException {
        LogRig rig = new LogRig(1);
        RecordBatch inner = LogRig.batch("smuggled");
        inner.stamp(1, 0);
        byte[] value = new byte[inner.sizeInBytes()];
        inner.buffer().get(value);
        BatchBuilder outer = LogRig.builder(Compression.NONE, 0, "first");
        outer.tryAppend(0, (byte[]) null, value, List.of(), Integer.MAX_VALUE);
        rig.append(outer.build());
        rig.fill(3);
        rig.flush(false, 0);
        rig.disk.flipBit(rig.files(LogFile.SEGMENT).getFirst(), 20, 0);

        rig.restartAfterKill();

        assertThat(rig.readAll(new ArrayList<>())).map(Entry::offset).containsExactly(2L, 3L, 4L);
    }

    @Test
    void everyBitOfABatchIsChecked() throws IOException {
        LogRig rig = new LogRig(1);
        for (int i = 0; i < 3; i++) {
            rig.append(LogRig.batch("v" + i));
        }
        rig.checkpoint();
        Path segment = rig.files(LogFile.SEGMENT).getFirst();
        int batchBytes = (int) rig.disk.size(segment) / 3;

        for (int bit = 0; bit < 8 * batchBytes; bit++) {
            rig.disk.flipBit(segment, batchBytes + bit / 8, bit % 8);
            assertThat(((ReadResult.Data) rig.read(0, 1_000)).nextOffset())
                    .as("bit %d", bit)
                    .isEqualTo(1);
            assertThat(rig.read(1, 1_000)).as("bit %d", bit).isInstanceOf(ReadResult.Damaged.class);
            rig.disk.flipBit(segment, batchBytes + bit / 8, bit % 8);
        }
    }

    @Test
    void aSearchByTimeDoesNotStepOverDamage() throws IOException {
        LogRig rig = checkpointed(1);
        rig.disk.delete(rig.files(LogFile.SEGMENT).get(1));
        rig.restartAfterKill();

        assertThat(rig.log.reader().findByTime(10 * 200, RECORDS, false)).isInstanceOf(TimeSearchResult.Damaged.class);
    }

    @Test
    void aSegmentThatIsPutBackIsServedAgain() throws IOException {
        LogRig rig = checkpointed(1);
        Path segment = rig.files(LogFile.SEGMENT).get(1);
        Path away = segment.resolveSibling("away");
        rig.disk.rename(segment, away);
        rig.restartAfterKill();
        rig.fill(1);
        rig.checkpoint();

        rig.disk.rename(away, segment);
        rig.restartAfterKill();

        rig.assertHolds(0, RECORDS + 1);
    }

    @Test
    void intactBatchesBehindAnUnsyncedHoleAreSetAside() throws IOException {
        LogRig rig = new LogRig(1);
        rig.fill(10);
        Path segment = rig.files(LogFile.SEGMENT).getFirst();
        int batchBytes = (int) rig.disk.size(segment) / 10;
        rig.disk.flipBit(segment, 4 * batchBytes + 100, 0);
        byte[] before = rig.disk.contentOf(segment);

        rig.restartAfterKill();

        rig.assertHolds(0, 4);
        assertThat(rig.disk.contentOf(LogFile.CUT.in(LogRig.DIRECTORY, 4)))
                .isEqualTo(Arrays.copyOfRange(before, 4 * batchBytes, before.length));
    }

    @Test
    void damageToWhatRecoverySyncedIsNotCut() throws IOException {
        LogRig rig = new LogRig(1);
        rig.fill(10);
        rig.restartAfterKill();
        rig.disk.flipBit(rig.files(LogFile.SEGMENT).getFirst(), 1_000, 0);

        rig.restartAfterKill();

        assertThat(rig.log.endOffset()).isEqualTo(10);
        assertThat(rig.log.reader().firstDamage()).isPresent();
    }

    @Test
    void aTornLastBatchIsSimplyCut() throws IOException {
        LogRig rig = new LogRig(1);
        rig.fill(10);
        rig.disk.tamper(rig.files(LogFile.SEGMENT).getFirst(), bytes -> Arrays.copyOf(bytes, bytes.length - 5));

        rig.restartAfterKill();

        rig.assertHolds(0, 9);
        assertThat(rig.files(LogFile.CUT)).isEmpty();
    }
}
