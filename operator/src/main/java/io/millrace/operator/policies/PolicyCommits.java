package io.millrace.operator.policies;

import io.millrace.api.AccessPolicies;
import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.internal.v1.ChangeRequest;
import io.millrace.operator.hosting.ActiveController;
import io.millrace.operator.policies.PolicyPlanner.Ruling;
import io.millrace.v1.AccessPolicy;
import io.millrace.v1.ApplyPolicyRequest;
import io.millrace.v1.DeletePolicyRequest;
import io.millrace.v1.ErrorReason;
import java.lang.System.Logger;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Makes the controller's policies match rulings. It leaves alone those that came through the API. */
record PolicyCommits(ActiveController controller) {
    private static final Logger LOG = System.getLogger(PolicyCommits.class.getName());
    private static final int AT_ONCE = 100;

    /** Returns the namespaces that have a policy in force. */
    Set<String> namespaces() {
        return controller.image().policies().keySet().stream()
                .filter(AccessPolicies::isManaged)
                .map(name -> name.substring(0, name.indexOf('/')))
                .collect(Collectors.toSet());
    }

    /** Leaves a namespace with just these policies, and returns the rulings as they have turned out. */
    List<Ruling> enforce(String namespace, List<Ruling> rulings) {
        Set<String> unwanted = new TreeSet<>(controller.image().policiesOf(namespace));
        rulings.forEach(ruling -> ruling.policy().ifPresent(policy -> unwanted.remove(policy.getName())));
        var _ = inTurns(List.copyOf(unwanted), this::revoke);
        return inTurns(rulings, this::apply);
    }

    private CompletableFuture<Ruling> apply(Ruling ruling) {
        AccessPolicy policy = ruling.policy().orElse(null);
        if (policy == null || policy.equals(controller.image().policies().get(policy.getName()))) {
            return CompletableFuture.completedFuture(ruling);
        }
        return controller
                .change(ChangeRequest.newBuilder()
                        .setApplyPolicy(ApplyPolicyRequest.newBuilder().setPolicy(policy))
                        .build())
                .thenApply(_ -> {
                    LOG.log(
                            Logger.Level.INFO,
                            "Policy " + policy.getName() + " is in force, at generation "
                                    + ruling.resource().getMetadata().getGeneration());
                    return ruling;
                })
                .exceptionallyCompose(failure -> {
                    MillraceException refusal = GrpcErrors.fromThrowable(failure);
                    if (refusal.reason() != ErrorReason.ERROR_REASON_QUOTA_EXCEEDED) {
                        return CompletableFuture.failedFuture(refusal);
                    }
                    // Its earlier form may hold a right that this one takes away.
                    return revoke(policy.getName())
                            .thenApply(_ ->
                                    Ruling.refused(ruling.resource(), PolicyPlanner.tooMany(refusal.getMessage())));
                });
    }

    private CompletableFuture<String> revoke(String name) {
        if (!controller.image().policies().containsKey(name)) {
            return CompletableFuture.completedFuture(name);
        }
        return controller
                .change(ChangeRequest.newBuilder()
                        .setDeletePolicy(DeletePolicyRequest.newBuilder().setName(name))
                        .build())
                .thenApply(_ -> {
                    LOG.log(Logger.Level.INFO, "Policy " + name + " is revoked");
                    return name;
                });
    }

    /** Changes that wait together share a commit. */
    private static <T> List<T> inTurns(List<T> items, Function<T, CompletableFuture<T>> change) {
        List<T> results = new ArrayList<>();
        for (int from = 0; from < items.size(); from += AT_ONCE) {
            items.subList(from, Math.min(items.size(), from + AT_ONCE)).stream()
                    .map(change)
                    .toList()
                    .forEach(result -> results.add(result.join()));
        }
        return results;
    }
}
