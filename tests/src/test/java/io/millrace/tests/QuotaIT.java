package io.millrace.tests;

import static io.millrace.tests.Refusal.assertRefused;
import static io.millrace.v1.ErrorReason.ERROR_REASON_QUOTA_EXCEEDED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import com.google.protobuf.ByteString;
import io.millrace.v1.AccessPolicySpec;
import io.millrace.v1.ApplyGroupRequest;
import io.millrace.v1.FetchResponse;
import io.millrace.v1.FetchStreamRequest;
import io.millrace.v1.ProduceRequest;
import io.millrace.v1.ProduceResponse;
import io.millrace.v1.ProduceStreamRequest;
import io.millrace.v1.Quota;
import io.millrace.v1.Record;
import java.util.concurrent.Future;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** What quotas do to calls on generated stubs. */
class QuotaIT extends AccessFixture {
    private static final Record LARGE =
            Record.newBuilder().setValue(ByteString.copyFrom(new byte[900_000])).build();

    @Test
    void aProducerAtItsQuotaWaitsWhileItsNeighbourDoesNot() throws Exception {
        allowAll(Quota.newBuilder().setProduceBytesPerSecond(100));
        Stubs slowed = as(account);
        slowed.produce(Stubs.to(name).addRecords(LARGE));
        ProduceRequest small = Stubs.to(name).addRecords(Records.record("late")).build();
        Future<ProduceResponse> unary = slowed.futures().produce(small);
        var stream = slowed.streams().produceStream();
        stream.write(ProduceStreamRequest.newBuilder().setRequest(small).build());

        Stubs neighbour = neighbour();
        for (int i = 0; i < 20; i++) {
            neighbour.produce(Stubs.to(name).addRecords(LARGE));
        }
        assertThat(slowed.fetch(Stubs.readOf(name, 0)).getRecordsList()).isNotEmpty();
        assertThat(admin.appended(name)).isEqualTo(21);

        allowAll(Quota.newBuilder());
        assertThat(unary.get().getPositionsCount()).isOne();
        assertThat(stream.read().hasResponse()).isTrue();
        assertThat(SecureServer.process().metric("millrace_quota_wait_seconds_total{flow=\"produce\"}"))
                .isGreaterThan(8_000);
    }

    @Test
    void aConsumerAtItsQuotaWaitsWhileItsNeighbourDoesNot() throws Exception {
        allowAll(Quota.newBuilder().setConsumeBytesPerSecond(100));
        admin.produce(Stubs.to(name).addRecords(LARGE));
        Stubs slowed = as(account);
        assertThat(slowed.fetch(Stubs.readOf(name, 0)).getRecordsList()).hasSize(1);
        Future<FetchResponse> unary =
                slowed.futures().fetch(Stubs.readOf(name, 0).build());
        try (StubMember member = StubMember.idle(slowed, StubMember.join(name, name))) {
            Eventually.holds(
                    () -> assertThat(member.assignment().getPartitionsList()).isNotEmpty());
            Stubs neighbour = neighbour();
            for (int i = 0; i < 20; i++) {
                assertThat(neighbour.fetch(Stubs.readOf(name, 0)).getRecordsList())
                        .hasSize(1);
            }
            assertThat(unary).isNotDone();
            assertThat(member.deliveries()).isEmpty();

            allowAll(Quota.newBuilder());
            assertThat(unary.get().getRecordsList()).hasSize(1);
            member.awaitRecords(1);
        }
    }

    @Test
    void connectionsStreamsPartitionsAndGroupsAreLimitedAndComeBack() throws Exception {
        allowAll(Quota.newBuilder().setConnections(1).setPartitions(4).setGroups(1));
        Stubs first = as(account);
        first.create(name + "b", Stubs.spec().setPartitions(3));
        assertExceeds("partitions", () -> first.create(name + "c", Stubs.spec()));
        assertExceeds("partitions", () -> first.alter(name, Stubs.spec().setPartitions(2)));
        first.groups().applyGroup(ApplyGroupRequest.newBuilder().setGroup(name).build());
        assertExceeds(
                "groups",
                () -> first.groups()
                        .applyGroup(ApplyGroupRequest.newBuilder()
                                .setGroup(name + "b")
                                .build()));

        Stubs second = as(account);
        assertExceeds("connections", () -> whoIs(second));
        first.close();
        Eventually.holds(() -> assertThatCode(() -> whoIs(second)).doesNotThrowAnyException());

        var open = second.streams()
                .fetchStream(FetchStreamRequest.newBuilder().setTopic(name).build());
        open.read();
        allowAll(Quota.newBuilder().setStreams(1));
        assertExceeds("streams", () -> whoIs(second));
        open.cancel("done", null);
        Eventually.holds(() -> assertThatCode(() -> whoIs(second)).doesNotThrowAnyException());
    }

    private static void assertExceeds(String quota, ThrowingCallable call) {
        assertThat(assertRefused(ERROR_REASON_QUOTA_EXCEEDED, call).metadata()).containsEntry("quota", quota);
    }

    private Stubs neighbour() {
        SecureServer.apply(
                name + "b",
                AccessPolicySpec.newBuilder()
                        .addIdentities("serviceaccount:shop/" + name + "b")
                        .addRules(everything()));
        return as(name + "b");
    }
}
