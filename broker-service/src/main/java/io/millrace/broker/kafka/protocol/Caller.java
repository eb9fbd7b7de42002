package io.millrace.broker.kafka.protocol;

import java.util.Objects;
import org.apache.kafka.common.message.RequestHeaderData;

/** Who sent one request, and in which version. */
public record Caller(RequestHeaderData header, Client client) {
    public short version() {
        return header.requestApiVersion();
    }

    /** What the client calls itself, or else nothing. */
    public String clientId() {
        return Objects.requireNonNullElse(header.clientId(), "");
    }
}
