package io.millrace.cli.manifest;

import io.millrace.v1.GroupSpec;
import java.util.Map;

/** A ConsumerGroup resource whose form has been checked. */
public record GroupResource(String name, GroupSpec spec, Location location, Map<String, Location> settings)
        implements Resource {
    @Override
    public String noun() {
        return "group";
    }
}
