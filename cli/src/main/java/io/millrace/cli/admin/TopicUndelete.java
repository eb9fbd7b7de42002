package io.millrace.cli.admin;

import io.millrace.client.Admin;
import io.millrace.v1.Topic;
import io.millrace.v1.UndeleteTopicRequest;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "undelete",
        description = "Bring a topic back from the trash, with its settings and records.",
        footer = {"  millrace topic list --deleted", "  millrace topic undelete orders"})
final class TopicUndelete extends TrashCommand {
    @Option(
            names = "--id",
            paramLabel = "ID",
            description = "Which of several deleted topics of that name. Default: the one deleted last.")
    @Nullable
    UUID id;

    @Override
    Topic move(Admin admin) {
        return admin.undeleteTopic(UndeleteTopicRequest.newBuilder()
                .setName(name)
                .setTopicId(Objects.toString(id, ""))
                .build());
    }

    @Override
    String outcome(Topic topic) {
        return "undeleted";
    }
}
