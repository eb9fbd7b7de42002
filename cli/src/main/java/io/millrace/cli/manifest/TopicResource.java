package io.millrace.cli.manifest;

import io.millrace.v1.TopicSpec;
import java.util.Map;

/** A Topic resource whose form has been checked. */
public record TopicResource(String name, TopicSpec spec, Location location, Map<String, Location> settings)
        implements Resource {
    @Override
    public String noun() {
        return "topic";
    }
}
