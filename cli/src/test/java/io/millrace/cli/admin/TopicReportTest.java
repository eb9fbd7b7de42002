package io.millrace.cli.admin;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.v1.DescribeTopicResponse;
import io.millrace.v1.Error;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.PartitionDescription;
import io.millrace.v1.PartitionTiering;
import java.util.List;
import org.junit.jupiter.api.Test;

class TopicReportTest {
    private final TopicReport report = new TopicReport(DescribeTopicResponse.newBuilder()
            .addPartitions(partition(0, 9 << 20).setLogStartOffset(100).setHighWatermark(9_100))
            .addPartitions(partition(1, 1 << 20).setHighWatermark(1_000))
            .addPartitions(partition(2, 0)
                    .setLeader(-1)
                    .clearIsr()
                    .setError(Error.newBuilder()
                            .setReason(ErrorReason.ERROR_REASON_STORAGE_FAILED)
                            .setMessage("the disk\033 failed")))
            .build());

    @Test
    void aHotPartitionAndAFailedOneStandOut() {
        assertThat(report.text()).endsWith("""
                PARTITION   LEADER   REPLICAS   ISR    START   END    RECORDS   SIZE      SHARE
                0           1        1,2        1      100     9100   9000      9.0 MiB    90.0% ####################
                1           1        1,2        1      0       1000   1000      1.0 MiB    10.0% ##
                2 !         none     1,2        none   0       0      0         0 B         0.0%

                ! partition 2: STORAGE_FAILED: the disk\\u001b failed
                """);
    }

    @Test
    void aMoveAndEligibleReplicasAreShown() {
        TopicReport moving = new TopicReport(DescribeTopicResponse.newBuilder()
                .addPartitions(partition(0, 0).addReplicas(3).addEligible(2).addAllTargetReplicas(List.of(1, 3)))
                .build());

        assertThat(moving.text()).contains("1,2,3 (to 1,3)   1 (eligible 2)");
        assertThat(moving.json().compact()).contains("\"eligible\":[2],\"targetReplicas\":[1,3]");
    }

    @Test
    void aTieredTopicShowsBothTiersAndWhatIsNotKnown() {
        var failing = Error.newBuilder()
                .setReason(ErrorReason.ERROR_REASON_STORE_UNAVAILABLE)
                .setMessage("it is down");
        TopicReport tiered = new TopicReport(DescribeTopicResponse.newBuilder()
                .addPartitions(partition(0, 1_024)
                        .setTiering(PartitionTiering.newBuilder()
                                .setUploadedOffset(9)
                                .setRemoteBytes(4_096)))
                .addPartitions(
                        partition(1, 0).setTiering(PartitionTiering.newBuilder().setError(failing)))
                .build());

        assertThat(tiered.text())
                .contains("1.0 KiB local, at least 4.0 KiB remote", "! partition 1: STORE_UNAVAILABLE: it is down")
                .containsPattern("\n1 ! +0 +\\? +0 B +\\? +0 B");
        assertThat(tiered.json().compact()).contains("\"remoteBytes\":4096", "\"uploadedOffset\":null");
    }

    @Test
    void jsonHasNoLeaderAsNull() {
        assertThat(report.json().render()).contains("\"leader\": null", "\"reason\": \"STORAGE_FAILED\"");
    }

    private static PartitionDescription.Builder partition(int partition, long bytes) {
        return PartitionDescription.newBuilder()
                .setPartition(partition)
                .setLeader(1)
                .addAllReplicas(List.of(1, 2))
                .addIsr(1)
                .setSizeBytes(bytes);
    }
}
