package io.millrace.cli.manifest;

import io.millrace.v1.TopicSpec;
import java.util.Map;

/**
 * A Topic resource whose form has been checked.
 *
 * @param name the topic's name: {@code spec.topicName}, or else {@code metadata.name}
 * @param location where that name is written
 * @param settings where each setting that the resource has is written, by its path below {@code spec}
 */
public record TopicResource(String name, TopicSpec spec, Location location, Map<String, Location> settings) {
    /** Returns where a setting is written, or else where the topic is named. */
    public Location locationOf(String path) {
        return settings.getOrDefault(path, location);
    }
}
