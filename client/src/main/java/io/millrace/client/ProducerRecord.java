package io.millrace.client;

import com.google.protobuf.ByteString;
import io.millrace.api.Limits;
import io.millrace.api.MillraceException;
import io.millrace.v1.Header;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A record to send. The {@code with} methods return a changed copy. The key and value arrays are not copied until
 * {@link Producer#send}, and may be reused once it returns.
 */
public final class ProducerRecord {
    static final int UNSET = -1;

    final String topic;
    final byte @Nullable [] key;
    final byte @Nullable [] value;
    final int partition;
    final long timestampMs;
    final List<Header> headers;

    private ProducerRecord(
            String topic,
            byte @Nullable [] key,
            byte @Nullable [] value,
            int partition,
            long timestampMs,
            List<Header> headers) {
        this.topic = topic;
        this.key = key;
        this.value = value;
        this.partition = partition;
        this.timestampMs = timestampMs;
        this.headers = headers;
    }

    /**
     * Returns a record. Null is not the same as empty.
     *
     * @param key chooses the partition, as in Kafka's Java client. Records without one fill a batch for one partition,
     *     then move on to the next
     * @param value null is a tombstone
     */
    public static ProducerRecord of(String topic, byte @Nullable [] key, byte @Nullable [] value) {
        return new ProducerRecord(Objects.requireNonNull(topic, "topic"), key, value, UNSET, UNSET, List.of());
    }

    /** Returns the record, bound for this partition whatever its key. */
    public ProducerRecord withPartition(int partition) {
        if (partition < 0) {
            throw MillraceException.invalidField("partition", "is " + partition + ", and must not be negative");
        }
        return new ProducerRecord(topic, key, value, partition, timestampMs, headers);
    }

    /** Returns the record with a timestamp, in milliseconds since 1970. The default is the time of the send. */
    public ProducerRecord withTimestamp(long timestampMs) {
        if (timestampMs < 0) {
            throw MillraceException.invalidField("timestamp", "is " + timestampMs + ", and must not be negative");
        }
        return new ProducerRecord(topic, key, value, partition, timestampMs, headers);
    }

    /** Returns the record with one more header. Keys may repeat. */
    public ProducerRecord withHeader(String key, byte @Nullable [] value) {
        Header.Builder header = Header.newBuilder().setKey(key);
        if (value != null) {
            header.setValue(ByteString.copyFrom(value));
        }
        List<Header> all = new ArrayList<>(headers.size() + 1);
        all.addAll(headers);
        all.add(header.build());
        return withHeaders(all);
    }

    /** Returns the record with exactly these headers, at most {@link Limits#MAX_RECORD_HEADERS}. */
    public ProducerRecord withHeaders(List<Header> headers) {
        if (headers.size() > Limits.MAX_RECORD_HEADERS) {
            throw MillraceException.invalidField(
                    "headers", "has " + headers.size() + " entries; the limit is " + Limits.MAX_RECORD_HEADERS);
        }
        return new ProducerRecord(topic, key, value, partition, timestampMs, List.copyOf(headers));
    }
}
