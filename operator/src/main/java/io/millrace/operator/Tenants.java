package io.millrace.operator;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.millrace.api.Text;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which names each namespace may claim. The installation's own may claim any. Another has the prefixes that it is
 * given, or else {@code NAMESPACE.}; since a namespace's name has no dot, those never cover each other.
 */
public final class Tenants {
    /** For an installation without security. */
    public static final Tenants NONE = new Tenants(null, Map.of(), Integer.MAX_VALUE);

    private static final String ANY = "*";
    private static final Pattern PREFIX = Pattern.compile("[-A-Za-z0-9._]{1,200}|\\*");

    private final @Nullable String home;
    private final Map<String, Tenant> given;
    private final int defaultPartitions;

    /** What the chart's values say of one namespace. */
    record Tenant(@Nullable List<String> prefixes, @Nullable Integer partitions) {}

    private Tenants(@Nullable String home, Map<String, Tenant> given, int defaultPartitions) {
        this.home = home;
        this.given = given;
        this.defaultPartitions = defaultPartitions;
    }

    /** Reads the chart's {@code security.tenants} as JSON, or throws an {@link IllegalArgumentException}. */
    public static Tenants parse(String home, String json, int defaultPartitions) {
        Map<String, Tenant> given;
        try {
            given = new ObjectMapper().readValue(json, new TypeReference<TreeMap<String, Tenant>>() {});
        } catch (JsonProcessingException e) {
            throw new IllegalArgumentException(e.getOriginalMessage(), e);
        }
        if (given == null || given.values().stream().anyMatch(Objects::isNull)) {
            throw new IllegalArgumentException("it must map each namespace to its prefixes and partitions");
        }
        Tenants tenants = new Tenants(home, given, defaultPartitions);
        given.forEach((namespace, tenant) -> Objects.requireNonNullElse(tenant.prefixes(), List.<String>of())
                .forEach(prefix -> {
                    if (prefix == null || !PREFIX.matcher(prefix).matches()) {
                        throw new IllegalArgumentException("a prefix of " + namespace + " is not the start of a name");
                    }
                    tenants.rival(namespace, prefix).ifPresent(rival -> {
                        throw new IllegalArgumentException(
                                "the prefix " + Text.quote(prefix) + " of " + namespace + " overlaps one of " + rival);
                    });
                }));
        return tenants;
    }

    /** Whether the namespace is held to prefixes and limits, and may grant nothing on the cluster. */
    public boolean isTenant(String namespace) {
        return home != null && !home.equals(namespace);
    }

    /** Whether all that a name or pattern stands for is the namespace's. No prefix has a pattern's "*" in it. */
    public boolean allow(String namespace, String name) {
        return namesOf(namespace).test(name);
    }

    /** The same, for many names. */
    public Predicate<String> namesOf(String namespace) {
        if (mayClaimAny(namespace)) {
            return _ -> true;
        }
        List<String> prefixes = prefixes(namespace);
        return name -> prefixes.stream().anyMatch(name::startsWith);
    }

    /** Returns the tenant that has a name by one of its prefixes. Those that may claim any name have none so. */
    public Optional<String> holderOf(String name) {
        return Stream.concat(given.keySet().stream(), Stream.of(name.split("\\.", 2)[0]))
                .filter(namespace -> !mayClaimAny(namespace) && allow(namespace, name))
                .findFirst();
    }

    public boolean mayClaimAny(String namespace) {
        return !isTenant(namespace) || prefixes(namespace).contains(ANY);
    }

    /** How many partitions a tenant's topics may have together. */
    public int partitions(String namespace) {
        return Optional.ofNullable(given.get(namespace)).map(Tenant::partitions).orElse(defaultPartitions);
    }

    /** Says which names a tenant has, for a refusal. */
    public String describe(String namespace) {
        List<String> prefixes = prefixes(namespace);
        return "namespace " + namespace
                + (prefixes.isEmpty()
                        ? " has no prefix, or its default one overlaps another tenant's"
                        : " may only use names that start with "
                                + prefixes.stream().map(Text::quote).collect(Collectors.joining(" or ")))
                + "; the chart's security.tenants can give it others";
    }

    /** Returns a tenant's prefixes without those that another of them covers, so no name has two. */
    public List<String> disjointPrefixes(String namespace) {
        List<String> all = prefixes(namespace).stream().distinct().toList();
        return all.stream()
                .filter(prefix -> all.stream().filter(prefix::startsWith).count() == 1)
                .toList();
    }

    private List<String> prefixes(String namespace) {
        String byDefault = namespace + ".";
        // Whoever can create a namespace chooses its name, and must not gain another tenant's names by that.
        return Optional.ofNullable(given.get(namespace))
                .map(Tenant::prefixes)
                .orElseGet(() -> rival(namespace, byDefault).isPresent() ? List.of() : List.of(byDefault));
    }

    /** Returns another namespace that was given a prefix which covers this one, or is covered by it. */
    private Optional<String> rival(String namespace, String prefix) {
        return given.entrySet().stream()
                .filter(other -> !other.getKey().equals(namespace))
                .filter(other -> Objects.requireNonNullElse(other.getValue().prefixes(), List.<String>of()).stream()
                        .filter(theirs -> theirs != null && !theirs.equals(ANY))
                        .anyMatch(theirs -> theirs.startsWith(prefix) || prefix.startsWith(theirs)))
                .map(Map.Entry::getKey)
                .findFirst();
    }
}
