package io.millrace.broker.sim;

import static io.millrace.v1.ErrorReason.ERROR_REASON_CANNOT_RESTORE;
import static io.millrace.v1.ErrorReason.ERROR_REASON_LOG_DAMAGED;
import static io.millrace.v1.ErrorReason.ERROR_REASON_TOPIC_EXISTS;
import static io.millrace.v1.ErrorReason.ERROR_REASON_TOPIC_NOT_FOUND;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.controller.Controller;
import io.millrace.controller.image.TopicImage;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.ListStoredTopicsRequest;
import io.millrace.v1.RestoreTopicRequest;
import io.millrace.v1.RestoreTopicResponse;
import io.millrace.v1.RestoredPartition;
import io.millrace.v1.Retention;
import io.millrace.v1.StoredTopic;
import io.millrace.v1.TopicSpec;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** Several clusters on one store. */
class RestoreTest extends ParticipantScenario {
    @TwoTimings
    void aNewClusterRestoresWhatWasUploadedAndGoesOnInLaterEpochs(long seed) {
        start(seed, tiered());
        writeAndTier(40);
        leadWith(b);
        writeAndTier(40);
        partition.deletionRequested(7);
        cluster.await(replicaOn(b).deleteBefore(7));
        world.advance(3_000);
        int lastEpoch = partition.record().getLeaderEpoch();
        int uploaded = destroy();

        startAnother();
        RestoreTopicResponse restored = restore(request -> {});

        assertThat(restored.getPartitionsList())
                .map(each -> List.of(each.getLogStartOffset(), each.getEndOffset(), each.getMissingOffsets()))
                .containsExactly(List.of(7L, (long) uploaded, 0L));
        assertThat(partition.record().getLeaderEpoch()).isGreaterThan(lastEpoch);
        assertThat(partition.spec().getSegment().getBytes()).isEqualTo(1_024);
        writeAndTier(40);
        leadWith(b);
        assertThat(read(c)).isEqualTo(written.subList(7, written.size()));

        destroy();
        startAnother();
        String secondId = restored.getTopic().getId();
        refusal(ERROR_REASON_CANNOT_RESTORE, () -> restore(request -> {}));
        restore(request -> request.setTopicId(secondId));
        writeMore(1);
        assertThat(read(a)).isEqualTo(written.subList(7, written.size()));
    }

    @TwoTimings
    void aRestoredTopicNeitherShowsNorWaitsForTransactionsWhoseMarkersWereNotUploaded(long seed) {
        start(seed, tiered());
        writeMore(3);
        Writer aborting = new Writer(1, false).write("aborted");
        Writer committing = new Writer(2, true).write("committed");
        written.add("committed");
        while (logOn(a).segmentCount() < 3) {
            writeMore(1);
        }
        aborting.abort();
        committing.commit();
        world.advance(5_000);
        Convergence.awaitTiered(cluster);
        long uploaded = describe().getTiering().getUploadedOffset();
        assertThat(uploaded).isBetween(6L, partition.committedEnd() - 2);
        List<String> expected = new ArrayList<>(written.subList(0, (int) uploaded - 1));
        cluster.brokers.forEach(BrokerHost::kill);

        startAnother();
        restore(request -> {});

        new Writer(1, false).write("next").commit();
        expected.add("next");
        assertThat(readCommitted(a)).isEqualTo(expected);
    }

    @TwoTimings
    void aRestoredTopicNeitherChangesNorFollowsASourceThatIsStillAlive(long seed) {
        start(seed, tiered());
        writeAndTier(50);
        Side source = side();
        written.subList((int) describe().getTiering().getUploadedOffset(), 50).clear();
        startAnother();
        restore(request -> {});
        writeAndTier(50);
        Side restored = side();

        // The source writes other records at the same offsets, in the same epochs.
        turnTo(source);
        leadWith(b);
        for (int i = 0; i < 60; i++) {
            written.add("source" + i);
            write(written.getLast());
        }
        untilTiered();
        source = side();
        turnTo(restored);
        leadWith(b);
        assertThat(read(a)).isEqualTo(written);

        Set<String> sourceKeys = keysOf(source);
        alter(TopicSpec.newBuilder().setRetention(Retention.newBuilder().setTimeMs(1)));
        world.advance(10_000);
        purge();
        assertThat(store.objects.keySet()).containsAll(sourceKeys).allMatch(key -> !key.contains(partition.topicId));
    }

