package io.millrace.client;

import com.google.protobuf.ByteString;
import io.millrace.api.MillraceException;
import io.millrace.v1.BrokerServiceGrpc;
import io.millrace.v1.LookupTopicRequest;
import io.millrace.v1.Position;
import io.millrace.v1.ProduceRequest;
import java.util.List;

/**
 * Writes records in numbered calls, each of which takes effect once however often it is made, also after this process
 * restarts. A name makes one call at a time. {@link TransactionAdmin#describeProducer} gives its last.
 */
public final class NamedProducer {
    private final Calls calls;
    private final String name;

    NamedProducer(Calls calls, String name) {
        if (name.isEmpty()) {
            throw MillraceException.invalidField("name", "must not be empty");
        }
        this.calls = calls;
        this.name = name;
    }

    /**
     * Writes records, and returns their positions in order. It tries until the client's call timeout. After a failure
     * or a crash, make the very same call again: it writes what is missing, and returns the same positions.
     *
     * @param sequence not negative, and higher in each call; gaps are allowed
     * @param records at least one, all for the same topic, and all for the same partition or all without one
     * @throws MillraceException with {@code SEQUENCE_PASSED} or {@code SEQUENCE_REUSED}, or as Produce does
     */
    public List<Position> send(long sequence, List<ProducerRecord> records) {
        if (records.isEmpty()) {
            throw MillraceException.invalidField("records", "must hold at least one");
        }
        ProducerRecord first = records.get(0);
        ProduceRequest.Builder request = ProduceRequest.newBuilder()
                .setTopic(first.topic)
                .setProducerName(name)
                .setSequence(sequence);
        if (first.partition != ProducerRecord.UNSET) {
            request.setPartition(first.partition);
        }
        for (ProducerRecord record : records) {
            if (!record.topic.equals(first.topic) || record.partition != first.partition) {
                throw MillraceException.invalidField("records", "must all name the same topic and partition");
            }
            request.addRecords(plain(record));
        }
        if (!calls.brokers().areSeveral()) {
            // It teaches the client the other brokers, through which the call can be repeated.
            var unused = calls.lookUp(
                    LookupTopicRequest.newBuilder().setTopic(first.topic).build(), calls.timeoutNanos(), 0);
        }
        return calls.insist(BrokerServiceGrpc.getProduceMethod(), request.build())
                .getPositionsList();
    }

    private static io.millrace.v1.Record plain(ProducerRecord record) {
        var plain = io.millrace.v1.Record.newBuilder().addAllHeaders(record.headers);
        if (record.key != null) {
            plain.setKey(ByteString.copyFrom(record.key));
        }
        if (record.value != null) {
            plain.setValue(ByteString.copyFrom(record.value));
        }
        if (record.timestampMs != ProducerRecord.UNSET) {
            plain.setTimestampMs(record.timestampMs);
        }
        return plain.build();
    }
}
