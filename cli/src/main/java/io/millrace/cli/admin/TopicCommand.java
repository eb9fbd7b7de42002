package io.millrace.cli.admin;

import io.millrace.cli.command.Subcommand;
import picocli.CommandLine.Command;

/** {@code millrace topic}. */
@Command(
        name = "topic",
        description = "Create, list, describe, change, delete and restore topics.",
        synopsisSubcommandLabel = "COMMAND",
        subcommands = {
            TopicCreate.class,
            TopicList.class,
            TopicDescribe.class,
            TopicAlter.class,
            TopicDelete.class,
            TopicUndelete.class,
            TopicRestore.class,
            TopicDeleteRecords.class
        },
        footer = {"  millrace topic create orders --partitions 6", "  millrace topic describe orders"})
public final class TopicCommand extends Subcommand {}
