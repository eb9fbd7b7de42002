package io.millrace.broker.log;

import io.millrace.api.Limits;
import io.millrace.api.MillraceException;
import io.millrace.batch.RecordBatch;
import io.millrace.internal.v1.BatchSummary;
import io.millrace.internal.v1.ProducerSnapshot;
import io.millrace.v1.ErrorReason;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.OptionalLong;
import java.util.SequencedMap;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** The latest batches of each producer in one partition, which is what makes a retry harmless. */
final class ProducerTable {
    static final int MAX_PRODUCERS = 100_000;
    static final long EXPIRY_MS = 86_400_000;
    /** How long a producer is remembered at least when the table is full. */
    static final long CROWDED_EXPIRY_MS = 15 * 60_000;

    // Least recently active first.
    private final SequencedMap<Long, ProducerSnapshot> producers = new LinkedHashMap<>();

    private int limit = MAX_PRODUCERS;

    ProducerTable(List<ProducerSnapshot> snapshot) {
        snapshot.forEach(producer -> producers.put(producer.getProducerId(), producer));
    }

    /** Returns the answer to a batch that must not be appended, or null if it may be. */
    @Nullable
    AppendResult check(RecordBatch batch, long nowMs) {
        ProducerSnapshot known = producers.get(batch.producerId());
        if (known == null && producers.size() >= limit && !forgetOldest(nowMs - CROWDED_EXPIRY_MS)) {
            return new AppendResult.Refused(new MillraceException(
                            ErrorReason.ERROR_REASON_BROKER_BUSY,
                            "the partition has had " + producers.size() + " producers in the last 15 minutes;"
                                    + " reuse producers, or retry later")
                    .with("limit", limit));
        }
        // Starting anywhere but 0 would let a second batch overtake a first one that was refused.
        if (known == null || batch.producerEpoch() > known.getProducerEpoch()) {
            return expect(0, batch);
        }
        if (batch.producerEpoch() < known.getProducerEpoch()) {
            return new AppendResult.Refused(new MillraceException(
                            ErrorReason.ERROR_REASON_PRODUCER_FENCED,
                            "producer " + batch.producerId() + " has moved on to epoch " + known.getProducerEpoch()
                                    + ", so epoch " + batch.producerEpoch() + " can no longer write")
                    .with("producer_epoch", known.getProducerEpoch()));
        }
        for (BatchSummary earlier : known.getBatchesList()) {
            if (earlier.getBaseSequence() == batch.baseSequence()
                    && earlier.getLastSequence() == batch.lastSequence()
                    && (!earlier.hasRecordsChecksum() || earlier.getRecordsChecksum() == recordsChecksum(batch))) {
                return new AppendResult.Stored(
                        earlier.getBaseOffset(),
                        earlier.getNextOffset(),
                        earlier.getLeaderEpoch(),
                        earlier.hasAppendTimeMs() ? OptionalLong.of(earlier.getAppendTimeMs()) : OptionalLong.empty(),
                        true);
            }
        }
        return expect(nextSequence(known), batch);
    }

    /** Records a batch that is in the log, whether it was just appended or found by recovery. */
    void admit(RecordBatch batch, long nowMs) {
        ProducerSnapshot.Builder next = ProducerSnapshot.newBuilder()
                .setProducerId(batch.producerId())
                .setProducerEpoch(batch.producerEpoch())
                .setLastAppendMs(nowMs);
        ProducerSnapshot known = producers.get(batch.producerId());
        // Recovery can meet a producer that had been forgotten and then started again at 0.
        if (known != null
                && known.getProducerEpoch() == batch.producerEpoch()
                && nextSequence(known) == batch.baseSequence()) {
            int count = known.getBatchesCount();
            next.addAllBatches(
                    known.getBatchesList().subList(Math.max(0, count - Limits.REMEMBERED_BATCHES + 1), count));
        }
        BatchSummary.Builder summary = BatchSummary.newBuilder()
                .setBaseSequence(batch.baseSequence())
                .setLastSequence(batch.lastSequence())
                .setBaseOffset(batch.baseOffset())
                .setNextOffset(batch.nextOffset())
                .setLeaderEpoch(batch.leaderEpoch());
        if (!batch.isThinned()) {
            summary.setRecordsChecksum(recordsChecksum(batch));
        }
        if (batch.isLogAppendTime()) {
            summary.setAppendTimeMs(batch.maxTimestamp());
        }
        producers.putLast(batch.producerId(), next.addBatches(summary).build());
        // A scan or a copy meets producers that their leader has long forgotten.
        if (producers.size() > MAX_PRODUCERS) {
            producers.pollFirstEntry();
        }
    }

    /** Forgets idle producers, takes newcomers from now on only below {@code allowance}, and returns how many are left. */
    int expire(long nowMs, int allowance) {
        limit = Math.min(allowance, MAX_PRODUCERS);
        while (forgetOldest(nowMs - (producers.size() > limit ? CROWDED_EXPIRY_MS : EXPIRY_MS))) {}
        return producers.size();
    }

    /** The producers whose batches all end by {@code offset}, least recently active first. */
    List<ProducerSnapshot> below(long offset) {
        return producers.values().stream()
                .takeWhile(producer -> producer.getBatchesList().getLast().getNextOffset() <= offset)
                .toList();
    }

    /** The producers that were active last below {@code offset}, each as it was then. They may still be retrying. */
    List<ProducerSnapshot> latestBelow(long offset, int most) {
        List<ProducerSnapshot> below = producers.values().stream()
                .filter(producer -> producer.getBatches(0).getNextOffset() <= offset)
                .map(producer -> asAt(producer, offset))
                .sorted(Comparator.comparingLong(
                        producer -> producer.getBatchesList().getLast().getNextOffset()))
                .toList();
        return below.subList(Math.max(0, below.size() - most), below.size());
    }

    private static ProducerSnapshot asAt(ProducerSnapshot producer, long offset) {
        List<BatchSummary> earlier = producer.getBatchesList().stream()
                .takeWhile(batch -> batch.getNextOffset() <= offset)
                .toList();
        return earlier.size() == producer.getBatchesCount()
                ? producer
                : producer.toBuilder().clearBatches().addAllBatches(earlier).build();
    }

    List<ProducerSnapshot> snapshot() {
        return List.copyOf(producers.values());
    }

    /**
     * Keeps two writers that use one id from being told that the other's records are theirs. The batch's own checksum
     * will not do, as stamping an append time changes it.
     */
    private static int recordsChecksum(RecordBatch batch) {
        ByteBuffer bytes = batch.buffer();
        CRC32C crc = new CRC32C();
        crc.update(bytes.position(bytes.position() + RecordBatch.HEADER_BYTES));
        return (int) crc.getValue();
    }

    private static int nextSequence(ProducerSnapshot known) {
        return (known.getBatchesList().getLast().getLastSequence() + 1) & Integer.MAX_VALUE;
    }

    private boolean forgetOldest(long idleSinceMs) {
        if (producers.isEmpty() || producers.firstEntry().getValue().getLastAppendMs() > idleSinceMs) {
            return false;
        }
        producers.pollFirstEntry();
        return true;
    }

    private static @Nullable AppendResult expect(int sequence, RecordBatch batch) {
        if (batch.baseSequence() == sequence) {
            return null;
        }
        return new AppendResult.Refused(new MillraceException(
                        ErrorReason.ERROR_REASON_OUT_OF_ORDER_SEQUENCE,
                        "producer " + batch.producerId() + " sent sequence " + batch.baseSequence() + " where "
                                + sequence + " is next; send the missing batches first, or start a new epoch at 0")
                .with("expected_sequence", sequence));
    }
}
