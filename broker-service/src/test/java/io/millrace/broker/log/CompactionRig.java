package io.millrace.broker.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.batch.BatchBuilder;
import io.millrace.batch.Compression;
import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** A compacted log on a simulated disk. Records are written as {@code key=value}, {@code key=} or {@code value}. */
final class CompactionRig {
    final LogRig rig;
    final DiskSpace space;
    long tombstoneRetentionMs = LogRig.FOREVER;
    long minLagMs;
    long maxLagMs = 1;
    long keyMapBytes = 1 << 20;

    record Stored(long offset, long timestamp, String text) {
        /** Null for a record without one. */
        String key() {
            return text.contains("=") ? text.substring(0, text.indexOf('=')) : null;
        }

        boolean isTombstone() {
            return text.endsWith("=");
        }
    }

    CompactionRig(long seed) throws IOException {
        rig = new LogRig(seed);
        space = new DiskSpace(rig.disk, rig.time, LogRig.DIRECTORY, 2_000);
        segmentBytes(1_024);
    }

    static BatchBuilder builder(Compression compression, long timestamp, List<String> texts) {
        BatchBuilder builder = new BatchBuilder(compression, 64);
        for (String text : texts) {
            int split = text.indexOf('=');
            byte[] key = split < 0 ? null : text.substring(0, split).getBytes(UTF_8);
            byte[] value = text.endsWith("=") ? null : text.substring(split + 1).getBytes(UTF_8);
            builder.tryAppend(timestamp, key, value, List.of(), Integer.MAX_VALUE);
        }
        return builder;
    }

    void segmentBytes(long bytes) {
        rig.policy = new LogPolicy(bytes, LogRig.FOREVER, LogRig.FOREVER, LogRig.FOREVER, false);
    }

    /** Appends and commits one batch. */
    void write(String... texts) throws IOException {
        write(builder(Compression.NONE, rig.log.endOffset(), List.of(texts)).build());
    }

    void write(RecordBatch batch) throws IOException {
        assertThat(rig.append(batch)).isInstanceOf(AppendResult.Stored.class);
        rig.log.commit(rig.log.endOffset());
    }

    /** Returns the pass that is due, or null. */
    CompactionPass begin() {
        LogCompaction.Plan plan = rig.log
                .compaction()
                .plan(
                        new CompactionPolicy(rig.policy, tombstoneRetentionMs, minLagMs, maxLagMs),
                        rig.log.stableOffset(),
                        0);
        return plan == null ? null : rig.log.compaction().begin(plan, keyMapBytes, space);
    }

    /** Lets a millisecond pass, runs passes until none is due, and returns how many there were. */
    int compact() throws IOException {
        rig.time.advance(1);
        int passes = 0;
        for (CompactionPass pass = begin(); pass != null; pass = begin()) {
            complete(pass);
            assertThat(++passes).as("passes").isLessThan(10_000);
        }
        return passes;
    }

    void complete(CompactionPass pass) throws IOException {
        complete(rig.log, pass);
    }

    static void complete(Log log, CompactionPass pass) throws IOException {
        while (!pass.isDone()) {
            pass.step();
            if (pass.swap() != null) {
                run(log, log.beginFlush(pass.swap()));
                run(log, log.beginFlush(false, LogStart.at(0)));
            }
        }
        log.compaction().finish(pass);
        run(log, log.beginFlush(true, LogStart.at(0)));
    }

    private static void run(Log log, Flush flush) throws IOException {
        flush.run();
        log.finish(flush);
    }

    List<RecordBatch> batches() throws IOException {
        List<RecordBatch> batches = new ArrayList<>();
        for (long offset = rig.log.startOffset(); offset < rig.log.endOffset(); ) {
            ReadResult read = rig.read(offset, 1 << rig.random.nextInt(6, 16));
            assertThat(read).isInstanceOf(ReadResult.Data.class);
            ReadResult.Data data = (ReadResult.Data) read;
            assertThat(data.nextOffset()).as("progress").isGreaterThan(offset);
            batches.addAll(Batches.in(data.batches()));
            offset = data.nextOffset();
        }
        assertThat(rig.log.reader().firstDamage()).isEmpty();
        return batches;
    }

    List<Stored> records() throws IOException {
        List<Stored> records = new ArrayList<>();
        for (RecordBatch batch : batches()) {
            for (RecordCursor at = batch.records(); at.next(); ) {
                String key =
                        at.keyLength() < 0 ? "" : new String(at.array(), at.keyStart(), at.keyLength(), UTF_8) + "=";
                String value = new String(at.array(), at.valueStart(), Math.max(0, at.valueLength()), UTF_8);
                if (at.offset() >= rig.log.startOffset()) {
                    records.add(new Stored(at.offset(), at.timestamp(), key + value));
                }
            }
        }
        return records;
    }

    /** Each record as {@code offset:text}. */
    List<String> listing() throws IOException {
        return records().stream()
                .map(record -> record.offset() + ":" + record.text())
                .toList();
    }

    void deleteCheckpoints() throws IOException {
        for (var file : rig.files(LogFile.CHECKPOINT)) {
            rig.disk.delete(file);
        }
    }
}
