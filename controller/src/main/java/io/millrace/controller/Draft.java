package io.millrace.controller;

import io.millrace.base.Invariant;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.NextImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.internal.v1.BrokerForgottenRecord;
import io.millrace.internal.v1.BrokerRecord;
import io.millrace.internal.v1.ChangeResponse;
import io.millrace.internal.v1.ClusterRecord;
import io.millrace.internal.v1.MetadataRecord;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.TopicRecord;
import io.millrace.internal.v1.TopicState;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A decision in the making: its records, and the image with them applied. Every change of a partition passes here. */
final class Draft {
    private final List<MetadataRecord> records = new ArrayList<>();
    private final List<String> news = new ArrayList<>();
    // A failure edits thousands of partitions, so the image is built anew only for whoever asks for all of it.
    private ClusterImage built;
    private NextImage next;
    private boolean isBehind;
    private Tally tally = Tally.NONE;

    Draft(ClusterImage image) {
        built = image;
        next = new NextImage(image);
    }

    static Decision decide(ClusterImage image, Consumer<Draft> changes) {
        Draft draft = new Draft(image);
        changes.accept(draft);
        return new Decision(draft.records, ChangeResponse.getDefaultInstance(), draft.tally, draft.news);
    }

    ClusterImage image() {
        if (isBehind) {
            built = next.build(built.version());
            next = new NextImage(built);
            isBehind = false;
        }
        return built;
    }

    /** For questions about brokers' records alone. Its partitions and loads may lack the latest edits. */
    ClusterImage brokerStates() {
        return built;
    }

    @Nullable
    TopicImage findTopic(String id) {
        return next.find(id);
    }

    List<MetadataRecord> records() {
        return records;
    }

    /** What a broker will hold once the moves under way are done. */
    int replicasOn(int broker) {
        return next.loadOn(broker).plannedReplicas();
    }

    /** What a broker will lead once the hand-overs under way are done. */
    int leadersOn(int broker) {
        return next.loadOn(broker).plannedLeaders();
    }

    /** Adds a line for the log. */
    void report(String line) {
        news.add(line);
    }

    void put(ClusterRecord cluster) {
        add(MetadataRecord.newBuilder().setCluster(cluster));
    }

    void put(BrokerRecord broker) {
        add(MetadataRecord.newBuilder().setBroker(broker));
    }

    void put(BrokerForgottenRecord broker) {
        add(MetadataRecord.newBuilder().setBrokerForgotten(broker));
    }

    /** Puts a topic's record, and brings its partitions in line with it. */
    void put(TopicRecord record) {
        TopicImage before = findTopic(record.getId());
        add(MetadataRecord.newBuilder().setTopic(record));
        if (before != null) {
            boolean newState =
                    before.state() != record.getState() || before.record().getEvacuating() != record.getEvacuating();

            int minimum = before.spec().getMinInSyncReplicas();
            before.partitions()
                    .forEach(partition -> edit(partition, draft -> {
                        draft.minimumWas(minimum);
                        // Replicas close in the trash, and forget their sessions and what they had proposed.
                        if (newState) {
                            draft.raiseEpoch();
                        }
                    }));
        }
    }

    /** Edits each partition with a replica on one of the brokers, in the trash too. */
    void editHeldBy(Collection<Integer> brokers, Consumer<PartitionDraft> change) {
        Set<Integer> holders = Set.copyOf(brokers);
        for (TopicImage topic : image().topics().values()) {
            if (topic.state() != TopicState.TOPIC_STATE_PURGED) {
                for (PartitionRecord partition : topic.partitions()) {
                    if (!Collections.disjoint(holders, partition.getReplicasList())) {
                        edit(partition, change);
                    }
                }
            }
        }
    }

    /** Changes the partition that {@code which} is a record of, and then does whatever follows from its new state. */
    void edit(PartitionRecord which, Consumer<PartitionDraft> change) {
        TopicImage topic = Invariant.present(findTopic(which.getTopicId()), "topic");
        PartitionRecord before = topic.partitions().get(which.getPartition());
        PartitionDraft partition = new PartitionDraft(topic, before);
        change.accept(partition);
        Election.settle(this, partition);
        Moves.finish(this, partition);
        PartitionRecord after = partition.build();
        if (after.getVersion() == before.getVersion()) {
            return;
        }
        add(MetadataRecord.newBuilder().setPartition(after));
        tally = tally.plus(Tally.of(before, after, partition.wasElectedUncleanly()));
        if (partition.wasElectedUncleanly()) {
            report("Broker " + after.getLeader() + " leads " + partition.name()
                    + ", and may lack acknowledged records");
        }
    }

    private void add(MetadataRecord.Builder builder) {
        MetadataRecord record = builder.build();
        records.add(record);
        next.apply(record);
        isBehind = true;
        if (!record.hasPartition()) {
            var _ = image();
        }
    }
}
