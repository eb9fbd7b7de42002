package io.millrace.broker.replication;

import com.google.common.base.Throwables;
import io.millrace.api.MillraceException;
import io.millrace.api.Text;
import io.millrace.base.DiskFullException;
import io.millrace.base.NewerFormatException;
import io.millrace.broker.log.DiskSpace;
import io.millrace.broker.log.Log;
import io.millrace.broker.volume.Volume;
import io.millrace.controller.image.TopicImage;
import io.millrace.v1.ErrorReason;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Opens the logs of new replicas, many at once: each waits for an fsync or two, and a disk can share those. */
final class LogOpener {
    private final Volume volume;
    private final Storage storage;
    private final Neighbourhood neighbours;
    private final ShardDealer shards;
    private final Executor workers;

    LogOpener(Replicas.Environment environment, List<Shard> shards, Volume volume, Neighbourhood neighbours) {
        this.volume = volume;
        this.neighbours = neighbours;
        storage = environment.storage();
        this.shards = new ShardDealer(shards);
        workers = environment.openWorkers();
    }

    /** Starts on a log. The result is for {@link #await}. */
    CompletableFuture<Slot> open(TopicImage topic, Assignment assignment, Traffic traffic) {
        int partition = assignment.partition().getPartition();
        Replica.Parts parts = new Replica.Parts(
                nameOf(topic, partition),
                volume.partitionDirectory(topic.id(), partition),
                shards.next(assignment.partition()),
                storage,
                neighbours,
                traffic);
        return CompletableFuture.supplyAsync(() -> openNow(topic, assignment, parts), workers);
    }

    /** @throws NewerFormatException if the broker cannot go on */
    static Slot await(CompletableFuture<Slot> opening) throws NewerFormatException {
        try {
            return opening.join();
        } catch (CompletionException e) {
            Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
            Throwables.throwIfInstanceOf(cause, NewerFormatException.class);
            Throwables.throwIfUnchecked(cause);
            throw e;
        }
    }

    /** The slot of a partition whose log could not be made or opened. */
    static Slot failed(TopicImage topic, int partition, IOException problem) {
        return new Slot.Offline(
                problem instanceof DiskFullException
                        ? DiskSpace.full()
                        : offline(nameOf(topic, partition), problem.getMessage()),
                false);
    }

    private Slot openNow(TopicImage topic, Assignment assignment, Replica.Parts parts) {
        int partition = assignment.partition().getPartition();
        try {
            if (!volume.hasPartition(topic.id(), partition)) {
                // Starting it empty would hide the loss, and could give its offsets to other records.
                String why = parts.directory() + " is missing; move it back, or create it empty to accept the loss";
                return new Slot.Offline(offline(parts.name(), why), true);
            }
            Log log = Log.open(
                    storage.files(),
                    storage.clock(),
                    parts.directory(),
                    assignment.leaderEpoch(),
                    topic.record().getTiered());
            return new Slot.Open(new Replica(parts, log, assignment));
        } catch (NewerFormatException e) {
            throw new CompletionException(e);
        } catch (IOException e) {
            return failed(topic, partition, e);
        }
    }

    private static String nameOf(TopicImage topic, int partition) {
        return "partition " + partition + " of topic " + Text.quote(topic.name());
    }

    private static MillraceException offline(String name, @Nullable String why) {
        return new MillraceException(ErrorReason.ERROR_REASON_STORAGE_FAILED, name + " is offline: " + why);
    }
}