    @Test
    void recordsThatTheSourceDeletesLaterAreReportedAsLost() {
        start(1, tiered());
        writeAndTier(50);
        Side source = side();
        written.subList((int) describe().getTiering().getUploadedOffset(), 50).clear();
        startAnother();
        restore(request -> request.getSpecBuilder().getRetentionBuilder().setTimeMs(-1));
        world.advance(3_000);
        Side restored = side();

        turnTo(source);
        purge();
        turnTo(restored);
        writeMore(1);
        leadWith(b);

        refusal(ERROR_REASON_LOG_DAMAGED, () -> readAt(a, 0));
        writeAndTier(40);
        assertThat(readAt(a, 60).getFirst()).isEqualTo(written.get(60));
    }

    @TwoTimings
    void aTopicThatTakesOverExpiresAndPurgesTheSourcesObjects(long seed) {
        start(seed, tiered());
        writeAndTier(60);
        destroy();
        startAnother();
        world.time.jumpWallClock(8 * TopicImage.TRASH_MS);
        assertThat(refusal(ERROR_REASON_CANNOT_RESTORE, () -> restore(request -> request.setTakeOver(true))))
                .hasMessageContaining("beyond its retention");
        String sourceId = restore(request -> request.setTakeOver(true)
                        .getSpecBuilder()
                        .getRetentionBuilder()
                        .setTimeMs(-1))
                .getSource()
                .getTopicId();
        writeMore(1);
        assertThat(read(a)).isEqualTo(written);
        refusal(
                ERROR_REASON_CANNOT_RESTORE,
                () -> restore(request -> request.setTopicId(sourceId).setNewName("u")));

        int objects = store.keysEndingIn(".log").size();
        partition.deletionRequested(30);
        cluster.await(replicaOn(leader()).deleteBefore(30));
        until("deletions", () -> store.keysEndingIn(".log").size() == objects - 2);
        purge();
        assertThat(store.objects).isEmpty();
    }

    @TwoTimings
    void twoInstallationsShareABucketAndATopicsName(long seed) {
        start(seed, tiered());
        writeAndTier(50);
        Side first = side();
        startAnother();
        adopt(cluster.createTopic("t", tiered().build()).getFirst());
        written.clear();
        writeAndTier(70);
        Set<String> keys = keysOf(first);

        purge();

        assertThat(store.objects.keySet()).containsAll(keys).isEqualTo(keysOf(first));
        turnTo(first);
        assertThat(read(a)).hasSize(50).isEqualTo(written);
    }

    @TwoTimings
    void aRestoredPartitionTakesNoWriteWhileTheStoreShowsTooLittle(long seed) {
        start(seed, tiered());
        writeAndTier(60);
        destroy();
        startAnother();
        String last = store.keysEndingIn(".manifest").getLast();
        cluster.history.onCommit(image -> store.hides = key -> key.equals(last) && image.findLive("t") != null);
        restore(request -> {});
        world.advance(20_000);

        assertNotWritten(append(leader(), "early"), ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE);
        assertThat(describe().getTiering().getError().getMessage()).contains("as when the topic was restored");

        store.hides = _ -> false;
        writeMore(1);
        assertThat(read(a)).isEqualTo(written);
    }

    @Test
    void theOffsetsOfALostLastUploadAreReportedAndNotGivenAgain() {
        start(1, tiered());
        writeAndTier(60);
        int uploaded = destroy();
        store.objects.remove(store.keysEndingIn(".log").getLast());
        startAnother();

        RestoredPartition restored = restore(request -> {}).getPartitions(0);
        writeMore(1);

        assertThat(restored.getMissingOffsets()).isEqualTo(13);
        assertThat(readAt(a, uploaded)).containsExactly(written.getLast());
        refusal(ERROR_REASON_LOG_DAMAGED, () -> readAt(a, uploaded - 1));
    }

