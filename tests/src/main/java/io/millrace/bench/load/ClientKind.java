package io.millrace.bench.load;

/** The clients that can do the work. */
public enum ClientKind {
    /** Millrace's Java client. */
    MILLRACE,
    /** Generated gRPC stubs with plain records, against Millrace. */
    PLAIN_STUB,
    /** Kafka's Java client. */
    KAFKA;

    LoadClient connect(String address, boolean tuned) {
        return switch (this) {
            case MILLRACE -> new MillraceLoad(address, tuned);
            case PLAIN_STUB -> new PlainStubLoad(address);
            case KAFKA -> new KafkaLoad(address, tuned);
        };
    }
}
