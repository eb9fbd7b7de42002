package io.millrace.bench.load;

/** The settings of Kafka's paced producer and group members. Millrace's clients keep their defaults under all three. */
public enum Profile {
    /** The client's defaults. */
    DEFAULT,
    /** Every record leaves at once. */
    NO_LINGER,
    /** A silent broker is left after a second, and a silent member dropped after three. */
    SHORT_TIMEOUTS
}
