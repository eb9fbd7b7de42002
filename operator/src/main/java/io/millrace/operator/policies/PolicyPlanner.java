package io.millrace.operator.policies;

import io.millrace.api.MillraceException;
import io.millrace.api.Sizes;
import io.millrace.crd.PolicyResource;
import io.millrace.operator.resources.Installation;
import io.millrace.operator.resources.Trimming;
import io.millrace.operator.resources.Verdict;
import io.millrace.v1.AccessPolicy;
import io.millrace.v1.AccessPolicySpec;
import io.millrace.v1.AccessRule;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * Says what the AccessPolicies of one namespace grant. Where a refused Topic keeps its earlier settings, a refused
 * policy grants nothing: its author may have meant to take a right away.
 *
 * @param enforced whether the brokers ask for identities
 */
record PolicyPlanner(Installation installation, boolean enforced) {
    /** A tenant's share of the cluster's room, so that it cannot crowd out the others. */
    static final int MAX_TENANT_POLICIES = 1_000;

    static final int MAX_TENANT_BYTES = 1 << 20;

    private static final Verdict IN_FORCE = new Verdict(true, Verdict.AVAILABLE, "the policy is in force");
    private static final Verdict NOT_ENFORCED = Verdict.no(
            "NotEnforced", "the installation has security.enabled=false, so whoever reaches it may do anything");

    /** {@code policy} is there if {@code ready} holds. */
    record Ruling(PolicyResource resource, Verdict ready, Optional<AccessPolicy> policy) {
        static Ruling refused(PolicyResource resource, Verdict why) {
            return new Ruling(resource, why, Optional.empty());
        }
    }

    /** Returns a ruling for each resource that this installation looks after, and that is not being deleted. */
    List<Ruling> plan(String namespace, List<PolicyResource> resources) {
        List<PolicyResource> oldestFirst = resources.stream()
                .filter(resource -> installation.looksAfter(resource) && !resource.isMarkedForDeletion())
                .sorted(Comparator.comparing((PolicyResource resource) ->
                                resource.getMetadata().getCreationTimestamp())
                        .thenComparing(PolicyResource::claimedName))
                .toList();
        List<Ruling> rulings = new ArrayList<>();
        int count = 0;
        int bytes = 0;
        for (PolicyResource resource : oldestFirst) {
            Ruling ruling = judge(resource);
            if (ruling.policy().isPresent() && installation.tenants().isTenant(namespace)) {
                int size = ruling.policy().get().getSerializedSize();
                if (count < MAX_TENANT_POLICIES && bytes + size <= MAX_TENANT_BYTES) {
                    count++;
                    bytes += size;
                } else {
                    ruling = Ruling.refused(
                            resource,
                            tooMany("a tenant has at most " + MAX_TENANT_POLICIES + " policies, of "
                                    + Sizes.format(MAX_TENANT_BYTES) + " together; delete some, or use prefixes"));
                }
            }
            rulings.add(ruling);
        }
        return rulings;
    }

    static Verdict tooMany(String why) {
        return grantsNothing(Verdict.no("TooManyPolicies", why));
    }

    private Ruling judge(PolicyResource resource) {
        if (!enforced) {
            return Ruling.refused(resource, NOT_ENFORCED);
        }
        Optional<Verdict> tooLarge = Trimming.refusal(resource);
        if (tooLarge.isPresent()) {
            return Ruling.refused(resource, grantsNothing(tooLarge.get()));
        }
        AccessPolicy policy;
        try {
            policy = PolicySpecs.read(resource);
        } catch (MillraceException e) {
            return Ruling.refused(resource, grantsNothing(Verdict.no("InvalidSpec", e.getMessage())));
        }
        Optional<Verdict> overstep = installation.overstep(resource).or(() -> reserved(resource, policy.getSpec()));
        if (overstep.isPresent()) {
            return Ruling.refused(resource, grantsNothing(overstep.get()));
        }
        return installation.isBoundTo(resource)
                ? new Ruling(resource, IN_FORCE, Optional.of(policy))
                : Ruling.refused(resource, Verdict.PENDING);
    }

    /** A quota holds for all that an identity does, so a tenant could lift its own or choke another's with one. */
    private Optional<Verdict> reserved(PolicyResource resource, AccessPolicySpec spec) {
        boolean grantsCluster = spec.getRulesList().stream().anyMatch(AccessRule::getCluster);
        boolean setsQuota = !spec.getQuota().getAllFields().isEmpty();
        return installation.tenants().isTenant(resource.getMetadata().getNamespace()) && (grantsCluster || setsQuota)
                ? Optional.of(Verdict.no(
                        Verdict.BEYOND_TENANT,
                        "only a policy in namespace " + installation.namespace() + " may "
                                + (grantsCluster ? "grant rights on the cluster" : "set a quota")))
                : Optional.empty();
    }

    private static Verdict grantsNothing(Verdict refusal) {
        return Verdict.no(refusal.reason(), "the policy grants nothing: " + refusal.message());
    }
}
