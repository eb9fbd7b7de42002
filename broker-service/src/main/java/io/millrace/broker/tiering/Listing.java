package io.millrace.broker.tiering;

import io.millrace.broker.log.EpochHistory;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a partition's folders held when they were listed. It may be stale, so it proves only what it shows. Keys of any
 * other form are left alone.
 *
 * @param uploads those with both a manifest and batches of the size that it names
 * @param leftovers the other attempts, which may be abandoned or still under way
 */
record Listing(List<Upload> uploads, List<Leftover> leftovers, List<StartMarker> markers) {
    private static final Pattern ATTEMPT = Pattern.compile("(\\d{20})-(\\d{1,19})-(\\d{1,10})-([0-9a-f]{20})\\.log"
            + "(\\.begun|\\.(\\d{1,10})\\.(\\d{1,19})\\.(-?\\d{1,19})\\.(-?\\d{1,19})\\.manifest)?");
    private static final Pattern MARKER = Pattern.compile("(\\d{20})-(\\d{1,10})\\.start");

    /**
     * The objects of an attempt that no reader needs, as far as the listing shows.
     *
     * @param described what its manifest's key says, if it has one
     */
    record Leftover(
            UploadId id, List<String> keys, @Nullable Upload described) {
        /** Whether it names an object that the finished upload of the same id consists of. */
        boolean isPartOfUpload() {
            return !keys.equals(List.of(id.intentKey()));
        }
    }

    static Listing of(ObjectStore store, List<Folder> folders) throws IOException {
        Parser parser = new Parser();
        for (Folder folder : folders) {
            parser.list(store, folder, "", () -> false);
        }
        return parser.result();
    }

    /** Lists what ends above {@code offset}, and stops after the first page with which that is {@code enough}. */
    static Listing above(ObjectStore store, Folder folder, long offset, Predicate<Listing> enough) throws IOException {
        Parser parser = new Parser();
        parser.list(store, folder, folder.keyAt(offset + 1), () -> enough.test(parser.result()));
        return parser.result();
    }

    boolean isEmpty() {
        return uploads.isEmpty() && leftovers.isEmpty() && markers.isEmpty();
    }

    /** Adds what was known earlier. An upload that this listing lacks is not taken for gone until a read says so. */
    Listing besides(Listing earlier) {
        Set<UploadId> finished = earlier.uploads.stream().map(Upload::id).collect(Collectors.toSet());
        return new Listing(
                Stream.concat(earlier.uploads.stream(), uploads.stream())
                        .distinct()
                        .toList(),
                leftovers.stream()
                        .filter(leftover -> !(finished.contains(leftover.id()) && leftover.isPartOfUpload()))
                        .toList(),
                Stream.concat(earlier.markers.stream(), markers.stream())
                        .distinct()
                        .toList());
    }

    /** The highest leader epoch in which anything was stored, or -1. */
    int latestEpoch() {
        return IntStream.concat(
                        Stream.concat(
                                        uploads.stream().map(Upload::id),
                                        leftovers.stream().map(Leftover::id))
                                .mapToInt(UploadId::leaderEpoch),
                        markers.stream().mapToInt(StartMarker::leaderEpoch))
                .reduce(EpochHistory.NO_EPOCH, Math::max);
    }

    private static final class Attempt {
        final List<String> keys = new ArrayList<>();
        long storedBytes = -1;

        @Nullable
        Upload described;
    }

    private static final class Parser {
        private final Map<UploadId, Attempt> attempts = new LinkedHashMap<>();
        private final List<StartMarker> markers = new ArrayList<>();

        void list(ObjectStore store, Folder folder, String after, BooleanSupplier enough) throws IOException {
            ObjectStore.Page page = store.list(folder.prefix(), after);
            while (true) {
                for (ObjectStore.Entry entry : page.entries()) {
                    try {
                        add(folder, entry);
                    } catch (NumberFormatException _) {
                        // Not a key that Millrace makes.
                    }
                }
                if (!page.hasMore() || enough.getAsBoolean()) {
                    return;
                }
                page = store.list(folder.prefix(), page.entries().getLast().key());
            }
        }

        Listing result() {
            List<Upload> uploads = new ArrayList<>();
            List<Leftover> leftovers = new ArrayList<>();
            attempts.forEach((id, attempt) -> {
                Upload described = attempt.described;
                if (described != null && described.sizeBytes() == attempt.storedBytes) {
                    uploads.add(described);
                    if (attempt.keys.contains(id.intentKey())) {
                        leftovers.add(new Leftover(id, List.of(id.intentKey()), null));
                    }
                } else {
                    leftovers.add(new Leftover(id, List.copyOf(attempt.keys), described));
                }
            });
            return new Listing(uploads, leftovers, List.copyOf(markers));
        }

        private void add(Folder folder, ObjectStore.Entry entry) {
            String name = entry.key().substring(folder.prefix().length());
            Matcher key = ATTEMPT.matcher(name);
            if (key.matches()) {
                UploadId id = new UploadId(
                        folder, number(key, 2), number(key, 1), Integer.parseInt(key.group(3)), key.group(4));
                if (id.leaderEpoch() < folder.epochLimit() && id.baseOffset() < id.nextOffset()) {
                    add(id, key, entry);
                }
            } else if (key.usePattern(MARKER).matches() && Integer.parseInt(key.group(2)) < folder.epochLimit()) {
                markers.add(new StartMarker(folder, number(key, 1), Integer.parseInt(key.group(2))));
            }
        }

        private void add(UploadId id, Matcher key, ObjectStore.Entry entry) {
            Upload described = key.group(6) == null
                    ? null
                    : new Upload(id, Integer.parseInt(key.group(6)), number(key, 7), number(key, 8), number(key, 9));
            Attempt attempt = attempts.computeIfAbsent(id, _ -> new Attempt());
            attempt.keys.add(entry.key());
            if (described != null) {
                attempt.described = described;
            } else if (key.group(5) == null) {
                attempt.storedBytes = entry.sizeBytes();
            }
        }

        private static long number(Matcher key, int group) {
            return Long.parseLong(key.group(group));
        }
    }
}
