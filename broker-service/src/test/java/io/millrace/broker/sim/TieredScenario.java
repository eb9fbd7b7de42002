package io.millrace.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.millrace.api.MillraceException;
import io.millrace.broker.log.LogReader;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.TopicChange;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.PartitionDescription;
import io.millrace.v1.Tiering;
import io.millrace.v1.TopicSpec;
import java.util.ArrayList;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** The words in which scripted tests of tiering are written. About a dozen records fill a segment. */
abstract class TieredScenario extends ClusterScenario {
    /** Longer than a leader waits before it looks for what others have left in the store. */
    static final long SETTLE_MS = 320_000;

    final List<String> written = new ArrayList<>();
    SimulatedStore store;

    static TopicSpec.Builder tiered() {
        TopicSpec.Builder spec = threeReplicas();
        spec.getSegmentBuilder().setBytes(1_024);
        spec.getTieringBuilder().setEnabled(true).getLocalRetentionBuilder().setBytes(1);
        return spec;
    }

    static TopicSpec.Builder tiering(boolean on) {
        return TopicSpec.newBuilder().setTiering(Tiering.newBuilder().setEnabled(on));
    }

    @Override
    void start(long seed, TopicSpec.Builder spec) {
        super.start(seed, spec);
        store = cluster.store;
    }

    void writeMore(int count) {
        for (int i = 0; i < count; i++) {
            written.add("epoch" + partition.record().getLeaderEpoch() + "-" + written.size());
            write(written.getLast());
        }
    }

    /** Writes, and waits until no replica that is up holds more than its last two segments. */
    void writeAndTier(int count) {
        writeMore(count);
        untilTiered();
    }

    void untilTiered() {
        until(
                "small volumes",
                () -> cluster.brokers.stream()
                        .flatMap(broker -> broker.replica(partition).stream())
                        .allMatch(replica -> replica.log().endOffset() == partition.committedEnd()
                                && replica.log().segmentCount() <= 2
                                && replica.log().startOffset() > 0));
        world.advance(3_000);
        Convergence.awaitTiered(cluster);
    }

    LogReader logOn(BrokerHost broker) {
        return replicaOn(broker).log();
    }

    TopicChange alter(TopicSpec.Builder spec) {
        TopicChange change = cluster.await(cluster.request(
                        request -> request.getAlterTopicBuilder().setName("t").setSpec(spec)))
                .getTopicChange();
        cluster.awaitMetadata();
        return change;
    }

    void leadWith(BrokerHost broker) {
        converge();
        elect(election -> election.setBrokerId(broker.id));
        until("a new leader", () -> leader() == broker && broker.leads(partition));
        converge();
    }

    void restart(BrokerHost broker) {
        broker.stop(broker::startIfDown);
        RunningBroker before = broker.running();
        until("a restart", () -> broker.isUp() && broker.running() != before);
        converge();
    }

    PartitionDescription describe() {
        return cluster.await(leader().running().core.descriptions().describe("t"))
                .getPartitions(0);
    }

    List<String> readAt(BrokerHost broker, long offset) {
        return readAt(broker, 0, offset);
    }

    static MillraceException refusal(ErrorReason reason, ThrowingCallable call) {
        MillraceException refusal = catchThrowableOfType(MillraceException.class, call);
        assertThat(refusal).as("a refusal with %s", reason).isNotNull();
        assertThat(refusal.reason()).as(refusal.getMessage()).isEqualTo(reason);
        return refusal;
    }

    /** Deletes the topic, and lets its day in the trash pass. */
    void purge() {
        cluster.await(cluster.request(change -> change.getDeleteTopicBuilder().setName("t")));
        world.time.jumpWallClock(TopicImage.TRASH_MS + 10_000);
        until("the topic forgotten", () -> !cluster.image().topics().containsKey(partition.topicId));
    }

    void stop(BrokerHost broker) {
        broker.stop(() -> {});
        until("a stop", () -> !broker.isUp());
    }
}
