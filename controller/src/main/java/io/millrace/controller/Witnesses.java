package io.millrace.controller;

import io.millrace.api.MillraceException;
import io.millrace.base.Clock;
import io.millrace.base.Loop;
import io.millrace.controller.image.ClusterImage;
import io.millrace.internal.v1.Halt;
import io.millrace.internal.v1.Registration;
import io.millrace.internal.v1.SessionRequest;
import io.millrace.internal.v1.SessionResponse;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/**
 * The brokers that wait at a controller that has lost metadata, with what each of them knows. A registration tells
 * which version its broker has, so only the newest copy of each history is fetched and held, one at a time.
 */
final class Witnesses {
    /** After this long, a broker that has not sent its copy no longer holds up the others, and may be left out. */
    static final long PATIENCE_MS = 10_000;

    /** How long a stream is kept alive for a copy to arrive on it. */
    static final long MAX_SENDING_MS = 120_000;

    private static final long REASSURE_MS = 1_000;

    private final Loop loop;
    private final Clock clock;
    private final Map<BrokerLink, Registration> registrations = new LinkedHashMap<>();
    private final Set<BrokerLink> asked = new HashSet<>();
    // These two are by volume id, since a broker that is slow to send also loses its streams.
    private final Map<String, Long> firstAskedAtMs = new HashMap<>();
    private final Map<String, Departure> departures = new HashMap<>();
    // Each is some witness's own, and none grew from another.
    private final List<ClusterImage> copies = new ArrayList<>();

    /**
     * A broker's own word.
     *
     * @param copy its newest metadata, or a later version that grew from that
     */
    record Testimony(Registration registration, ClusterImage copy) {
        long version() {
            return registration.getMetadataVersion();
        }

        int broker() {
            return brokerOf(registration);
        }

        /** Whether an image is the broker's own metadata, or grew from it. */
        boolean ledTo(ClusterImage image) {
            return Witnesses.ledTo(registration, image);
        }
    }

    /**
     * A broker that has shown metadata which no copy covers.
     *
     * @param isOverdue whether its time is up, or its stream has ended
     */
    record Unheard(int broker, boolean isOverdue) {}

    /** A broker whose stream has ended. It is likely to be back in a moment. */
    private record Departure(Registration registration, long atMs) {}

    Witnesses(Loop loop, Clock clock) {
        this.loop = loop;
        this.clock = clock;
    }

    boolean isEmpty() {
        return registrations.isEmpty();
    }

    void add(BrokerLink link, Registration registration, MillraceException why) {
        // A stream whose broker has given it up may never be seen to end.
        for (var earlier : List.copyOf(registrations.entrySet())) {
            if (volumeOf(earlier.getValue()).equals(volumeOf(registration))) {
                remove(earlier.getKey());
                earlier.getKey().close(Registrations.notYet("this broker has opened another session"));
            }
        }
        forgetOldDepartures();
        departures.remove(volumeOf(registration));
        registrations.put(link, registration);
        tell(link, why, false);
        askNext(why);
    }

    void receive(BrokerLink link, SessionRequest message, MillraceException why) {
        Registration registration = registrations.get(link);
        if (registration == null) {
            return;
        }
        if (message.hasHeartbeat()) {
            tell(link, why, false);
        } else if (message.hasKnownMetadata()) {
            if (copyFor(registration).isEmpty()) {
                ClusterImage copy = ClusterImage.of(message.getKnownMetadata());
                copies.removeIf(older -> copy.grewFrom(older.clusterId(), older.term(), older.version()));
                copies.add(copy);
                dropCopiesOfNobody();
            }
            if (copyFor(registration).isPresent()) {
                asked.remove(link);
                firstAskedAtMs.remove(volumeOf(registration));
            }
        }
        askNext(why);
    }

    void remove(BrokerLink link) {
        Registration registration = registrations.remove(link);
        if (registration == null) {
            return;
        }
        asked.remove(link);
        // Even one whose metadata is known now, since the copy that covers it may go with this or another broker.
        departures.put(volumeOf(registration), new Departure(registration, clock.steadyMs()));
        dropCopiesOfNobody();
    }

