package io.millrace.cli.group;

import io.millrace.v1.Group;
import picocli.CommandLine.Command;

/** Pauses or resumes a group. */
abstract class GroupPause extends NamedGroupCommand {
    @Command(
            name = "pause",
            description = "Stop a group's deliveries. Its members keep their partitions.",
            footer = "  millrace group pause billing")
    static final class Pause extends GroupPause {
        @Override
        public void run() {
            server().use(client -> print(client.admin().groups().pause(name), "paused"));
        }
    }

    @Command(name = "resume", description = "Let a paused group read on.", footer = "  millrace group resume billing")
    static final class Resume extends GroupPause {
        @Override
        public void run() {
            server().use(client -> print(client.admin().groups().resume(name), "resumed"));
        }
    }

    final void print(Group group, String outcome) {
        if (wantsJson()) {
            console().print(GroupReport.json(group).render());
        } else {
            console().println("group/" + name + " " + outcome);
        }
    }
}
