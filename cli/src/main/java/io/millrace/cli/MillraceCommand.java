package io.millrace.cli;

import io.millrace.cli.command.Subcommand;
import io.millrace.cli.console.Console;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Option;

/** The root of all commands. */
@Command(
        name = "millrace",
        description = "Runs and uses Millrace, a partitioned event log.",
        versionProvider = MillraceCommand.Version.class,
        synopsisSubcommandLabel = "COMMAND",
        exitCodeListHeading = "%nExit codes:%n",
        exitCodeList = {"0:Done.", "1:Failed.", "2:Wrong arguments or invalid input."},
        footer = {
            "  millrace server",
            "  millrace topic create orders --partitions 3",
            "  millrace produce orders --file orders.jsonl --key-field id",
            "  millrace consume orders --until-end"
        })
final class MillraceCommand extends Subcommand {
    private final Console console;

    @Option(
            names = {"-V", "--version"},
            versionHelp = true,
            order = 200,
            description = "Show the version.")
    boolean version;

    MillraceCommand(Console console) {
        this.console = console;
    }

    @Override
    protected Console console() {
        return console;
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            String version = Main.class.getPackage().getImplementationVersion();
            return new String[] {"millrace " + (version == null ? "(unpackaged)" : version)};
        }
    }
}
