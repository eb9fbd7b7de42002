package io.millrace.cli.admin;

import io.millrace.cli.console.Figures;
import io.millrace.client.Admin;
import io.millrace.v1.DeleteTopicRequest;
import io.millrace.v1.Topic;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "delete",
        description = {
            "Move a topic to the trash.",
            "Its name is free at once. It can be undeleted for a day, or less if a disk runs low."
        },
        footer = "  millrace topic delete orders")
final class TopicDelete extends TrashCommand {
    @Option(names = "--id", paramLabel = "ID", description = "Delete the topic only if it has this id.")
    @Nullable
    UUID id;

    @Override
    Topic move(Admin admin) {
        return admin.deleteTopic(DeleteTopicRequest.newBuilder()
                .setName(name)
                .setTopicId(Objects.toString(id, ""))
                .build());
    }

    @Override
    String outcome(Topic topic) {
        return "deleted (\"millrace topic undelete " + name + "\" brings it back until "
                + Figures.time(topic.getPurgeAtMs()) + ")";
    }
}
