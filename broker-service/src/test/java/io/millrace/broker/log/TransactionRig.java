package io.millrace.broker.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.batch.AbortedBatches;
import io.millrace.batch.Compression;
import io.millrace.batch.Markers;
import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import io.millrace.broker.log.CompactionRig.Stored;
import io.millrace.internal.v1.ProducerSnapshot;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Writes transactions to a log as a leader does, and reads it as a read-committed reader does. */
final class TransactionRig {
    final CompactionRig compacted;
    final LogRig rig;

    TransactionRig(long seed) throws IOException {
        compacted = new CompactionRig(seed);
        rig = compacted.rig;
    }

    /** Returns the producer's next batch. */
    RecordBatch batch(long producer, List<String> texts) {
        ProducerSnapshot known = known(producer);
        RecordBatch batch = CompactionRig.builder(Compression.NONE, rig.log.endOffset(), texts)
                .build();
        batch.stampTransaction(producer, (short) known.getProducerEpoch(), ProducerHistory.nextSequence(known));
        return batch;
    }

    /** Returns the producer's next marker. Odd producers keep their epochs. */
    RecordBatch marker(long producer, boolean commit) {
        ProducerSnapshot known = known(producer);
        return Markers.build(
                producer,
                (short) (known.getProducerEpoch() + (producer % 2 == 0 ? 1 : 0)),
                commit,
                ProducerHistory.lastMarkerNumber(known) + 1,
                commit ? null : rig.log.transactions().spanOf(producer, rig.log.endOffset()),
                0);
    }

    void write(long producer, String... texts) throws IOException {
        compacted.write(batch(producer, List.of(texts)));
    }

    void end(long producer, boolean commit) throws IOException {
        compacted.write(marker(producer, commit));
    }

    StableRead read(long offset, int maxBytes) throws IOException {
        return rig.log.reader().readStable(offset, rig.log.stableOffset(), maxBytes, new byte[0]);
    }

    /** The records that count, from {@code from} up to the last stable offset. */
    List<Stored> committedFrom(long from) throws IOException {
        List<Stored> records = new ArrayList<>();
        for (long offset = from; offset < rig.log.stableOffset(); ) {
            StableRead read = read(offset, 1 << rig.random.nextInt(6, 14));
            assertThat(read.result()).isInstanceOf(ReadResult.Data.class);
            ReadResult.Data data = (ReadResult.Data) read.result();
            AbortedBatches aborted = new AbortedBatches(read.aborted());
            for (RecordBatch batch : Batches.in(data.batches())) {
                for (RecordCursor at = batch.records(); at.next(); ) {
                    if (at.offset() >= from && !batch.isControl() && !aborted.contains(batch)) {
                        String key = new String(at.array(), at.keyStart(), at.keyLength(), UTF_8);
                        String value = new String(at.array(), at.valueStart(), Math.max(0, at.valueLength()), UTF_8);
                        records.add(new Stored(at.offset(), at.timestamp(), key + "=" + value));
                    }
                }
            }
            offset = data.nextOffset();
        }
        return records;
    }

    List<String> committed() throws IOException {
        return committedFrom(rig.log.startOffset()).stream().map(Stored::text).toList();
    }

    private ProducerSnapshot known(long producer) {
        return Objects.requireNonNullElse(rig.log.producer(producer), ProducerSnapshot.getDefaultInstance());
    }
}
