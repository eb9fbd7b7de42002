package io.millrace.bench.load;

import io.millrace.client.MillraceClient;
import io.millrace.client.ProducerRecord;
import io.millrace.client.Reader;
import io.millrace.client.TransactionalProducer;
import java.time.Duration;

/** The benchmark of transactions, with the Java client's defaults. */
final class MillraceTransactions implements TransactionLoad.Client {
    private final String address;

    MillraceTransactions(String address) {
        this.address = address;
    }

    /** Each has connections of its own, as a Kafka producer has. */
    @Override
    public TransactionLoad.Writer open(String name) {
        MillraceClient client = MillraceClient.connect(address);
        TransactionalProducer producer = client.transactionalProducer(name);
        return new TransactionLoad.Writer() {
            @Override
            public void begin() {}

            @Override
            public void send(int partition, byte[] value) {
                producer.send(
                        ProducerRecord.of(TransactionLoad.TOPIC, null, value).withPartition(partition));
            }

            @Override
            public void commit() {
                producer.commit();
            }

            @Override
            public void close() {
                client.close();
            }
        };
    }

    @Override
    public long count(long expected) {
        try (MillraceClient client = MillraceClient.connect(address)) {
            Reader reader = client.reader(TransactionLoad.TOPIC);
            long found = 0;
            for (int more = 1; more > 0; found += more) {
                more = reader.poll(Duration.ofSeconds(found < expected ? 30 : 1))
                        .size();
            }
            return found;
        }
    }
}
