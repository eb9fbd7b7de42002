package io.millrace.bench.load;

/** The same work, done with one system's client. Writes wait for all in-sync replicas, and have no keys. */
interface LoadClient extends AutoCloseable {
    int PARTITIONS = 6;
    int TUNED_BATCH_BYTES = 256 << 10;
    int TUNED_LINGER_MS = 5;
    int TUNED_FETCH_BYTES = 4 << 20;

    void createTopic(String topic, int replicas) throws Exception;

    /** Returns the nanoseconds from the first send to the last acknowledgement. */
    long produce(String topic, int records, Values values) throws Exception;

    /** Reads from the start until the tally is complete, and returns the nanoseconds that this took. */
    long consume(String topic, Tally tally) throws Exception;

    /** Reads from the start as a member of a group, and commits as it goes, until the recipient has enough. */
    void consumeInGroup(String topic, String group, Profile profile, Recipient recipient) throws Exception;

    /** Deletes the topic so that its disk space is freed soon. */
    void purge(String topic) throws Exception;

    @Override
    void close();
}
