package io.millrace.broker.tiering;

import io.millrace.api.MillraceException;
import io.millrace.api.Text;
import io.millrace.api.TopicNames;
import io.millrace.base.DamagedFileException;
import io.millrace.base.NewerFormatException;
import io.millrace.internal.v1.RestoreTopic;
import io.millrace.internal.v1.TopicDescriptor;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.ListStoredTopicsRequest;
import io.millrace.v1.ListStoredTopicsResponse;
import io.millrace.v1.RestoreTopicRequest;
import io.millrace.v1.RestoreTopicResponse;
import io.millrace.v1.StoredTopic;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Says what a store holds, of any cluster, and plans restores from it. Any thread may call it, and none waits. */
public final class StoredTopics {
    private static final int PAGE_TOPICS = 100;

    private final Tier tier;
    private final ObjectStore store;

    /**
     * A restore that has yet to be made.
     *
     * @param change for the controller
     * @param response lacks the topic
     */
    public record Plan(RestoreTopic change, RestoreTopicResponse response) {}

    private record Found(StoredTopic summary, @Nullable TopicDescriptor descriptor, String lastKey) {}

    private interface Survey<T> {
        T run() throws IOException;
    }

    public StoredTopics(Tier tier) {
        this.tier = tier;
        store = tier.store();
    }

    public CompletableFuture<ListStoredTopicsResponse> list(ListStoredTopicsRequest request) {
        if (!request.getName().isEmpty()) {
            TopicNames.check(request.getName());
        }
        if (!request.getPageToken().isEmpty() && !Descriptors.isDescriptor(request.getPageToken())) {
            throw MillraceException.invalidField("page_token", "is not one that an earlier page gave");
        }
        return survey(() -> {
            List<Found> found = find(request.getName(), request.getPageToken(), PAGE_TOPICS);
            return ListStoredTopicsResponse.newBuilder()
                    .addAllTopics(found.stream().map(Found::summary).toList())
                    .setNextPageToken(
                            found.size() < PAGE_TOPICS ? "" : found.getLast().lastKey())
                    .build();
        });
    }

    public CompletableFuture<Plan> plan(RestoreTopicRequest request) {
        TopicNames.check(request.getName());
        return survey(() -> {
            Found source = choose(request);
            TopicDescriptor topic = source.descriptor();
            if (topic == null) {
                throw cannot(request, "cannot be read: " + source.summary().getProblem());
            }
            RestorePlanner planner =
                    new RestorePlanner(request, topic, tier.clock().wallMs());
            for (int partition = 0; partition < topic.getSpec().getPartitions(); partition++) {
                planner.survey(store, partition);
            }
            return planner.plan(source.summary());
        });
    }

    private Found choose(RestoreTopicRequest request) throws IOException {
        List<Found> candidates = find(request.getName(), "", Integer.MAX_VALUE).stream()
                .filter(found -> request.getTopicId().isEmpty()
                        || found.summary().getTopicId().equals(request.getTopicId()))
                .toList();
        if (candidates.isEmpty()) {
            throw new MillraceException(
                            ErrorReason.ERROR_REASON_TOPIC_NOT_FOUND,
                            tier.name() + " holds no topic " + Text.quote(request.getName())
                                    + (request.getTopicId().isEmpty() ? "" : " with that id")
                                    + "; \"millrace topic restore --list\" shows what it holds")
                    .with("topic", request.getName());
        }
        if (candidates.size() > 1) {
            String ids = candidates.stream()
                    .limit(10)
                    .map(found -> found.summary().getTopicId() + " of cluster "
                            + found.summary().getClusterId())
                    .collect(Collectors.joining(", "));
            throw cannot(request, "is one of " + candidates.size() + " of that name; choose by its id: " + ids);
        }
        return candidates.getFirst();
    }

    private List<Found> find(String name, String after, int most) throws IOException {
        String prefix = Descriptors.PREFIX + (name.isEmpty() ? "" : name + "/");
        // The newest version of each topic sorts last. One topic more than is wanted proves that its key was seen.
        SequencedMap<String, String> newest = new LinkedHashMap<>();
        ObjectStore.Page page = store.list(prefix, after);
        while (true) {
            page.entries().stream()
                    .map(ObjectStore.Entry::key)
                    .filter(Descriptors::isDescriptor)
                    .forEach(key -> newest.put(key.substring(0, key.lastIndexOf('/')), key));
            if (!page.hasMore() || newest.size() > most) {
                break;
            }
            page = store.list(prefix, page.entries().getLast().key());
        }
        List<Found> found = new ArrayList<>();
        for (String key : newest.values().stream().limit(most).toList()) {
            found.add(read(key));
        }
        return found;
    }

    private Found read(String key) throws IOException {
        Path parts = Path.of(key);
        StoredTopic.Builder summary = StoredTopic.newBuilder()
                .setName(parts.getName(1).toString())
                .setClusterId(parts.getName(2).toString())
                .setTopicId(parts.getName(3).toString());
        try {
            TopicDescriptor topic = Descriptors.read(store, key);
            summary.setSpec(topic.getSpec()).setCreatedAtMs(topic.getCreatedAtMs());
            return new Found(summary.build(), topic, key);
        } catch (NoSuchFileException _) {
            return new Found(
                    summary.setProblem("it has just changed; try again").build(), null, key);
        } catch (DamagedFileException | NewerFormatException e) {
            return new Found(summary.setProblem(String.valueOf(e.getMessage())).build(), null, key);
        }
    }

    private <T> CompletableFuture<T> survey(Survey<T> survey) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try {
                        return survey.run();
                    } catch (IOException e) {
                        tier.counters().errors(TierCounters.Operation.LIST).increment();
                        throw tier.unavailable("list the stored topics", e);
                    }
                },
                tier.workers().surveys());
    }

    private static MillraceException cannot(RestoreTopicRequest request, String problem) {
        return new MillraceException(
                        ErrorReason.ERROR_REASON_CANNOT_RESTORE,
                        "the stored topic " + Text.quote(request.getName()) + " " + problem)
                .with("topic", request.getName());
    }
}
