import java.time.Duration;
import java.util.Properties;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.processor.StateRestoreListener;

/**
 * Counts orders by region and minute, exactly once. Nothing in it knows of Millrace.
 *
 * <p>It reads "customers" (customer to region) and "purchases" (order to customer), and writes "orders-by-region".
 * Arguments of the form NAME=VALUE override its settings.
 */
public final class OrdersByRegion {
    public static void main(String[] arguments) {
        Properties settings = new Properties();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "region-counter");
        settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, "127.0.0.1:9092");
        settings.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
        settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        for (String argument : arguments) {
            String[] parts = argument.split("=", 2);
            if (parts.length < 2) {
                System.err.println(argument + " is not NAME=VALUE, such as bootstrap.servers=127.0.0.1:9092");
                System.exit(2);
            }
            settings.put(parts[0], parts[1]);
        }

        KafkaStreams streams = new KafkaStreams(topology(), settings);
        streams.setGlobalStateRestoreListener(new RestoreReport());
        Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
        streams.start();
    }

    private static Topology topology() {
        StreamsBuilder builder = new StreamsBuilder();
        KTable<String, String> regions = builder.table("customers", Materialized.as("regions"));
        builder.<String, String>stream("purchases")
                .selectKey((order, customer) -> customer)
                .repartition(Repartitioned.as("by-customer"))
                .join(regions, (customer, region) -> region)
                .groupBy((customer, region) -> region, Grouped.as("by-region"))
                .windowedBy(TimeWindows.ofSizeAndGrace(Duration.ofMinutes(1), Duration.ofHours(1)))
                .count(Materialized.as("counts"))
                .toStream()
                .map((key, count) -> KeyValue.pair(key.key() + " " + key.window().startTime(), count.toString()))
                .to("orders-by-region");
        return builder.build();
    }

    /** Shows the state coming back from its changelogs. */
    private static final class RestoreReport implements StateRestoreListener {
        @Override
        public void onRestoreStart(TopicPartition changelog, String store, long from, long to) {}

        @Override
        public void onBatchRestored(TopicPartition changelog, String store, long offset, long records) {}

        @Override
        public void onRestoreEnd(TopicPartition changelog, String store, long records) {
            System.out.println("restored " + records + " records from " + changelog);
        }
    }
}
