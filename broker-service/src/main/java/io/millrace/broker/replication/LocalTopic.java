package io.millrace.broker.replication;

import io.millrace.api.MillraceException;
import io.millrace.api.PartitionErrors;
import io.millrace.api.Text;
import io.millrace.controller.image.TopicImage;
import io.millrace.v1.ErrorReason;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A live topic, and this broker's part in it.
 *
 * @param slots by partition
 */
public record LocalTopic(TopicImage image, List<Slot> slots, Traffic traffic) {
    /** Returns a partition's slot, or refuses a partition that the topic does not have. */
    public Slot slot(int partition) {
        if (partition < 0 || partition >= slots.size()) {
            throw PartitionErrors.notFound(image.name(), partition, slots.size());
        }
        return slots.get(partition);
    }

    /** Returns a partition's replica, or throws why there is none. */
    public Replica replica(int partition) {
        return switch (slot(partition)) {
            case Slot.Open(Replica replica) -> replica;
            case Slot.Offline offline -> throw offline.why();
            case Slot.Elsewhere() -> throw Replica.notLeader(nameOf(partition));
        };
    }

    public Stream<Replica> replicas() {
        return slots.stream().mapMulti((slot, open) -> {
            if (slot instanceof Slot.Open(Replica replica)) {
                open.accept(replica);
            }
        });
    }

    Stream<CompletableFuture<Boolean>> closeAsDeleted() {
        MillraceException why = new MillraceException(
                        ErrorReason.ERROR_REASON_TOPIC_NOT_FOUND,
                        "topic " + Text.quote(image.name()) + " has been deleted; undelete it to go on")
                .with("topic", image.name());
        return replicas().map(replica -> replica.close(why));
    }

    boolean isWhollyOpen() {
        return slots.stream().noneMatch(Slot.Offline.class::isInstance);
    }

    Stream<CompletableFuture<Boolean>> closeWhere(IntPredicate hasMoved) {
        return IntStream.range(0, slots.size())
                .filter(index -> slots.get(index) instanceof Slot.Open && hasMoved.test(index))
                .mapToObj(index -> replica(index).close(Replica.notLeader(nameOf(index))));
    }

    private String nameOf(int partition) {
        return "partition " + partition + " of topic " + Text.quote(image.name());
    }
}
