package io.millrace.controller;

import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import io.millrace.api.MillraceException;
import io.millrace.api.Text;
import io.millrace.v1.TopicSpec;
import java.util.List;

/** Takes fields out of a topic's wanted settings, so that their defaults apply again. */
final class FieldResets {
    private static final String KAFKA_CONFIG = "kafka_configs.";

    private FieldResets() {}

    static TopicSpec without(TopicSpec wanted, List<String> paths) {
        TopicSpec left = wanted;
        for (String path : paths) {
            if (path.equals("partitions") || path.equals("replicas")) {
                throw MillraceException.invalidField("reset_fields", "cannot name " + path + "; give it a value");
            }
            left = path.startsWith(KAFKA_CONFIG)
                    ? left.toBuilder()
                            .removeKafkaConfigs(path.substring(KAFKA_CONFIG.length()))
                            .build()
                    : (TopicSpec) without(left, path, path);
        }
        return left;
    }

    private static Message without(Message message, String rest, String path) {
        String[] steps = rest.split("\\.", 2);
        FieldDescriptor field = message.getDescriptorForType().findFieldByName(steps[0]);
        if (field == null || (steps.length > 1 && !(message.getField(field) instanceof Message))) {
            throw MillraceException.invalidField(
                    "reset_fields", "has " + Text.quote(path) + ", which is no field of TopicSpec");
        }
        Message.Builder left = message.toBuilder().clearField(field);
        if (steps.length > 1) {
            Message part = without((Message) message.getField(field), steps[1], path);
            if (part.getSerializedSize() > 0) {
                left.setField(field, part);
            }
        }
        return left.build();
    }
}
