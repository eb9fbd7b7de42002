package io.millrace.cli.admin;

import io.millrace.api.KafkaConfigs;
import io.millrace.api.SpecFields;
import io.millrace.cli.console.Figures;
import io.millrace.cli.console.Json;
import io.millrace.cli.manifest.SpecField;
import io.millrace.v1.Topic;
import io.millrace.v1.TopicSpec;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** A topic as JSON. Its spec is spelt as in a Topic resource, and can be pasted into one. */
final class TopicJson {
    private TopicJson() {}

    static Json of(Topic topic) {
        Json json = new Json()
                .put("name", topic.getName())
                .put("id", topic.getId())
                .put("createdAt", Figures.time(topic.getCreatedAtMs()));
        if (topic.hasDeletedAtMs()) {
            json.put("deletedAt", Figures.time(topic.getDeletedAtMs()))
                    .put("purgeAt", Figures.time(topic.getPurgeAtMs()));
        }
        if (!topic.getResource().isEmpty()) {
            json.put("resource", topic.getResource()).put("orphaned", topic.getOrphaned());
        }
        return json.put("spec", of(topic.getSpec()));
    }

    static Json of(TopicSpec spec) {
        Json json = new Json();
        Map<String, String> values = SpecFields.of(spec);
        for (SpecField field : SpecField.ALL) {
            String text = Objects.requireNonNull(values.get(field.path()));
            String[] names = field.path().split("\\.", -1);
            Json parent = json;
            for (int i = 0; i < names.length - 1; i++) {
                parent = parent.child(names[i]);
            }
            parent.put(
                    names[names.length - 1],
                    switch (field.type()) {
                        case INTEGER -> Integer.valueOf(text);
                        case BOOLEAN -> Boolean.valueOf(text);
                        case TEXT -> text;
                        case LIST -> SpecField.items(text);
                    });
        }
        new TreeMap<>(spec.getKafkaConfigsMap())
                .forEach((name, value) -> json.child(KafkaConfigs.FIELD).put(name, value));
        return json;
    }
}
