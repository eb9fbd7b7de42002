package io.millrace.cli.admin;

import picocli.CommandLine.Command;

@Command(
        name = "describe",
        description = "Show a topic's settings and each partition's replicas, offsets and size.",
        footer = "  millrace topic describe orders")
final class TopicDescribe extends NamedTopicCommand {
    @Override
    public void run() {
        server().use(client -> {
            TopicReport report = new TopicReport(client.admin().describeTopic(name));
            console().print(wantsJson() ? report.json().render() : report.text());
        });
    }
}
