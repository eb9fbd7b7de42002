package io.millrace.broker.sim;

import io.grpc.Status;
import io.millrace.v1.Position;
import io.millrace.v1.ProduceRequest;
import java.util.List;
import java.util.Optional;

/** Puts transfers into the bank as a named producer, and repeats each call until it is acknowledged, or even after. */
final class NamedWriter implements Client {
    private final World world;
    private final Caller caller;
    private final Bank bank;
    private final ProduceRequest.Builder call;
    private List<Position> positions;
    private boolean busy;
    private String lastProblem;

    NamedWriter(SimulatedCluster cluster, Bank bank, String name) {
        this.bank = bank;
        world = cluster.world;
        caller = new Caller(cluster);
        call = ProduceRequest.newBuilder().setTopic(Bank.INBOX).setProducerName(name);
    }

    @Override
    public void act() {
        if (busy) {
            return;
        }
        busy = true;
        positions = null;
        call.setSequence(call.getSequence() + world.random.nextInt(1, 4)).clearRecords();
        for (int i = world.random.nextInt(3); i >= 0; i--) {
            call.addRecords(bank.newTransfer());
        }
        send(call.build());
    }

    @Override
    public Optional<String> unfinished() {
        return busy ? Optional.of(call.getProducerName() + " cannot write: " + lastProblem) : Optional.empty();
    }

    private void send(ProduceRequest request) {
        caller.mayEcho(broker -> broker.produce(request));
        caller.call(broker -> broker.produce(request), (written, failure) -> {
            if (failure != null) {
                if (failure.code() == Status.Code.FAILED_PRECONDITION || failure.code() == Status.Code.ALREADY_EXISTS) {
                    throw world.violation(request.getProducerName() + " was refused: " + failure.getMessage());
                }
                lastProblem = failure.getMessage();
                world.after(world.spread(5, 500), () -> send(request));
                return;
            }
            if (positions != null && !positions.equals(written)) {
                throw world.violation("a repeated call went to " + written + ", and before to " + positions);
            }
            positions = written;
            if (world.oneIn(4)) {
                send(request);
            } else {
                busy = false;
            }
        });
    }
}
