package io.millrace.cli;

import io.millrace.cli.command.Subcommand;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.UnmatchedArgumentException;

/** Picocli's own help command goes only one level down. */
@Command(name = "help", description = "Show a command's help.", footer = "  millrace help topic create")
final class HelpCommand extends Subcommand {
    @Parameters(paramLabel = "COMMAND", description = "The command, and its subcommand if it has any.")
    List<String> words = List.of();

    @Override
    public void run() {
        CommandLine level = command().root().commandLine();
        for (String word : words) {
            CommandLine next = level.getSubcommands().get(word);
            if (next == null) {
                throw new UnmatchedArgumentException(level, List.of(word));
            }
            level = next;
        }
        console().print(level.getUsageMessage(Ansi.OFF));
    }
}
