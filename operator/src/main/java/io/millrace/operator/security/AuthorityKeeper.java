package io.millrace.operator.security;

import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.millrace.api.Durations;
import io.millrace.api.Text;
import io.millrace.operator.Events;
import io.millrace.operator.SecuritySettings;
import io.millrace.operator.security.RotationPlanner.Step;
import java.lang.System.Logger;
import java.net.HttpURLConnection;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Carries out the planner's step, and copies the certificates to the Secrets that members read. Several operators may do
 * so at once: each write replaces the very version that was read, and the copies are read before their source, so none
 * is ever set back. One thread calls.
 */
final class AuthorityKeeper {
    static final String REQUEST = "millrace.io/rotate-after";
    static final String REPLACEMENT = "millrace.io/replace-authority";

    private static final Logger LOG = System.getLogger(AuthorityKeeper.class.getName());

    /** A kubelet takes up to two minutes to hand a Secret's new contents to a pod. */
    private static final Duration PATIENCE = Duration.ofMinutes(5);

    private final SecurityObjects objects;
    private final Events events;
    private final Function<Keyring, Optional<String>> laggard;
    private final RotationPlanner planner;
    private final Issuer issuer;
    private volatile @Nullable Instant waitingSince;
    private String lastWait = "";
    private @Nullable Parsed parsed;
    private @Nullable Keyring lastCopied;

    private record Parsed(Map<String, String> data, Keyring ring) {}

    AuthorityKeeper(SecurityObjects objects, Events events, Function<Keyring, Optional<String>> laggard) {
        this.objects = objects;
        this.events = events;
        this.laggard = laggard;
        SecuritySettings settings = objects.settings();
        planner = new RotationPlanner(settings.serverNames(), settings.notice());
        issuer = new Issuer(objects.installation().path(), settings);
    }

    /** Whether a rotation has waited for someone for longer than is usual. Any thread may ask. */
    boolean isStalled(Instant now) {
        Instant since = waitingSince;
        return since != null && now.isAfter(since.plus(PATIENCE));
    }

    void tend(Instant now) {
        boolean keepsServers = objects.settings().serverSecret().isEmpty();
        Optional<Secret> peer = objects.secret(objects.peerName());
        Optional<Secret> server = keepsServers ? objects.secret(objects.serverName()) : Optional.empty();
        Optional<Secret> stored = objects.secret(objects.authorityName());
        try {
            Keyring ring = stored.isPresent() ? keep(stored.get(), peer, now) : provide(peer, now);
            var _ = objects.swap(objects.peerName(), peer, SecretEntries.mounted(ring.peer(), ring));
            lastCopied = ring;
            if (keepsServers) {
                var _ = objects.swap(objects.serverName(), server, SecretEntries.mounted(ring.server(), ring));
            }
        } catch (KubernetesClientException e) {
            if (e.getCode() != HttpURLConnection.HTTP_CONFLICT) {
                throw e;
            }
        }
    }

    private Keyring keep(Secret stored, Optional<Secret> peer, Instant now) {
        if (asksForReplacement(stored)) {
            // One write takes the request away and stores the answer, so it is carried out exactly once.
            stored.getMetadata().getAnnotations().remove(REPLACEMENT);
            Keyring ring = issuer.found(now);
            replace(Optional.of(stored), ring, "as was asked");
            return ring;
        }
        peer.ifPresent(copy -> refuseBackup(stored, copy, now));
        return advance(stored, now);
    }

    private boolean asksForReplacement(Secret stored) {
        String value = stored.getMetadata().getAnnotations().get(REPLACEMENT);
        if (value != null && !value.equals("true")) {
            events.warning(stored, "InvalidRequest", REPLACEMENT + ": the only value is \"true\"");
        }
        return "true".equals(value);
    }

    /** A new authority cuts off every client, so one whose certificates still work is never replaced unasked. */
    private Keyring provide(Optional<Secret> peer, Instant now) {
        Optional<X509Certificate> inUse = peer.flatMap(AuthorityKeeper::certificateOf)
                .filter(certificate -> certificate.getNotAfter().toInstant().isAfter(now));
        if (lastCopied != null && inUse.equals(Optional.of(lastCopied.peer().certificate()))) {
            Secret written = objects.swap(objects.authorityName(), Optional.empty(), SecretEntries.of(lastCopied));
            String message = "Secret " + objects.authorityName() + " was deleted, and is restored from the operator's"
                    + " memory. If that was meant, " + howToStartAfresh();
            LOG.log(Logger.Level.WARNING, message);
            events.warning(written, "AuthorityRestored", message);
            return lastCopied;
        }
        if (inUse.isPresent()) {
            String message = "Secret " + objects.authorityName() + " is missing, so nothing is renewed, and the"
                    + " certificates expire at " + inUse.get().getNotAfter().toInstant()
                    + ". Restore it, or create it empty and "
                    + howToStartAfresh();
            events.warning(peer.orElseThrow(), "AuthorityMissing", message);
            throw new IllegalStateException(message);
        }
        Keyring ring = issuer.found(now);
        if (peer.isPresent() || lastCopied != null) {
            replace(Optional.empty(), ring, "since it was missing");
        } else {
            var _ = objects.swap(objects.authorityName(), Optional.empty(), SecretEntries.of(ring));
            LOG.log(Logger.Level.INFO, "Created the certificate authority");
        }
        return ring;
    }

