package io.millrace.cli.transaction;

import io.millrace.cli.command.Subcommand;
import picocli.CommandLine.Parameters;

/** A command about one name's transaction. */
abstract class NamedTransactionCommand extends Subcommand {
    @Parameters(paramLabel = "NAME", description = "The name under which the transactions are written.")
    @SuppressWarnings("NullAway.Init")
    String name;
}
