package io.millrace.cli.manifest;

import io.millrace.cli.console.Spelling;
import java.util.Collection;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** Finds the setting that someone meant by a name that is not one. */
public final class FieldNames {
    /** What Kafka and its operators call our settings, without dots, dashes and case. */
    private static final Map<String, String> SYNONYMS = Map.ofEntries(
            Map.entry("replicationfactor", "replicas"),
            Map.entry("numpartitions", "partitions"),
            Map.entry("minisr", "minInSyncReplicas"),
            Map.entry("retentionms", "retention.time"),
            Map.entry("retentionsize", "retention.bytes"),
            Map.entry("segmentms", "segment.time"),
            Map.entry("segmentsize", "segment.bytes"),
            Map.entry("deleteretentionms", "compaction.tombstoneRetention"),
            Map.entry("mincompactionlagms", "compaction.minLag"),
            Map.entry("maxcompactionlagms", "compaction.maxLag"),
            Map.entry("maxmessagebytes", "maxBatchBytes"),
            Map.entry("messagetimestamptype", "timestampType"));

    private FieldNames() {}

    /** Returns the path of the setting that {@code path} most likely stands for. */
    public static Optional<String> meantSetting(String path) {
        String folded = path.toLowerCase(Locale.ROOT).replaceAll("[._-]", "");
        return Optional.ofNullable(SYNONYMS.get(folded)).or(() -> Spelling.closest(path, SpecField.paths()));
    }

    /** Returns the end of the sentence that refuses {@code name}, a field of the mapping at {@code parent}. */
    static String advice(String parent, String name, Collection<String> known) {
        if (parent.equals("spec") && SpecField.at(name).isPresent()) {
            return "write it nested, as " + nested(name);
        }
        Optional<String> meant = Spelling.closest(name, known);
        if (parent.equals("spec") || parent.startsWith("spec.")) {
            String path = (parent + "." + name).substring("spec.".length());
            String synonym = SYNONYMS.get(path.toLowerCase(Locale.ROOT).replaceAll("[._-]", ""));
            if (synonym != null) {
                return "did you mean spec." + synonym + "?";
            }
        }
        if (meant.isPresent()) {
            return "did you mean \"" + meant.get() + "\"?";
        }
        if (SpecField.paths().stream().anyMatch(path -> path.equals(name) || path.startsWith(name + "."))
                || name.equals("topicName")) {
            return "it belongs directly under spec, so check its indentation";
        }
        return "the fields here are " + String.join(", ", known);
    }

    private static String nested(String path) {
        int dot = path.indexOf('.');
        return dot < 0 ? path + ": ..." : path.substring(0, dot) + ": {" + nested(path.substring(dot + 1)) + "}";
    }
}
