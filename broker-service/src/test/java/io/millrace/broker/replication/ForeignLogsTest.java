package io.millrace.broker.replication;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.controller.image.ClusterImage;
import io.millrace.internal.v1.MetadataRecord;
import io.millrace.internal.v1.PartitionRecord;
import io.millrace.internal.v1.TermRecord;
import io.millrace.internal.v1.TopicRecord;
import io.millrace.internal.v1.TopicState;
import java.util.List;
import org.junit.jupiter.api.Test;

class ForeignLogsTest {
    private static final int SELF = 1;
    private static final String TOPIC = "id";
    private static final ClusterImage SEEN = image(0, onBoth().addIsr(0).addIsr(SELF));

    private static PartitionRecord.Builder onBoth() {
        return PartitionRecord.newBuilder().setTopicId(TOPIC).addReplicas(0).addReplicas(SELF);
    }

    private static PartitionRecord.Builder recovered() {
        return onBoth().setVersion(ClusterImage.RECOVERY_LEAP);
    }

    private static ClusterImage image(int epochOffset, PartitionRecord.Builder partition) {
        return ClusterImage.EMPTY.apply(
                1 + epochOffset,
                List.of(
                        MetadataRecord.newBuilder()
                                .setTerm(TermRecord.newBuilder().setEpochOffset(epochOffset))
                                .build(),
                        MetadataRecord.newBuilder()
                                .setTopic(TopicRecord.newBuilder()
                                        .setId(TOPIC)
                                        .setName("t")
                                        .setState(TopicState.TOPIC_STATE_LIVE))
                                .build(),
                        MetadataRecord.newBuilder().setPartition(partition).build()));
    }

    private static void assertForeign(PartitionRecord.Builder partition, boolean expected) {
        ClusterImage next = image(10_000, partition);
        ForeignLogs logs = new ForeignLogs(SELF, SEEN, next);

        assertThat(logs.contains(next.topic(TOPIC), 0)).isEqualTo(expected);
        assertThat(logs.callForRestart()).isEqualTo(expected);
    }

    @Test
    void aReplicaThatTheRecoveryKeptIsTheBrokersOwn() {
        assertForeign(recovered().addLastComplete(0).addLastComplete(SELF), false);
    }

    @Test
    void oneThatIsToBeCopiedAnewIsForeign() {
        assertForeign(recovered().addIsr(0).addEmptied(SELF), true);
    }

    @Test
    void butNotWhileThereIsNothingToCopyFrom() {
        assertForeign(recovered().addEmptied(0).addEmptied(SELF), false);
    }

    @Test
    void oneOfAPartitionThatWasAddedAfterTheRecoveryIsForeign() {
        assertForeign(onBoth().addIsr(0).addIsr(SELF), true);
    }

    @Test
    void withoutARecoveryANewCopyGoesOn() {
        ForeignLogs logs =
                new ForeignLogs(SELF, SEEN, image(0, onBoth().addIsr(0).addEmptied(SELF)));

        assertThat(logs.followsRecovery()).isFalse();
        assertThat(logs.callForRestart()).isFalse();
        assertThat(logs.isReplaced(onBoth().build())).isFalse();
    }
}
