package io.millrace.bench.load;

import static io.millrace.bench.load.KeyedLoad.TOPIC;

import io.millrace.client.ConsumerRecord;
import io.millrace.client.MillraceClient;
import io.millrace.client.Producer;
import io.millrace.client.ProducerOptions;
import io.millrace.client.ProducerRecord;
import io.millrace.client.Reader;
import io.millrace.client.ReaderOptions;
import io.millrace.v1.Cleanup;
import io.millrace.v1.Compaction;
import io.millrace.v1.SegmentLimits;
import io.millrace.v1.TopicSpec;
import java.time.Duration;

/** The steps of the benchmark of compaction, done with Millrace's Java client. */
record MillraceKeyedClient(String address) implements KeyedLoad.Client {
    @Override
    public void create() {
        try (var client = MillraceClient.connect(address)) {
            client.admin()
                    .createTopic(
                            TOPIC,
                            TopicSpec.newBuilder()
                                    .setSegment(SegmentLimits.newBuilder().setBytes(KeyedLoad.SEGMENT_BYTES))
                                    .build());
        }
    }

    @Override
    public void write(KeyedLoad load, int from, int to) throws InterruptedException {
        var options = ProducerOptions.builder();
        options.batchBytes(LoadClient.TUNED_BATCH_BYTES).linger(Duration.ofMillis(LoadClient.TUNED_LINGER_MS));
        var acknowledgements = new Acknowledgements(to - from);
        try (var client = MillraceClient.connect(address);
                Producer producer = client.producer(options.build())) {
            for (int offset = from; offset < to; offset++) {
                var _ = producer.send(ProducerRecord.of(TOPIC, load.key(offset), load.value(offset)))
                        .whenComplete((_, failure) -> acknowledgements.add(failure));
            }
            producer.flush();
            acknowledgements.await();
        }
    }

    @Override
    public void shortenSegments() {
        alter(TopicSpec.newBuilder().setSegment(SegmentLimits.newBuilder().setTimeMs(KeyedLoad.SHORT_MS)));
    }

    @Override
    public void switchToCompaction() {
        alter(TopicSpec.newBuilder()
                .addCleanup(Cleanup.CLEANUP_COMPACT)
                .setCompaction(Compaction.newBuilder().setMaxLagMs(KeyedLoad.SHORT_MS)));
    }

    @Override
    public void read(KeyedLoad load) {
        try (var client = MillraceClient.connect(address);
                Reader reader = client.reader(TOPIC, ReaderOptions.builder().build())) {
            for (boolean done = false; !done; ) {
                for (ConsumerRecord record : reader.poll(Duration.ofSeconds(1))) {
                    done = load.verify(record.offset(), record.key(), record.value());
                }
            }
        }
    }

    private void alter(TopicSpec.Builder changes) {
        try (var client = MillraceClient.connect(address)) {
            client.admin().alterTopic(TOPIC, changes.build());
        }
    }
}
