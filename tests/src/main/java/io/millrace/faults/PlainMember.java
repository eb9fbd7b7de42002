package io.millrace.faults;

import io.grpc.StatusException;
import io.millrace.v1.ConsumeRequest;
import io.millrace.v1.ConsumeResponse;
import io.millrace.v1.Join;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.random.RandomGenerator;

/** A plain stub on Consume, at any broker. Every few seconds it leaves or dies, and joins as a new member. */
public abstract class PlainMember implements Actor {
    private final String name;
    private final Join join;
    private final ConsumeStream stream;
    private final Channels channels;
    private final RandomGenerator random;

    private String memberId = "";
    private long endAtMs;
    private boolean leaving;

    /** Creates a member that joins in this way, with its name and its former id added. */
    protected PlainMember(
            String name, Join.Builder join, Surprises surprises, Channels channels, RandomGenerator random) {
        this.name = name;
        this.join = join.build();
        stream = new ConsumeStream(name, surprises);
        this.channels = channels;
        this.random = random;
    }

    /** Handles a response. */
    protected abstract void take(ConsumeResponse response)
            throws InterruptedException, StatusException, TimeoutException;

    /** Runs once in each step of a member that stays. */
    protected void work() throws InterruptedException, StatusException, TimeoutException {}

    /** Runs just before the member leaves. */
    protected void beforeLeaving() {}

    /** Runs just before the member lets go of a stream. */
    protected void beforeEnd() {}

    @Override
    public final String name() {
        return name;
    }

    @Override
    public final void step() throws InterruptedException {
        stream.attempt(this::advance);
    }

    @Override
    public final void close() {
        stream.close();
    }

    /** Returns the id of the latest Assignment. */
    protected final String memberId() {
        return memberId;
    }

    /** Returns whether it has closed its side of the stream. */
    protected final boolean isLeaving() {
        return leaving;
    }

    /** A write to a stream that has ended is dropped, and the next read tells why. */
    protected final void send(ConsumeRequest.Builder request)
            throws InterruptedException, StatusException, TimeoutException {
        stream.send(request);
    }

    private void advance() throws InterruptedException, StatusException, TimeoutException {
        if (!stream.isOpen()) {
            leaving = false;
            endAtMs = nowMs() + random.nextLong(1_000, 20_000);
            stream.join(channels.any(random), join.toBuilder().setPreviousMemberId(memberId), this::beforeEnd);
        }
        for (ConsumeResponse response; (response = stream.poll()) != null; ) {
            if (response.hasAssignment()) {
                memberId = response.getAssignment().getMemberId();
            }
            take(response);
        }
        if (!stream.isOpen() || leaving) {
            return;
        }
        if (nowMs() < endAtMs) {
            work();
            stream.ping();
        } else if (random.nextBoolean()) {
            leaving = true;
            beforeLeaving();
            stream.leave();
        } else {
            stream.close();
            memberId = "";
        }
    }

    private static long nowMs() {
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
    }
}
