package io.millrace.cli.command;

import io.millrace.cli.console.CommandFailure;
import io.millrace.cli.console.Console;
import java.util.Locale;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/**
 * What every command has. The options may stand at any level of the command line, and the last one counts. Unless
 * {@link #run} is overridden, the command is a group that needs a subcommand.
 */
@Command(
        sortOptions = false,
        abbreviateSynopsis = true,
        usageHelpWidth = 100,
        descriptionHeading = "%n",
        parameterListHeading = "%n",
        optionListHeading = "%nOptions:%n",
        commandListHeading = "%nCommands:%n",
        footerHeading = "%nExamples:%n")
public abstract class Subcommand implements Runnable {
    private static final String DEFAULT_SERVER = "127.0.0.1:7070";
    private static final int AFTER_OWN_OPTIONS = 100;

    enum Format {
        TABLE,
        JSON;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    @Spec
    @SuppressWarnings("NullAway.Init")
    CommandSpec command;

    @Option(
            names = "--server",
            paramLabel = "HOST:PORT",
            order = AFTER_OWN_OPTIONS,
            description = "A broker. Default: $MILLRACE_SERVER, or " + DEFAULT_SERVER + ".")
    @Nullable
    String server;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            order = AFTER_OWN_OPTIONS + 1,
            description = "table (the default) or json.")
    @Nullable
    Format format;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            order = AFTER_OWN_OPTIONS + 2,
            description = "Show this help.")
    boolean help;

    @Override
    public void run() {
        console().printToStderr(command.commandLine().getUsageMessage(Ansi.OFF));
        throw CommandFailure.invalid(command.qualifiedName() + " needs one of these commands");
    }

    /** Returns the process's streams. The root command overrides this. */
    protected Console console() {
        return ((Subcommand) command.root().userObject()).console();
    }

    /** Returns this command as picocli knows it. */
    protected final CommandSpec command() {
        return command;
    }

    /** Returns whether the user asked for JSON. */
    protected final boolean wantsJson() {
        return nearest(level -> level.format) == Format.JSON;
    }

    /** Returns the server that the user named. */
    protected final Server server() {
        String address = nearest(level -> level.server);
        if (address == null) {
            address = console().variable("MILLRACE_SERVER");
        }
        return new Server(address == null ? DEFAULT_SERVER : address);
    }

    private <T> @Nullable T nearest(Function<Subcommand, @Nullable T> option) {
        for (CommandSpec level = command; level != null; level = level.parent()) {
            T value = option.apply((Subcommand) level.userObject());
            if (value != null) {
                return value;
            }
        }
        return null;
    }
}
