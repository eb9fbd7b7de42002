package io.millrace.broker.tiering;

import io.millrace.base.DamagedFileException;
import io.millrace.base.Envelope;
import io.millrace.internal.v1.TopicDescriptor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The objects that give each stored topic its name and settings, so that the store alone can restore it. */
final class Descriptors {
    static final String PREFIX = "topics/";

    private static final Envelope ENVELOPE = new Envelope("MTOP", 1);
    private static final String SUFFIX = ".topic";

    private final ObjectStore store;
    // By topic id, the latest that this process has stored.
    private final Map<String, TierPolicy> stored = new ConcurrentHashMap<>();
    // Two puts of one key at once would collide in a directory.
    private final Set<String> storing = ConcurrentHashMap.newKeySet();

    Descriptors(ObjectStore store) {
        this.store = store;
    }

    /** What the keys of all the versions of one topic's descriptor begin with. */
    static String prefixOf(String name, String clusterId, String topicId) {
        return PREFIX + name + "/" + clusterId + "/" + topicId + "/";
    }

    static boolean isDescriptor(String key) {
        return key.matches("topics/[\\w.-]+/[0-9a-f-]{36}/[0-9a-f-]{36}/\\d{20}\\.topic");
    }

    static TopicDescriptor read(ObjectStore store, String key) throws IOException {
        TopicDescriptor topic = TopicDescriptor.parseFrom(ENVELOPE.unwrap(store.get(key), Path.of(key)));
        if (!key.startsWith(prefixOf(topic.getName(), topic.getClusterId(), topic.getTopicId()))) {
            throw new DamagedFileException(Path.of(key), "it describes another topic");
        }
        return topic;
    }

    /** It does not block. */
    boolean isStored(TierPolicy policy) {
        TierPolicy known = stored.get(policy.topic().getTopicId());
        return known != null
                && (known.metadataVersion() >= policy.metadataVersion()
                        || known.topic().equals(policy.topic()));
    }

    /** Whether the store knows the topic, which tells it from another store. It blocks. */
    boolean exists(TierPolicy policy) throws IOException {
        TopicDescriptor topic = policy.topic();
        String prefix = prefixOf(topic.getName(), topic.getClusterId(), topic.getTopicId());
        return !store.list(prefix, "").entries().isEmpty();
    }

    /** Stores the topic's descriptor unless that is done, or being done for another partition. It blocks. */
    void ensureStored(TierPolicy policy) throws IOException {
        TopicDescriptor topic = policy.topic();
        if (isStored(policy) || !storing.add(topic.getTopicId())) {
            return;
        }
        try {
            String prefix = prefixOf(topic.getName(), topic.getClusterId(), topic.getTopicId());
            String key = prefix + String.format(Locale.ROOT, "%020d", policy.metadataVersion()) + SUFFIX;
            store.put(key, ENVELOPE.wrap(topic.toByteArray()));
            stored.put(topic.getTopicId(), policy);
            removeOlder(prefix, key);
        } finally {
            storing.remove(topic.getTopicId());
        }
    }

    /** Forgets the topics that are not among these. */
    void retain(Set<String> topicIds) {
        stored.keySet().removeIf(id -> !topicIds.contains(id));
    }

    private void removeOlder(String prefix, String key) {
        try {
            for (ObjectStore.Entry entry : store.list(prefix, "").entries()) {
                if (isDescriptor(entry.key()) && entry.key().compareTo(key) < 0) {
                    store.delete(entry.key());
                }
            }
        } catch (IOException _) {
            // Only the newest is read, and the next change or the purge removes the others.
        }
    }
}
