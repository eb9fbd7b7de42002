package io.millrace.operator.topics;

import io.millrace.controller.image.ClusterImage;
import io.millrace.crd.TopicResource;
import io.millrace.operator.resources.Chores;
import io.millrace.operator.resources.Claims;
import io.millrace.operator.resources.StatusWriter;
import io.millrace.operator.resources.Triggers;
import io.millrace.operator.resources.WatchedDeletions;
import io.millrace.operator.topics.TopicPlanner.Situation;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Also has a resource reconciled when its topic or the cluster changes. */
final class TopicTriggers extends Triggers<TopicResource> {
    private final Chores chores;
    private @Nullable Situation last;

    /** {@code chores} run while the watch does, from when its cache is filled. */
    TopicTriggers(Claims<TopicResource> claims, WatchedDeletions<TopicResource> deletions, Chores chores) {
        super(claims, deletions);
        this.chores = chores;
    }

    @Override
    public void start() {
        super.start();
        chores.start();
    }

    @Override
    public void stop() {
        super.stop();
        chores.close();
    }

    /** Compares the cluster with how it was at the last call. One thread calls. */
    void review(Situation now) {
        Situation before = last;
        last = now;
        if (before == null || affectsAll(before, now)) {
            claims().all().forEach(this::trigger);
        } else if (before.image().version() != now.image().version()) {
            Set<String> names = new TreeSet<>(now.image().liveIds().keySet());
            boolean anyWent = names.addAll(before.image().liveIds().keySet());
            names.removeIf(name ->
                    Objects.equals(before.image().findLive(name), now.image().findLive(name)));
            names.forEach(this::trigger);
            if (anyWent) {
                // That may have made room.
                claims().all()
                        .filter(resource -> !StatusWriter.isReady(resource))
                        .forEach(this::trigger);
            }
        }
    }

    private static boolean affectsAll(Situation before, Situation now) {
        ClusterImage image = now.image();
        return before.halted() != now.halted()
                || before.confirmed() != now.confirmed()
                || !before.wantedBrokers().equals(now.wantedBrokers())
                || !before.image().brokers().equals(image.brokers());
    }
}
