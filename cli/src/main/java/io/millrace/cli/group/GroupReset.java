package io.millrace.cli.group;

import io.millrace.api.Text;
import io.millrace.cli.command.Times;
import io.millrace.cli.console.CommandFailure;
import io.millrace.cli.console.Figures;
import io.millrace.cli.console.Json;
import io.millrace.cli.console.Table;
import io.millrace.v1.LogPosition;
import io.millrace.v1.OffsetChange;
import io.millrace.v1.PartitionOffset;
import io.millrace.v1.ResetGroupRequest;
import io.millrace.v1.ResetGroupResponse;
import io.millrace.v1.ResetTarget;
import java.time.Instant;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "reset",
        description = {
            "Move a group's offsets. Its members stay connected, and go on from there.",
            "TIME is ISO-8601 (2026-12-01T09:30:00Z; local time without a zone) or a duration ago (15m)."
        },
        footer = {
            "  millrace group reset billing --to earliest --topic orders",
            "  millrace group reset billing --to 1h --dry-run",
            "  millrace group reset billing --offset orders:2=1500"
        })
final class GroupReset extends NamedGroupCommand {
    private static final Pattern OFFSET = Pattern.compile("([^:]+):([0-9]{1,9})=([0-9]{1,18})");

    @Option(names = "--to", paramLabel = "PLACE", description = "earliest, latest or a TIME.")
    @Nullable
    String to;

    @Option(
            names = "--topic",
            paramLabel = "TOPIC",
            split = ",",
            hideParamSyntax = true,
            description = "With --to, only this topic; repeatable. Default: all of the group's.")
    List<String> topics = List.of();

    @Option(
            names = "--offset",
            paramLabel = "TOPIC:PARTITION=OFFSET",
            split = ",",
            hideParamSyntax = true,
            description = "The next offset to read in one partition; repeatable.")
    List<String> offsets = List.of();

    @Option(names = "--dry-run", description = "Show the result, and change nothing.")
    boolean dryRun;

    @Override
    public void run() {
        ResetGroupRequest request = ResetGroupRequest.newBuilder()
                .setGroup(name)
                .setTarget(target())
                .setDryRun(dryRun)
                .build();
        server().use(client -> print(client.admin().groups().reset(request)));
    }

    private ResetTarget.Builder target() {
        if ((to == null) == offsets.isEmpty()) {
            throw CommandFailure.invalid("say where to go with either --to or --offset");
        }
        ResetTarget.Builder target = ResetTarget.newBuilder().addAllTopics(topics);
        if (to == null) {
            if (!topics.isEmpty()) {
                throw CommandFailure.invalid("--topic goes with --to; each --offset names its own topic");
            }
            return target.addAllOffsets(offsets.stream().map(GroupReset::offset).toList());
        }
        if (to.equalsIgnoreCase("earliest")) {
            return target.setPosition(LogPosition.LOG_POSITION_EARLIEST);
        }
        if (to.equalsIgnoreCase("latest")) {
            return target.setPosition(LogPosition.LOG_POSITION_LATEST);
        }
        if (to.matches("[0-9]+")) {
            throw CommandFailure.invalid("each partition has its own offsets; use --offset TOPIC:PARTITION=" + to);
        }
        Instant now = Instant.now();
        long timeMs = Times.require("--to", to, now, "earliest, latest, ");
        if (timeMs > now.toEpochMilli()) {
            console().warn("--to is in the future; a partition with no record that late goes to its end");
        }
        return target.setTimestampMs(timeMs);
    }

    private static PartitionOffset offset(String text) {
        Matcher parts = OFFSET.matcher(text);
        if (!parts.matches()) {
            throw CommandFailure.invalid(
                    "--offset " + Text.quote(text) + " is not TOPIC:PARTITION=OFFSET, such as orders:2=1500");
        }
        return PartitionOffset.newBuilder()
                .setTopic(parts.group(1))
                .setPartition(Integer.parseInt(parts.group(2)))
                .setOffset(Long.parseLong(parts.group(3)))
                .build();
    }

    private void print(ResetGroupResponse result) {
        if (result.getChangesCount() < result.getPartitions()) {
            console().warn("only the first " + result.getChangesCount() + " partitions are listed");
        }
        if (wantsJson()) {
            List<Json> changes = result.getChangesList().stream()
                    .map(change -> new Json()
                            .put("topic", change.getTopic())
                            .put("partition", change.getPartition())
                            .put("oldOffset", change.hasOldOffset() ? change.getOldOffset() : null)
                            .put("newOffset", change.getNewOffset()))
                    .toList();
            Json json = new Json().put("name", name).put("dryRun", dryRun).put("partitions", result.getPartitions());
            console().print(json.put("changes", changes).render());
            return;
        }
        Table table = new Table().row("TOPIC", "PARTITION", "OLD", "NEW", "CHANGE");
        for (OffsetChange change : result.getChangesList()) {
            long distance = change.getNewOffset() - change.getOldOffset();
            table.row(
                    change.getTopic(),
                    change.getPartition(),
                    change.hasOldOffset() ? change.getOldOffset() : "-",
                    change.getNewOffset(),
                    change.hasOldOffset() ? (distance > 0 ? "+" : "") + distance : "-");
        }
        console().print(table.render());
        console()
                .println("group/" + name + " reset in " + Figures.count(result.getPartitions(), "partition")
                        + (dryRun ? " (dry run)" : ""));
    }
}
