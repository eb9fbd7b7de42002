package io.millrace.cli.admin;

import io.millrace.cli.console.CommandFailure;
import io.millrace.v1.AlterTopicRequest;
import io.millrace.v1.AlterTopicResponse;
import io.millrace.v1.TopicSpec;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "alter",
        description = "Change some of a topic's settings and keep the others.",
        footer = {
            "  millrace topic alter orders --partitions 12",
            "  millrace topic alter orders --set retention.time=1d"
        })
final class TopicAlter extends NamedTopicCommand {
    @Mixin
    SettingOptions settings = new SettingOptions();

    @Override
    public void run() {
        TopicSpec spec = settings.spec();
        if (spec.equals(TopicSpec.getDefaultInstance())) {
            throw CommandFailure.invalid("name a setting to change, such as --partitions 6 or --set retention.time=1d");
        }
        AlterTopicRequest request = AlterTopicRequest.newBuilder()
                .setName(name)
                .setSpec(spec)
                .setDryRun(settings.dryRun)
                .build();
        server().use(client -> {
            AlterTopicResponse altered = client.admin().alterTopic(request);
            new TopicChange(
                            altered.getTopic(),
                            false,
                            altered.getChangesList(),
                            altered.getWarningsList(),
                            settings.dryRun)
                    .print(console(), wantsJson());
        });
    }
}
