package io.millrace.broker.kafka.protocol;

import java.util.UUID;
import org.apache.kafka.common.Uuid;

/** A topic has the same 128 bits as its id at both doors, in two spellings. */
public final class TopicIds {
    private TopicIds() {}

    public static Uuid toKafka(String topicId) {
        UUID id = UUID.fromString(topicId);
        return new Uuid(id.getMostSignificantBits(), id.getLeastSignificantBits());
    }

    public static String fromKafka(Uuid id) {
        return new UUID(id.getMostSignificantBits(), id.getLeastSignificantBits()).toString();
    }
}
