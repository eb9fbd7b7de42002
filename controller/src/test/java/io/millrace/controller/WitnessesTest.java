package io.millrace.controller;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.controller.image.ClusterImage;
import io.millrace.internal.v1.SessionRequest;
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
        assertThatThrownBy(this::dryRun).hasMessageContaining("still sending its copy");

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
        assertThatThrownBy(this::dryRun).hasMessageContaining("still sending its copy");
        emptied.run(500);
        answer(2);

        assertThat(asked()).containsExactly(2, 4);
        assertThat(dryRun().getTopics()).isEqualTo(3);
    }

    @Test
    void aBrokerThatSendsNothingHoldsUpNobodyForLong() {
        List.of(4, 0).forEach(this::connect);
        emptied.run(Witnesses.PATIENCE_MS);
        assertThat(asked()).containsExactly(0, 4);
        answer(0);
        assertThat(dryRun().getBrokersList()).containsExactly(0);

        answer(4);
        assertThat(dryRun().getTopics()).isEqualTo(5);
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

    private RecoverClusterResponse dryRun() {
        return emptied.change(request -> request.getRecoverClusterBuilder().setDryRun(true))
                .getRecovery();
    }
}
