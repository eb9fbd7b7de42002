package io.millrace.cli.group;

import io.millrace.cli.console.Json;
import picocli.CommandLine.Command;

@Command(
        name = "delete",
        description = "Delete a group that has no members, with its offsets and settings, for good.",
        footer = "  millrace group delete billing")
final class GroupDelete extends NamedGroupCommand {
    @Override
    public void run() {
        server().use(client -> client.admin().groups().delete(name));
        if (wantsJson()) {
            console().print(new Json().put("name", name).put("deleted", true).render());
        } else {
            console().println("group/" + name + " deleted");
        }
    }
}
