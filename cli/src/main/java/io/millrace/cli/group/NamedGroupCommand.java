package io.millrace.cli.group;

import io.millrace.cli.command.Subcommand;
import picocli.CommandLine.Parameters;

/** A command about one group. */
abstract class NamedGroupCommand extends Subcommand {
    @Parameters(paramLabel = "NAME", description = "The group's name.")
    @SuppressWarnings("NullAway.Init")
    String name;
}
