package io.millrace.bench.load;

/** The clients that can do the work. */
public enum ClientKind {
    /** Millrace's Java client. */
    MILLRACE,
    /** Generated gRPC stubs with plain records, against Millrace. */
    PLAIN_STUB,
    /** Kafka's Java client. */
    KAFKA,
    /** The same, against either system: it empties a topic before it deletes it. */
    KAFKA_ON_BOTH;

    LoadClient connect(String address, boolean tuned) {
        return switch (this) {
            case MILLRACE -> new MillraceLoad(address, tuned);
            case PLAIN_STUB -> new PlainStubLoad(address);
            case KAFKA, KAFKA_ON_BOTH -> new KafkaLoad(address, tuned, this == KAFKA_ON_BOTH);
        };
    }
}
