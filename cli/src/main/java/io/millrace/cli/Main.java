package io.millrace.cli;

import picocli.CommandLine;
import picocli.CommandLine.Command;

/** Runs the {@code millrace} command. */
@Command(name = "millrace", mixinStandardHelpOptions = true, subcommands = CommandLine.HelpCommand.class)
public final class Main {
    private Main() {}

    /** Runs one command and exits with its code. */
    public static void main(String[] args) {
        CommandLine command = new CommandLine(new Main());
        command.getCommandSpec().version("millrace " + Main.class.getPackage().getImplementationVersion());
        System.exit(command.execute(args));
    }
}
