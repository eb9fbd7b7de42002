package io.millrace.cli.admin;

import io.millrace.cli.console.Console;
import io.millrace.cli.console.Json;
import io.millrace.v1.FieldChange;
import io.millrace.v1.Topic;
import java.util.List;
import java.util.stream.Collectors;

/** What apply, create or alter did to a topic, told as kubectl tells it. */
record TopicChange(Topic topic, boolean created, List<FieldChange> changes, List<String> warnings, boolean dryRun)
        implements Applied {
    /** Prints the warnings, and the result as a line or as JSON. */
    void print(Console console, boolean asJson) {
        warn(console);
        if (asJson) {
            console.print(json().render());
        } else {
            console.println(line());
        }
    }

    @Override
    public void warn(Console console) {
        warnings.forEach(warning -> console.warn("topic/" + topic.getName() + ": " + warning));
    }

    @Override
    public Json json() {
        return new Json()
                .put("result", result())
                .put("dryRun", dryRun)
                .put("changes", Applied.asJson(changes))
                .put("warnings", warnings)
                .put("topic", TopicJson.of(topic));
    }

    @Override
    public String line() {
        String changed = changes.stream()
                .map(change -> change.getField() + ": " + change.getBefore() + " -> " + change.getAfter())
                .collect(Collectors.joining(", ", " (", ")"));
        return "topic/" + topic.getName() + " " + result() + (changes.isEmpty() ? "" : changed)
                + (dryRun ? " (dry run)" : "");
    }

    private String result() {
        if (created) {
            return "created";
        }
        return changes.isEmpty() ? "unchanged" : "configured";
    }
}
