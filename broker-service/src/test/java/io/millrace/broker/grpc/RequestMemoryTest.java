package io.millrace.broker.grpc;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.grpc.Context;
import io.grpc.KnownLength;
import io.grpc.Status;
import io.millrace.base.MemoryBudget;
import io.millrace.base.sim.SimulatedTime;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.PackedBatch;
import io.millrace.v1.ProduceRequest;
import io.millrace.v1.ProduceStreamRequest;
import java.io.ByteArrayInputStream;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class RequestMemoryTest {
    private static final int LIMIT = 100_000;

    private final SimulatedTime time = new SimulatedTime();
    private final MemoryBudget budget = new MemoryBudget(LIMIT, time);
    private final List<Integer> woken = new ArrayList<>();

    @Test
    void aMessageCountsFromItsArrivalUntilItsCallEnds() throws Exception {
        RequestMemory sender = new RequestMemory(budget);
        ProduceMessage message = arrive(sender, 1, LIMIT);
        await(1);
        assertThat(woken).isEmpty();

        sender.streamClosed(Status.CANCELLED);
        assertThat(woken).containsExactly(1);

        sender.release((ProduceMessage.Copied) message);
        budget.take(LIMIT);
        await(2);
        assertThat(woken).as("nothing is given back twice").containsExactly(1);
    }

    @Test
    void aMessagePastTheCapIsRefusedByItsId() throws Exception {
        assertThat(arrive(new RequestMemory(budget), 1, LIMIT)).isInstanceOf(ProduceMessage.Copied.class);

        assertThat(arrive(new RequestMemory(budget), 7, LIMIT))
                .isInstanceOfSatisfying(ProduceMessage.Refused.class, refused -> {
                    assertThat(refused.id()).isEqualTo(7);
                    assertThat(refused.why().reason()).isEqualTo(ErrorReason.ERROR_REASON_BROKER_BUSY);
                });
        assertThat(arrive(new RequestMemory(budget), 8, 100)).isInstanceOf(ProduceMessage.Copied.class);
    }

    @Test
    void waitersWakeInOrderAndOnlyWhileThereIsRoom() {
        budget.take(LIMIT);
        for (int index = 0; index < 100; index++) {
            await(index);
        }

        budget.release(1);
        budget.take(1);
        time.advance(1_000);
        assertThat(woken).hasSizeBetween(1, 10);

        budget.release(1);
        time.advance(1_000);
        assertThat(woken).hasSize(100).isSorted();
    }

    @Test
    void anEndedCallIsForgotten() {
        budget.take(LIMIT);
        RequestMemory cancelled = await(1);
        await(2);

        cancelled.streamClosed(Status.CANCELLED);
        cancelled.whenRoom(() -> woken.add(3));
        budget.release(LIMIT);

        assertThat(woken).containsExactly(2);
    }

    private RequestMemory await(int number) {
        RequestMemory call = new RequestMemory(budget);
        call.whenRoom(() -> woken.add(number));
        return call;
    }

    private static ProduceMessage arrive(RequestMemory call, long id, int bytes) throws Exception {
        byte[] wire = ProduceStreamRequest.newBuilder()
                .setId(id)
                .setRequest(ProduceRequest.newBuilder()
                        .addBatches(PackedBatch.newBuilder().setData(ByteString.copyFrom(new byte[bytes]))))
                .build()
                .toByteArray();
        return call.filterContext(Context.ROOT).call(() -> ProduceMessage.STREAMED.parse(new Received(wire)));
    }

    private static final class Received extends ByteArrayInputStream implements KnownLength {
        Received(byte[] bytes) {
            super(bytes);
        }
    }
}
