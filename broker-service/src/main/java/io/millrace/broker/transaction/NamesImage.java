package io.millrace.broker.transaction;

import com.google.protobuf.MessageLite;
import io.millrace.broker.coordination.State;
import io.millrace.internal.v1.NamedProducerRecord;
import io.millrace.internal.v1.Phase;
import io.millrace.internal.v1.TransactionRecord;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.pcollections.PSortedMap;
import org.pcollections.PSortedSet;
import org.pcollections.TreePMap;
import org.pcollections.TreePSet;

/**
 * The names of one coordinator. It changes only by applying records, and shares structure with the image before.
 *
 * @param namesById every producer id that a name has, or remembers a decision of
 * @param unfinished the names that have something to do
 * @param weight about how many bytes of heap it takes
 */
record NamesImage(
        PSortedMap<String, TransactionRecord> transactions,
        PSortedMap<Long, String> namesById,
        PSortedSet<String> unfinished,
        PSortedMap<String, NamedProducerRecord> named,
        long weight)
        implements State<NamesImage, NameRecord> {
    static final NamesImage EMPTY =
            new NamesImage(TreePMap.empty(), TreePMap.empty(), TreePSet.empty(), TreePMap.empty(), 0);
    private static final int ENTRY_BYTES = 300;
    private static final int HEAP_BYTES_PER_STORED_BYTE = 3;

    @Override
    public NamesImage apply(NameRecord record) {
        return switch (record) {
            case NameRecord.Transactional(String name, TransactionRecord next) -> apply(name, next);
            case NameRecord.Named(String name, NamedProducerRecord next) ->
                new NamesImage(
                        transactions,
                        namesById,
                        unfinished,
                        next == null ? named.minus(name) : named.plus(name, next),
                        weight + weightOf(name, next) - weightOf(name, named.get(name)));
        };
    }

    private NamesImage apply(String name, @Nullable TransactionRecord next) {
        TransactionRecord before = transactions.get(name);
        PSortedMap<Long, String> ids = namesById;
        if (!idsOf(before).equals(idsOf(next))) {
            ids = ids.minusAll(idsOf(before));
            for (long id : idsOf(next)) {
                ids = ids.plus(id, name);
            }
        }
        return new NamesImage(
                next == null ? transactions.minus(name) : transactions.plus(name, next),
                ids,
                next == null || next.getPhase() == Phase.PHASE_UNSPECIFIED
                        ? unfinished.minus(name)
                        : unfinished.plus(name),
                named,
                weight + weightOf(name, next) - weightOf(name, before));
    }

    private static Set<Long> idsOf(@Nullable TransactionRecord record) {
        Set<Long> ids = new HashSet<>();
        if (record != null) {
            ids.add(record.getProducerId());
            record.getHistoryList().forEach(marker -> ids.add(marker.getProducerId()));
            record.getOwedList().forEach(owed -> ids.add(owed.getMarker().getProducerId()));
        }
        return ids;
    }

    private static long weightOf(String name, @Nullable MessageLite value) {
        return value == null
                ? 0
                : ENTRY_BYTES + name.length() + (long) HEAP_BYTES_PER_STORED_BYTE * value.getSerializedSize();
    }
}