    /** Those that {@link #testimony} leaves out. Each may hold newer metadata than any copy does. */
    List<Unheard> unheard() {
        forgetOldDepartures();
        return Stream.concat(
                        registrations.values().stream(),
                        departures.values().stream().map(Departure::registration))
                .filter(known -> copyFor(known).isEmpty())
                .map(known -> new Unheard(brokerOf(known), departures.containsKey(volumeOf(known)) || isOverdue(known)))
                .toList();
    }

    /** Of those whose metadata is known. */
    List<Testimony> testimony() {
        return registrations.values().stream()
                .flatMap(registration -> copyFor(registration).map(copy -> new Testimony(registration, copy)).stream())
                .toList();
    }

    /** Hands every link on, and forgets it. */
    void dismiss(BiConsumer<BrokerLink, Registration> next) {
        Map<BrokerLink, Registration> waiting = new LinkedHashMap<>(registrations);
        registrations.clear();
        asked.clear();
        firstAskedAtMs.clear();
        departures.clear();
        copies.clear();
        waiting.forEach(next);
    }

    private void askNext(MillraceException why) {
        if (!isAwaitingCopy()) {
            nextToAsk().ifPresent(witness -> {
                asked.add(witness.getKey());
                firstAskedAtMs.putIfAbsent(volumeOf(witness.getValue()), clock.steadyMs());
                tell(witness.getKey(), why, true);
                reassure(witness.getKey(), why, clock.steadyMs() + MAX_SENDING_MS);
            });
        }
    }

    /** A broker's heartbeats wait behind its copy, and without answers to them it would give the stream up. */
    private void reassure(BrokerLink link, MillraceException why, long untilMs) {
        loop.schedule(REASSURE_MS, () -> {
            if (asked.contains(link) && clock.steadyMs() < untilMs) {
                tell(link, why, false);
                reassure(link, why, untilMs);
            }
        });
    }

    private boolean isAwaitingCopy() {
        return registrations.entrySet().stream()
                .anyMatch(witness -> asked.contains(witness.getKey()) && !isOverdue(witness.getValue()));
    }

    private boolean isOverdue(Registration registration) {
        Long sinceMs = firstAskedAtMs.get(volumeOf(registration));
        return sinceMs != null && clock.steadyMs() - sinceMs >= PATIENCE_MS;
    }

    private Optional<Map.Entry<BrokerLink, Registration>> nextToAsk() {
        return registrations.entrySet().stream()
                .filter(witness -> !asked.contains(witness.getKey())
                        && copyFor(witness.getValue()).isEmpty())
                .max(Comparator.comparingLong(witness -> witness.getValue().getMetadataVersion()));
    }

    private void forgetOldDepartures() {
        for (Departure departure : List.copyOf(departures.values())) {
            if (clock.steadyMs() - departure.atMs() >= PATIENCE_MS) {
                departures.remove(volumeOf(departure.registration()));
                firstAskedAtMs.remove(volumeOf(departure.registration()));
            }
        }
    }

    private Optional<ClusterImage> copyFor(Registration registration) {
        return Stream.concat(Stream.of(ClusterImage.EMPTY), copies.stream())
                .filter(copy -> ledTo(registration, copy))
                .findFirst();
    }

    /** Stopping a broker must take its history out of the choice. */
    private void dropCopiesOfNobody() {
        copies.removeIf(copy -> registrations.values().stream()
                .noneMatch(known -> known.getMetadataVersion() == copy.version() && ledTo(known, copy)));
    }

    private static int brokerOf(Registration registration) {
        return registration.getBroker().getAddress().getId();
    }

    private static String volumeOf(Registration registration) {
        return registration.getBroker().getVolumeId();
    }

    private static boolean ledTo(Registration known, ClusterImage image) {
        return image.grewFrom(known.getClusterId(), known.getMetadataTerm(), known.getMetadataVersion());
    }

    private static void tell(BrokerLink link, MillraceException why, boolean asksForCopy) {
        link.send(SessionResponse.newBuilder()
                .setHalt(Halt.newBuilder().setReason(why.getMessage()).setSendMetadata(asksForCopy))
                .build());
    }
}
