package io.millrace.controller;

import io.millrace.api.MillraceException;
import io.millrace.base.Clock;
import io.millrace.controller.image.ClusterImage;
import io.millrace.internal.v1.Halt;
import io.millrace.internal.v1.Registration;
import io.millrace.internal.v1.SessionRequest;
import io.millrace.internal.v1.SessionResponse;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/**
 * The brokers that wait at a controller that has lost metadata, with what each of them knows. A registration tells
 * which version its broker has, so only the newest copy of each history is fetched and held, one at a time.
 */
final class Witnesses {
    /** After this long, a broker that has not sent its copy holds up neither the others nor a recovery. */
    static final long PATIENCE_MS = 10_000;

    private final Clock clock;
    private final Map<BrokerLink, Registration> registrations = new LinkedHashMap<>();
    private final Map<BrokerLink, Long> askedAtMs = new HashMap<>();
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
            return registration.getBroker().getAddress().getId();
        }

        /** Whether an image is the broker's own metadata, or grew from it. */
        boolean ledTo(ClusterImage image) {
            return Witnesses.ledTo(registration, image);
        }
    }

    Witnesses(Clock clock) {
        this.clock = clock;
    }

    boolean isEmpty() {
        return registrations.isEmpty();
    }

    void add(BrokerLink link, Registration registration, MillraceException why) {
        // A stream whose broker has given it up may never be seen to end.
        for (var earlier : List.copyOf(registrations.entrySet())) {
            if (earlier.getValue()
                    .getBroker()
                    .getVolumeId()
                    .equals(registration.getBroker().getVolumeId())) {
                remove(earlier.getKey());
                earlier.getKey().close(Registrations.notYet("this broker has opened another session"));
            }
        }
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
                askedAtMs.remove(link);
            }
        }
        askNext(why);
    }

    void remove(BrokerLink link) {
        registrations.remove(link);
        askedAtMs.remove(link);
        dropCopiesOfNobody();
    }

    /** Whether a copy is on its way, or has yet to be asked for. */
    boolean isCollecting() {
        return isAwaitingCopy() || nextToAsk().isPresent();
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
        askedAtMs.clear();
        copies.clear();
        waiting.forEach(next);
    }

    private void askNext(MillraceException why) {
        if (!isAwaitingCopy()) {
            nextToAsk().ifPresent(link -> {
                askedAtMs.put(link, clock.steadyMs());
                tell(link, why, true);
            });
        }
    }

    private boolean isAwaitingCopy() {
        return askedAtMs.values().stream().anyMatch(atMs -> clock.steadyMs() - atMs < PATIENCE_MS);
    }

    private Optional<BrokerLink> nextToAsk() {
        return registrations.entrySet().stream()
                .filter(witness -> !askedAtMs.containsKey(witness.getKey())
                        && copyFor(witness.getValue()).isEmpty())
                .max(Comparator.comparingLong(witness -> witness.getValue().getMetadataVersion()))
                .map(Map.Entry::getKey);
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

    private static boolean ledTo(Registration known, ClusterImage image) {
        return image.grewFrom(known.getClusterId(), known.getMetadataTerm(), known.getMetadataVersion());
    }

    private static void tell(BrokerLink link, MillraceException why, boolean asksForCopy) {
        link.send(SessionResponse.newBuilder()
                .setHalt(Halt.newBuilder().setReason(why.getMessage()).setSendMetadata(asksForCopy))
                .build());
    }
}
