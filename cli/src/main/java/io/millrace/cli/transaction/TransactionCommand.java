package io.millrace.cli.transaction;

import io.millrace.cli.command.Subcommand;
import picocli.CommandLine.Command;

/** {@code millrace transaction}. */
@Command(
        name = "transaction",
        description = "List, describe and abort transactions.",
        synopsisSubcommandLabel = "COMMAND",
        subcommands = {TransactionList.class, TransactionDescribe.class, TransactionAbort.class},
        footer = {"  millrace transaction list --open", "  millrace transaction abort billing-1"})
public final class TransactionCommand extends Subcommand {}
