package io.millrace.cli.admin;

import io.millrace.cli.command.Subcommand;
import picocli.CommandLine.Parameters;

/** A command about one topic. */
abstract class NamedTopicCommand extends Subcommand {
    @Parameters(paramLabel = "NAME", description = "The topic's name.")
    @SuppressWarnings("NullAway.Init")
    String name;
}