    private String howToStartAfresh() {
        return "annotate it with " + REPLACEMENT + "=true to get a new authority, which clients must then be given";
    }

    /** Empty for a damaged copy, which is simply written again. */
    private static Optional<X509Certificate> certificateOf(Secret peer) {
        try {
            return Optional.of(SecretEntries.certificates(peer, SecretEntries.MOUNTED + ".crt")
                    .getFirst());
        } catch (IllegalArgumentException _) {
            return Optional.empty();
        }
    }

    private void refuseBackup(Secret stored, Secret peer, Instant now) {
        if (certificateOf(peer)
                .filter(inUse -> parse(stored).isOvertakenBy(inUse, now))
                .isPresent()) {
            String message = "Secret " + objects.authorityName() + " is from before a rotation, and would bring back a"
                    + " retired authority, so nothing is renewed. Restore a later one, or " + howToStartAfresh();
            events.warning(stored, "AuthorityOutdated", message);
            throw new IllegalStateException(message);
        }
    }

    private Keyring advance(Secret stored, Instant now) {
        Keyring ring = parse(stored);
        Step step = planner.plan(ring, request(stored), () -> laggard.apply(ring), now);
        if (!(step instanceof RotationPlanner.Wait)) {
            waitingSince = null;
            lastWait = "";
        }
        Keyring next = issuer.after(step, ring, now);
        switch (step) {
            case RotationPlanner.Rest() -> {}
            case RotationPlanner.Wait(String why) -> reportWait(stored, why, now);
            case RotationPlanner.Found() -> replace(Optional.of(stored), next, "since it had expired");
            case RotationPlanner.Renew() -> store(stored, next, "CertificatesRenewed", "The certificates are renewed");
            case RotationPlanner.Announce(Instant noticeEnds, boolean isRequested) -> {
                if (isRequested) {
                    stored.getMetadata().getAnnotations().remove(REQUEST);
                }
                store(
                        stored,
                        next,
                        "AuthorityAnnounced",
                        "A new certificate authority is published beside the old one. It signs from "
                                + noticeEnds.truncatedTo(ChronoUnit.SECONDS)
                                + " on, and by then every client must trust it");
            }
            case RotationPlanner.Switch() ->
                store(stored, next, "AuthoritySwitched", "The new certificate authority has signed the certificates");
            case RotationPlanner.Retire() ->
                store(stored, next, "AuthorityRetired", "The old certificate authority is no longer trusted");
        }
        return next;
    }

    private void replace(Optional<Secret> stored, Keyring ring, String why) {
        Secret written = objects.swap(objects.authorityName(), stored, SecretEntries.of(ring));
        String message = "The certificate authority is replaced without notice, " + why
                + ". New connections fail until members and clients have the new one";
        LOG.log(Logger.Level.WARNING, message);
        events.warning(written, "AuthorityReplaced", message);
    }

    private void store(Secret stored, Keyring next, String reason, String message) {
        Secret written = objects.swap(objects.authorityName(), Optional.of(stored), SecretEntries.of(next));
        LOG.log(Logger.Level.INFO, message);
        events.normal(written, reason, message);
    }

    private void reportWait(Secret stored, String why, Instant now) {
        if (waitingSince == null) {
            waitingSince = now;
        }
        String message = "The rotation of the certificate authority waits: " + why;
        if (!why.equals(lastWait)) {
            lastWait = why;
            LOG.log(Logger.Level.INFO, Text.escape(message));
        }
        if (isStalled(now)) {
            events.warning(stored, "RotationStalled", message);
        }
    }

    /** A request that cannot be read must not keep certificates from being renewed. */
    private Optional<Duration> request(Secret stored) {
        try {
            return Optional.ofNullable(stored.getMetadata().getAnnotations().get(REQUEST))
                    .map(text -> Duration.ofMillis(Durations.parseMs(text)));
        } catch (IllegalArgumentException e) {
            events.warning(stored, "InvalidRequest", REQUEST + ": " + e.getMessage());
            return Optional.empty();
        }
    }

    private Keyring parse(Secret stored) {
        if (parsed == null || !parsed.data().equals(stored.getData())) {
            try {
                parsed = new Parsed(stored.getData(), SecretEntries.keyring(stored));
            } catch (RuntimeException e) {
                // Without its cause, which would be all that the log shows.
                throw new IllegalStateException(
                        e.getMessage() + "; restore Secret " + objects.authorityName() + ", or " + howToStartAfresh());
            }
        }
        return parsed.ring();
    }
}
