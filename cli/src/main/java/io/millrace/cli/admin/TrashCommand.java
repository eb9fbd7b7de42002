package io.millrace.cli.admin;

import io.millrace.client.Admin;
import io.millrace.v1.Topic;

/** A command that moves a topic into the trash or out of it. */
abstract class TrashCommand extends NamedTopicCommand {
    /** Makes the move, and returns the topic afterwards. */
    abstract Topic move(Admin admin);

    /** Returns what follows the topic's name in the report. */
    abstract String outcome(Topic topic);

    @Override
    public final void run() {
        server().use(client -> {
            Topic topic = move(client.admin());
            if (wantsJson()) {
                console().print(TopicJson.of(topic).render());
            } else {
                console().println("topic/" + name + " " + outcome(topic));
            }
        });
    }
}
