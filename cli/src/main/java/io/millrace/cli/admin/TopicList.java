package io.millrace.cli.admin;

import io.millrace.api.SpecFields;
import io.millrace.cli.command.Subcommand;
import io.millrace.cli.console.CommandFailure;
import io.millrace.cli.console.Figures;
import io.millrace.cli.console.Json;
import io.millrace.cli.console.Table;
import io.millrace.client.Admin;
import io.millrace.v1.Topic;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "list",
        description = "List the topics.",
        footer = {"  millrace topic list", "  millrace topic list -o json | jq -r '.topics[].name'"})
final class TopicList extends Subcommand {
    @Option(names = "--deleted", description = "List the topics in the trash instead.")
    boolean deleted;

    @Option(names = "--internal", description = "List Millrace's own topics too.")
    boolean internal;

    @Override
    public void run() {
        if (deleted && internal) {
            throw CommandFailure.invalid("use --deleted or --internal, not both");
        }
        server().use(client -> {
            Admin admin = client.admin();
            if (deleted) {
                print(admin.listDeletedTopics());
            } else {
                print(internal ? admin.listTopicsWithInternal() : admin.listTopics());
            }
        });
    }

    private void print(List<Topic> topics) {
        if (wantsJson()) {
            console()
                    .print(new Json()
                            .put("topics", topics.stream().map(TopicJson::of).toList())
                            .render());
        } else if (topics.isEmpty()) {
            console()
                    .note(
                            deleted
                                    ? "The trash is empty."
                                    : "No topics yet; create one with \"millrace topic create NAME\".");
        } else {
            console().print((deleted ? trash(topics) : live(topics)).render());
        }
    }

    private static Table live(List<Topic> topics) {
        Table table = new Table().row("NAME", "PARTITIONS", "REPLICAS", "RETENTION", "DURABILITY");
        for (Topic topic : topics) {
            Map<String, String> settings = SpecFields.of(topic.getSpec());
            boolean sizeLimited = topic.getSpec().getRetention().getBytes() != SpecFields.UNLIMITED;
            table.row(
                    topic.getName(),
                    topic.getSpec().getPartitions(),
                    topic.getSpec().getReplicas(),
                    settings.get("retention.time") + (sizeLimited ? "," + settings.get("retention.bytes") : ""),
                    SpecFields.spell(topic.getSpec().getDurability()));
        }
        return table;
    }

    private static Table trash(List<Topic> topics) {
        Table table = new Table().row("NAME", "ID", "PARTITIONS", "DELETED", "KEPT UNTIL");
        for (Topic topic : topics) {
            table.row(
                    topic.getName(),
                    topic.getId(),
                    topic.getSpec().getPartitions(),
                    Figures.time(topic.getDeletedAtMs()),
                    Figures.time(topic.getPurgeAtMs()));
        }
        return table;
    }
}
