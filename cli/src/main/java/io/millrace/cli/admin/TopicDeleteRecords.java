package io.millrace.cli.admin;

import io.millrace.api.MillraceException;
import io.millrace.cli.command.Partitions;
import io.millrace.cli.console.CommandFailure;
import io.millrace.cli.console.Json;
import io.millrace.cli.console.Table;
import io.millrace.client.Admin;
import io.millrace.v1.DeleteRecordsRequest;
import io.millrace.v1.DescribeTopicResponse;
import io.millrace.v1.PartitionDescription;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "delete-records",
        description = "Delete a topic's oldest records, for good.",
        footer = {
            "  millrace topic delete-records orders --partition 2 --before 1500",
            "  millrace topic delete-records orders --all"
        })
final class TopicDeleteRecords extends NamedTopicCommand {
    @Option(names = "--before", paramLabel = "OFFSET", description = "Delete the records below this offset.")
    @Nullable
    Long before;

    @Option(names = "--all", description = "Delete all records that are there now.")
    boolean all;

    @Option(
            names = "--partition",
            paramLabel = "N",
            description = "Only in this partition. --before needs it if the topic has several.")
    @Nullable
    Integer partition;

    private record Deletion(int partition, long deleted, long logStartOffset) {}

    @Override
    public void run() {
        if (all == (before != null)) {
            throw CommandFailure.invalid("say what to delete with either --before OFFSET or --all");
        }
        if (before != null && before < 0) {
            throw CommandFailure.invalid("--before must not be negative; to delete every record, use --all");
        }
        server().use(client -> print(delete(client.admin())));
    }

    private List<Deletion> delete(Admin admin) {
        DescribeTopicResponse topic = admin.describeTopic(name);
        List<PartitionDescription> chosen =
                partition == null ? topic.getPartitionsList() : List.of(Partitions.require(topic, partition));
        if (!all && chosen.size() > 1) {
            throw CommandFailure.invalid("each of the topic's " + chosen.size()
                    + " partitions has offsets of its own; name one with --partition");
        }
        List<Deletion> deletions = new ArrayList<>();
        for (PartitionDescription log : chosen) {
            try {
                long start = admin.deleteRecords(DeleteRecordsRequest.newBuilder()
                        .setTopic(name)
                        .setTopicId(topic.getTopic().getId())
                        .setPartition(log.getPartition())
                        .setBeforeOffset(before == null ? log.getHighWatermark() : before)
                        .build());
                deletions.add(new Deletion(log.getPartition(), start - log.getLogStartOffset(), start));
            } catch (MillraceException e) {
                if (!deletions.isEmpty()) {
                    console().warn("the partitions below " + log.getPartition() + " have been emptied");
                }
                throw e;
            }
        }
        return deletions;
    }

    private void print(List<Deletion> deletions) {
        if (wantsJson()) {
            List<Json> partitions = deletions.stream()
                    .map(deletion -> new Json()
                            .put("partition", deletion.partition())
                            .put("deleted", deletion.deleted())
                            .put("logStartOffset", deletion.logStartOffset()))
                    .toList();
            console()
                    .print(new Json()
                            .put("topic", name)
                            .put("partitions", partitions)
                            .render());
        } else {
            Table table = new Table().row("PARTITION", "DELETED", "START");
            deletions.forEach(
                    deletion -> table.row(deletion.partition(), deletion.deleted(), deletion.logStartOffset()));
            console().print(table.render());
        }
    }
}