    @Test
    void aRestoreThatCannotWorkSaysWhy() {
        start(1, tiered());
        writeAndTier(40);

        refusal(ERROR_REASON_TOPIC_EXISTS, () -> restore(request -> {}));
        refusal(ERROR_REASON_TOPIC_NOT_FOUND, () -> restore(request -> request.setName("absent")));
        assertThat(refusal(ERROR_REASON_CANNOT_RESTORE, () -> restore(request -> request.setNewName("copy"))))
                .hasMessageContaining("read that topic instead");
        cluster.await(cluster.request(change -> change.getDeleteTopicBuilder().setName("t")));
        assertThat(refusal(ERROR_REASON_CANNOT_RESTORE, () -> restore(request -> {})))
                .hasMessageContaining("undelete");
    }

    @Test
    void aLongListOfStoredTopicsComesInPages() {
        start(1, tiered());
        writeAndTier(40);
        String descriptor = store.keysEndingIn(".topic").getFirst();
        for (int i = 0; i < 150; i++) {
            store.objects.put(descriptor.replace("topics/t/", "topics/copy" + i + "/"), store.objects.get(descriptor));
        }

        List<StoredTopic> topics = new ArrayList<>();
        ListStoredTopicsRequest.Builder request = ListStoredTopicsRequest.newBuilder();
        do {
            var page = cluster.await(a.running().core.administration().listStored(request.build()));
            topics.addAll(page.getTopicsList());
            request.setPageToken(page.getNextPageToken());
        } while (!request.getPageToken().isEmpty());

        assertThat(topics).map(StoredTopic::getName).hasSize(151).doesNotHaveDuplicates();
        assertThat(topics)
                .filteredOn(StoredTopic::hasSpec)
                .map(StoredTopic::getName)
                .containsExactly("t");
    }

    private record Side(SimulatedCluster cluster, PartitionHistory partition, List<String> written) {}

    private Side side() {
        return new Side(cluster, partition, List.copyOf(written));
    }

    private void turnTo(Side side) {
        cluster = side.cluster();
        network = cluster.network;
        adopt(side.partition());
        written.clear();
        written.addAll(side.written());
    }

    private void adopt(PartitionHistory other) {
        partition = other;
        a = leader();
        b = cluster.broker((a.id + 1) % 3);
        c = cluster.broker((a.id + 2) % 3);
        cluster.awaitMetadata();
    }

    private Set<String> keysOf(Side side) {
        return store.objects.keySet().stream()
                .filter(key -> key.contains(side.partition().topicId))
                .collect(Collectors.toSet());
    }

    /** Ends the cluster for good, and returns how many records it had uploaded. */
    private int destroy() {
        world.advance(2_000);
        int uploaded = (int) describe().getTiering().getUploadedOffset();
        written.subList(uploaded, written.size()).clear();
        cluster.brokers.forEach(BrokerHost::wipe);
        cluster.storeChecks.disable();
        return uploaded;
    }

    private void startAnother() {
        cluster = new SimulatedCluster(
                world, Collections.nCopies(3, RunningBroker.Options.DEFAULTS), Controller.Settings.DEFAULTS, store);
        network = cluster.network;
        cluster.storeChecks.disable();
        cluster.start();
    }

    private RestoreTopicResponse restore(Consumer<RestoreTopicRequest.Builder> details) {
        RestoreTopicRequest.Builder request = RestoreTopicRequest.newBuilder().setName("t");
        details.accept(request);
        ClusterHistory history = cluster.history;
        long deleted = partition.removedBelow();
        history.onCommit(_ -> history.partitions().forEach(restored -> restored.deletionRequested(deleted)));
        RestoreTopicResponse response =
                cluster.await(cluster.broker(0).running().core.administration().restore(request.build()));
        adopt(history.partitions().getLast());
        return response;
    }
}
