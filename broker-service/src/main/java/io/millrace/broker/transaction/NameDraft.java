package io.millrace.broker.transaction;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import io.millrace.api.Sizes;
import io.millrace.broker.coordination.Changes;
import io.millrace.broker.coordination.TransactionErrors;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The changes to names that share one write. */
final class NameDraft implements Changes<NameRecord> {
    private static final int LARGE_BYTES = 1 << 20;

    final long nowMs;
    private final long roomBytes;
    private final long limitBytes;
    private final long weightBefore;
    private final Map<ByteString, NameRecord> records = new LinkedHashMap<>();
    private NamesImage image;
    private int puts;
    private long bytes;

    /** {@code roomBytes} is what is left of the {@code limitBytes} that the broker's names may weigh. */
    NameDraft(NamesImage image, long nowMs, long roomBytes, long limitBytes) {
        this.image = image;
        this.nowMs = nowMs;
        this.roomBytes = roomBytes;
        this.limitBytes = limitBytes;
        weightBefore = image.weight();
    }

    /** What is committed, with the records so far. */
    NamesImage image() {
        return image;
    }

    void put(NameRecord record) {
        bytes += sizeOf(record) - sizeOf(records.put(record.key(), record));
        puts++;
        image = image.apply(record);
    }

    /** Refuses a new name on a broker that holds as much as it may. */
    void requireRoom() {
        requireRoom(0);
    }

    /** Names that exist may go on to twice the limit, since a failover can bring a broker past it. */
    void requireRoomToGrow() {
        requireRoom(limitBytes);
    }

    @Override
    public int puts() {
        return puts;
    }

    @Override
    public boolean isLarge() {
        return bytes >= LARGE_BYTES;
    }

    @Override
    public Collection<NameRecord> records() {
        return records.values();
    }

    private void requireRoom(long extraBytes) {
        if (image.weight() - weightBefore >= roomBytes + extraBytes) {
            throw TransactionErrors.limit(
                    "the producers' names on this name's coordinator take all of their " + Sizes.format(limitBytes)
                            + "; keep names across restarts, or give the brokers more memory",
                    limitBytes);
        }
    }

    private static int sizeOf(@Nullable NameRecord record) {
        if (record == null) {
            return 0;
        }
        MessageLite value = record.value();
        return record.name().length() + (value == null ? 0 : value.getSerializedSize());
    }
}
