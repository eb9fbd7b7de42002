package io.millrace.tests.ecosystem.comparison;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;

/** A response, whose fields are found by name at any depth. */
record Reply(ApiMessage message, JsonNode json) {
    static Reply of(ApiMessage message, short version) {
        try {
            Object json = Class.forName(message.getClass().getName() + "JsonConverter")
                    .getMethod("write", message.getClass(), short.class)
                    .invoke(null, message, version);
            return new Reply(message, (JsonNode) json);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    List<Errors> errors() {
        return Stream.of("errorCode", "partitionErrorCode")
                .flatMap(name -> json.findValues(name).stream())
                .map(code -> Errors.forCode(code.shortValue()))
                .filter(error -> error != Errors.NONE)
                .distinct()
                .toList();
    }

    JsonNode get(String field) {
        return json.findPath(field);
    }

    /** Returns the errors, or if there are none, these fields. */
    String summary(String... fields) {
        if (!errors().isEmpty()) {
            return errors().stream().map(Errors::name).collect(Collectors.joining(" "));
        }
        return Arrays.stream(fields)
                .map(field -> " " + field + "="
                        + json.findValues(field).stream()
                                .map(JsonNode::toString)
                                .collect(Collectors.joining(",")))
                .collect(Collectors.joining("", "OK", ""));
    }
}
