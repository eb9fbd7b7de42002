package io.millrace.cli.admin;

import io.millrace.v1.CreateTopicRequest;
import io.millrace.v1.Topic;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "create",
        description = {
            "Create a topic.",
            "By default it has one partition and up to three replicas, and keeps records for seven days."
        },
        footer = {
            "  millrace topic create orders --partitions 6",
            "  millrace topic create ledger --retention-time forever --durability Fsync --set segment.bytes=1Gi"
        })
final class TopicCreate extends NamedTopicCommand {
    @Mixin
    SettingOptions settings = new SettingOptions();

    @Override
    public void run() {
        CreateTopicRequest request = CreateTopicRequest.newBuilder()
                .setName(name)
                .setSpec(settings.spec())
                .setDryRun(settings.dryRun)
                .build();
        server().use(client -> {
            Topic topic = client.admin().createTopic(request);
            new TopicChange(topic, true, List.of(), List.of(), settings.dryRun).print(console(), wantsJson());
        });
    }
}
