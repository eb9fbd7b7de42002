package io.millrace.broker.server;

import io.millrace.base.Clock;
import io.millrace.base.SystemDisk;
import io.millrace.broker.log.DiskSpace;
import io.millrace.broker.s3.S3Settings;
import io.millrace.broker.s3.S3Store;
import io.millrace.broker.tiering.DirectoryStore;
import io.millrace.broker.tiering.ObjectStore;
import io.millrace.broker.tiering.Tier;
import io.millrace.broker.volume.Volume;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.Objects;
import java.util.Random;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/** Gives a broker the object store that its flags name. No thread starts until a topic uses it. */
final class TierSetup {
    private static final String DEFAULT_DIRECTORY = "tiered";

    private TierSetup() {}

    /** Returns null if the broker has no store. */
    static @Nullable Tier open(ServerOptions options, Volume volume, DiskSpace space) throws IOException {
        TierOptions flags = options.tiering;
        if (!flags.bucket.isEmpty()) {
            S3Settings bucket = bucketOf(flags);
            return tier(new S3Store(bucket), bucket.name(), flags);
        }
        if (!flags.directory.isEmpty()) {
            Path root = Path.of(flags.directory).toAbsolutePath().normalize();
            LongPredicate takeSpace = root.startsWith(volume.root()) ? space::tryTake : _ -> true;
            DirectoryStore shared = new DirectoryStore(new SystemDisk(), root, takeSpace);
            try {
                return tier(shared, "directory " + shared.identify(new SecureRandom()), flags);
            } catch (IOException e) {
                throw new IOException("cannot use --tier-dir " + root + ": " + e, e);
            }
        }
        if (!options.runsController()) {
            return null;
        }
        return tier(
                new DirectoryStore(new SystemDisk(), volume.root().resolve(DEFAULT_DIRECTORY), space::tryTake),
                "a directory on volume " + volume.identity().volumeId(),
                flags);
    }

    static S3Settings bucketOf(TierOptions flags) {
        boolean isAws = flags.endpoint.isEmpty();
        String region = !flags.region.isEmpty() ? flags.region : isAws ? null : "us-east-1";
        return new S3Settings(
                flags.bucket,
                flags.prefix,
                isAws ? null : URI.create(flags.endpoint),
                region,
                Objects.requireNonNullElse(flags.pathStyle, !isAws),
                flags.timeoutMs);
    }

    private static Tier tier(ObjectStore store, String name, TierOptions flags) {
        long cacheBytes = Math.min(flags.cacheBytes, Runtime.getRuntime().maxMemory() / 4);
        return new Tier(
                store,
                new Tier.Settings(name, cacheBytes, Tier.BLOCK_BYTES),
                new Tier.Workers(
                        Node.pool("tier-upload", 4),
                        Node.pool("tier-chore", 8),
                        Node.pool("tier-read", Tier.READ_THREADS),
                        Node.pool("tier-survey", 2)),
                Clock.SYSTEM,
                new Random());
    }
}
