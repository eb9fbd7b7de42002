package io.millrace.controller;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.controller.image.ClusterImage;
import io.millrace.internal.v1.SessionRequest;
import io.millrace.internal.v1.SessionResponse;
import io.millrace.v1.RecoverClusterResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Which copies a controller with an empty store fetches. Broker N holds a later version than broker N - 1. */
class WitnessesTest {
    private static final int BROKERS = 5;

    private final List<ClusterImage> copies = new ArrayList<>();
    private final ScriptedCluster emptied = new ScriptedCluster(0);

    @BeforeEach
    void makeHistory() {
        ScriptedCluster lost = new ScriptedCluster(1);
        for (int id = 0; id < BROKERS; id++) {
            lost.apply("t" + id, _ -> {});
            copies.add(lost.image);
        }
    }

    @Test
    void copiesComeOneAtATimeAndOnlyThoseThatAreNeeded() {
        IntStream.range(0, BROKERS).forEach(this::connect);
        emptied.run(2_000);
        assertThat(asked()).containsExactly(0);

        answer(0);
        assertThat(asked()).containsExactly(0, 4);
        assertThatThrownBy(this::dryRun).hasMessageContaining("yet to send it (1, 2, 3, 4)");

        answer(4);
        emptied.run(2 * Witnesses.PATIENCE_MS);
        assertThat(asked()).containsExactly(0, 4);
        assertThat(dryRun().getTopics()).isEqualTo(5);
        assertThat(dryRun().getBrokersList()).containsExactly(0, 1, 2, 3, 4);
    }

    @Test
    void aCopyGoesWithItsBrokerAndTheNextNewestIsFetched() {
        List.of(4, 0, 2).forEach(this::connect);
        answer(4);

        emptied.broker(4).breakStream();
        assertThatThrownBy(this::dryRun).hasMessageContaining("yet to send it (0, 2, 4)");
        emptied.run(500);
        answer(2);
        assertThatThrownBy(this::dryRun).hasMessageContaining("yet to send it (4)");
        emptied.run(Witnesses.PATIENCE_MS);

        assertThat(asked()).containsExactly(2, 4);
        assertThat(dryRun().getTopics()).isEqualTo(3);
    }

    @Test
    void aBrokerThatSendsNothingHoldsUpTheRecoveryButNotTheOtherCopies() {
        List.of(4, 0).forEach(this::connect);
        emptied.run(Witnesses.PATIENCE_MS);
        assertThat(asked()).containsExactly(0, 4);
        answer(0);
        assertThatThrownBy(this::dryRun).hasMessageContaining("yet to send it (4)");

        answer(4);
        assertThat(dryRun().getTopics()).isEqualTo(5);
    }

    @Test
    void oneThatTheOlderCopyLacksCanBeLeftOutOnceItIsOverdueAndIsThenEstranged() {
        List.of(0, 4).forEach(this::connect);
        answer(0);
        assertThatThrownBy(() -> recoverWithout(4)).hasMessageContaining("yet to send it (4)");

        emptied.run(Witnesses.PATIENCE_MS);
        assertThat(recoverWithout(4).getWarningsList()).anyMatch(warning -> warning.contains("left out (4)"));
        assertThat(emptied.image.estrangedAt(4, copies.get(4).version())).isPresent();
    }

    @Test
    void reconnectingGivesNoNewPatienceAndIsNoGapToRecoverIn() {
        List.of(4, 0).forEach(this::connect);
        for (long passedMs = 0; passedMs <= Witnesses.PATIENCE_MS; passedMs += 3_000) {
            emptied.run(3_000);
            connect(4);
        }
        assertThat(asked()).containsExactly(0);
        answer(0);
        assertThat(asked()).as("again, on its new stream").containsExactly(0, 4);

        emptied.broker(4).breakStream();
        assertThatThrownBy(this::dryRun).hasMessageContaining("yet to send it (4)");
        connect(4);
        assertThat(recoverWithout(4).getBrokersList()).containsExactly(0);
    }

    @Test
    void oneThatHasLongBeenGoneCountsAsNotRunning() {
        List.of(0, 4).forEach(this::connect);
        answer(0);
        emptied.broker(4).breakStream();
        emptied.run(Witnesses.PATIENCE_MS);

        assertThat(dryRun().getBrokersList()).containsExactly(0);
    }

    @Test
    void aBrokerWhoseHeartbeatsWaitBehindItsCopyStillHearsFromTheController() {
        connect(4);
        emptied.broker(4).silent = true;
        List<SessionResponse> heard = emptied.broker(4).link.received;
        for (long passedMs = 0; passedMs < 2 * Witnesses.PATIENCE_MS; passedMs += 2_000) {
            heard.clear();
            emptied.run(2_000);
            assertThat(heard)
                    .isNotEmpty()
                    .noneMatch(message -> message.getHalt().getSendMetadata());
        }

        emptied.run(Witnesses.MAX_SENDING_MS);
        heard.clear();
        emptied.run(2_000);
        assertThat(heard).isEmpty();
    }

    private void connect(int id) {
        var broker = emptied.process(id, "volume-" + id);
        ClusterImage copy = copies.get(id);
        broker.registration
                .setClusterId(copy.clusterId())
                .setMetadataTerm(copy.term())
                .setMetadataVersion(copy.version());
        broker.connect();
    }

    private void answer(int id) {
        emptied.broker(id)
                .send(SessionRequest.newBuilder()
                        .setKnownMetadata(copies.get(id).toSnapshot()));
    }

    /** A broker's id for each time that it was asked. */
    private List<Integer> asked() {
        return IntStream.range(0, BROKERS)
                .filter(id -> emptied.broker(id) != null)
                .boxed()
                .flatMap(id -> emptied.broker(id).link.received.stream()
                        .filter(message -> message.getHalt().getSendMetadata())
                        .map(_ -> id))
                .toList();
    }

    private RecoverClusterResponse recoverWithout(int id) {
        return emptied.change(request -> request.getRecoverClusterBuilder().addWithoutBrokers(id))
                .getRecovery();
    }

    private RecoverClusterResponse dryRun() {
        return emptied.change(request -> request.getRecoverClusterBuilder().setDryRun(true))
                .getRecovery();
    }
}
