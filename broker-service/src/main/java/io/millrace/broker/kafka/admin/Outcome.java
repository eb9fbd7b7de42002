package io.millrace.broker.kafka.admin;

import io.millrace.api.MillraceException;
import io.millrace.broker.kafka.protocol.KafkaErrors;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** How one item of an administrative call ended, in Kafka's words. */
record Outcome(Errors error, @Nullable String message) {
    private static final Outcome DONE = new Outcome(Errors.NONE, null);

    static Outcome of(@Nullable Throwable thrown) {
        if (thrown == null) {
            return DONE;
        }
        String message = KafkaErrors.messageOf(thrown);
        if (KafkaErrors.unwrap(thrown) instanceof MillraceException failure) {
            String field = failure.metadata().get("field");
            if (field != null) {
                return switch (field) {
                    case "partitions" -> new Outcome(Errors.INVALID_PARTITIONS, message);
                    case "replicas" -> new Outcome(Errors.INVALID_REPLICATION_FACTOR, message);
                    default -> new Outcome(Errors.INVALID_CONFIG, TopicConfigs.inKafkasTerms(field, message));
                };
            }
        }
        Errors error = KafkaErrors.of(thrown);
        // This broker is starting or stopping, and only that code sends an admin client to another.
        return new Outcome(error == Errors.NOT_LEADER_OR_FOLLOWER ? Errors.NOT_CONTROLLER : error, message);
    }

    short code() {
        return error.code();
    }
}
