package io.millrace.cli.admin;

import io.millrace.api.Text;
import io.millrace.cli.command.Subcommand;
import io.millrace.cli.console.CommandFailure;
import io.millrace.cli.console.Figures;
import io.millrace.cli.console.Json;
import io.millrace.cli.console.Table;
import io.millrace.client.Admin;
import io.millrace.v1.RestoreTopicRequest;
import io.millrace.v1.RestoreTopicResponse;
import io.millrace.v1.RestoredPartition;
import io.millrace.v1.StoredTopic;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "restore",
        description = {
            "Bring a topic back from the object store, with its offsets, or list what the store holds.",
            "It gets the settings that it had, but for those given here. Records that were never uploaded are lost."
        },
        footer = {
            "  millrace topic restore --list",
            "  millrace topic restore ledger --dry-run",
            "  millrace topic restore ledger --take-over --retention-time forever"
        })
final class TopicRestore extends Subcommand {
    // The broker lists every object of the topic before it answers.
    private static final Duration PATIENCE = Duration.ofMinutes(30);

    @Parameters(paramLabel = "NAME", arity = "0..1", description = "The name that the topic had.")
    String name = "";

    @Option(names = "--list", description = "List the stored topics, or those of this name, and restore nothing.")
    boolean list;

    @Option(names = "--id", paramLabel = "ID", description = "Which of several stored topics of that name.")
    @Nullable
    UUID id;

    @Option(names = "--as", paramLabel = "NAME", description = "Give it another name.")
    String newName = "";

    @Option(
            names = "--take-over",
            description = "Let retention and deletion remove the stored topic's objects. Only if its cluster is gone"
                    + " for good.")
    boolean takeOver;

    @Mixin
    SettingOptions settings = new SettingOptions();

    @Override
    public void run() {
        RestoreTopicRequest request = RestoreTopicRequest.newBuilder()
                .setName(name)
                .setTopicId(Objects.toString(id, ""))
                .setNewName(newName)
                .setSpec(settings.spec())
                .setTakeOver(takeOver)
                .setDryRun(settings.dryRun)
                .build();
        if (!list && name.isEmpty()) {
            throw CommandFailure.invalid("name the topic to restore, or see what there is with --list");
        }
        if (list
                && (id != null
                        || takeOver
                        || !newName.isEmpty()
                        || request.getSpec().getSerializedSize() > 0)) {
            throw CommandFailure.invalid("--list restores nothing, and takes only a name");
        }
        server().use(client -> {
            Admin admin = client.admin().withTimeout(PATIENCE);
            if (list) {
                print(admin.listStoredTopics(name));
            } else {
                print(admin.restoreTopic(request));
            }
        });
    }

    private void print(List<StoredTopic> topics) {
        if (wantsJson()) {
            List<Json> stored = topics.stream().map(TopicRestore::json).toList();
            console().print(new Json().put("topics", stored).render());
            return;
        }
        if (topics.isEmpty()) {
            console().note("The object store holds no " + (name.isEmpty() ? "topics." : "topic of that name."));
            return;
        }
        Table table = new Table().row("NAME", "ID", "CLUSTER", "PARTITIONS", "CREATED");
        for (StoredTopic topic : topics) {
            table.row(
                    topic.getName(),
                    topic.getTopicId(),
                    topic.getClusterId(),
                    topic.hasSpec() ? topic.getSpec().getPartitions() : "?",
                    topic.hasSpec() ? Figures.time(topic.getCreatedAtMs()) : "?");
            if (!topic.getProblem().isEmpty()) {
                console().warn(Text.escape("topic/" + topic.getName() + ": " + topic.getProblem()));
            }
        }
        console().print(table.render());
    }

    private void print(RestoreTopicResponse restored) {
        String topic = "topic/" + restored.getTopic().getName();
        restored.getWarningsList().forEach(warning -> console().warn(topic + ": " + warning));
        if (wantsJson()) {
            List<Json> partitions = restored.getPartitionsList().stream()
                    .map(TopicRestore::json)
                    .toList();
            Json result = new Json()
                    .put("result", "restored")
                    .put("dryRun", settings.dryRun)
                    .put("warnings", restored.getWarningsList())
                    .put("topic", TopicJson.of(restored.getTopic()))
                    .put("source", json(restored.getSource()))
                    .put("partitions", partitions);
            console().print(result.render());
            return;
        }
        Table table = new Table().row("PARTITION", "START", "END", "MISSING", "SIZE", "LAST APPEND");
        for (RestoredPartition partition : restored.getPartitionsList()) {
            table.row(
                    partition.getPartition(),
                    partition.getLogStartOffset(),
                    partition.getEndOffset(),
                    partition.getMissingOffsets(),
                    Figures.size(partition.getSizeBytes()),
                    partition.hasLastAppendMs() ? Figures.time(partition.getLastAppendMs()) : "-");
        }
        console().print(topic + " restored" + (settings.dryRun ? " (dry run)" : "") + "\n\n" + table.render());
    }

    private static Json json(StoredTopic topic) {
        return new Json()
                .put("name", topic.getName())
                .put("id", topic.getTopicId())
                .put("clusterId", topic.getClusterId())
                .put("createdAt", topic.hasSpec() ? Figures.time(topic.getCreatedAtMs()) : null)
                .put("spec", topic.hasSpec() ? TopicJson.of(topic.getSpec()) : null)
                .put("problem", topic.getProblem().isEmpty() ? null : topic.getProblem());
    }

    private static Json json(RestoredPartition partition) {
        return new Json()
                .put("partition", partition.getPartition())
                .put("logStartOffset", partition.getLogStartOffset())
                .put("endOffset", partition.getEndOffset())
                .put("missingOffsets", partition.getMissingOffsets())
                .put("sizeBytes", partition.getSizeBytes())
                .put("lastAppendAt", partition.hasLastAppendMs() ? Figures.time(partition.getLastAppendMs()) : null);
    }
}
