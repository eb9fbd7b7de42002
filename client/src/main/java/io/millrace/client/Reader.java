package io.millrace.client;

import io.grpc.Status;
import io.millrace.api.MillraceException;
import io.millrace.v1.ListOffsetsRequest;
import io.millrace.v1.ListOffsetsResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Reads partitions of one topic, each in order, fetching ahead of the caller. It reconnects by itself without skipping
 * or repeating a record. It belongs to no group and commits nothing: save {@link #positions} to resume later.
 *
 * <p>One thread should poll. Any thread may call the other methods, and {@link #close} ends a poll that is waiting.
 */
public final class Reader implements AutoCloseable {
    private final Calls calls;
    private final ReaderOptions options;
    private final Consumer<Reader> onClosed;
    private final Semaphore wakeUps = new Semaphore(0);

    private final Object lock = new Object();
    private final ReadPositions positions;
    private final TopicFetcher fetcher;
    private boolean closed;

    Reader(Calls calls, ReadPositions positions, ReaderOptions options, Consumer<Reader> onClosed) {
        this.calls = calls;
        this.positions = positions;
        this.options = options;
        this.onClosed = onClosed;
        this.fetcher = new TopicFetcher(calls, positions, options, wakeUps::release);
        Calls.await(fetcher.prefetcher.lookUp());
        fetcher.prefetcher.connect(Nanos.now());
    }

    /**
     * Returns the next records, about 1 MiB of them at most, as soon as there are any. The list is empty if none came
     * within {@code timeout}, or if the reader was closed meanwhile.
     *
     * <p>A failure is thrown only after all the records before it have been returned. The reader stays usable: the next
     * poll tries again from its positions, which {@link #seek(int, StartPosition) seek} can move past the problem.
     *
     * @throws MillraceException with {@code OFFSET_OUT_OF_RANGE}, {@code TOPIC_NOT_FOUND}, {@code TOPIC_RECREATED},
     *     {@code LOG_DIVERGED}, {@code LOG_DAMAGED} or {@code CORRUPT_BATCH}; with the code {@code UNAVAILABLE} after
     *     the {@link ReaderOptions.Builder#retryTimeout retry timeout}; with the code {@code CANCELLED} on an interrupt
     */
    public List<ConsumerRecord> poll(Duration timeout) {
        long deadline = Nanos.now() + Nanos.of(timeout);
        synchronized (lock) {
            checkOpen();
        }
        List<ConsumerRecord> records = new ArrayList<>();
        while (true) {
            long wakeAt;
            synchronized (lock) {
                if (closed) {
                    return records;
                }
                wakeUps.drainPermits();
                fetcher.collect(records, partition -> {});
                wakeAt = Math.min(deadline, fetcher.prefetcher.nextTimerAt());
            }
            long now = Nanos.now();
            if (!records.isEmpty() || now >= deadline) {
                return records;
            }
            try {
                var unused = wakeUps.tryAcquire(wakeAt - now, TimeUnit.NANOSECONDS);
            } catch (InterruptedException e) {
                throw Failures.interrupted(e);
            }
        }
    }

    /** Returns, by partition, the position after the records that {@link #poll} has returned. */
    public Map<Integer, ReaderPosition> positions() {
        synchronized (lock) {
            return positions.snapshot(p -> new ReaderPosition(p.offset, positions.topicId, p.leaderEpoch));
        }
    }

    /**
     * Returns, by partition, the offset after the last readable record, as of the last response that was polled or
     * else the reader's opening. A partition's lag is this less its position.
     */
    public Map<Integer, Long> highWatermarks() {
        synchronized (lock) {
            return positions.snapshot(partition -> partition.highWatermark);
        }
    }

    /** Moves to another place in one of the reader's partitions. It asks the server where that is. */
    public void seek(int partition, StartPosition to) {
        ListOffsetsRequest.Builder request = ReadPositions.offsetsRequest(positions.topic, options)
                .clearPartitions()
                .addPartitions(partition);
        to.addTo(request);
        ListOffsetsResponse response = calls.listOffsets(request.build());
        long offset = to.offsetIn(response.getPartitions(0));
        seek(partition, new ReaderPosition(offset, response.getTopicId(), ReaderPosition.NO_LEADER_EPOCH));
    }

    /** Moves to a saved position in one of the reader's partitions. The next poll checks it against the log. */
    public void seek(int partition, ReaderPosition to) {
        synchronized (lock) {
            checkOpen();
            positions.set(partition, to);
            fetcher.reset();
        }
        wakeUps.release();
    }

    /** Stops fetching. The positions stay readable. */
    @Override
    public void close() {
        synchronized (lock) {
            closed = true;
            fetcher.reset();
        }
        wakeUps.release();
        onClosed.accept(this);
    }

    long prefetchedBytes() {
        synchronized (lock) {
            return fetcher.prefetcher.queuedBytes();
        }
    }

    private void checkOpen() {
        if (closed) {
            throw Failures.of(Status.Code.FAILED_PRECONDITION, "the reader is closed");
        }
    }
}
