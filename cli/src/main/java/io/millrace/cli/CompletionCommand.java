package io.millrace.cli;

import io.millrace.cli.command.Subcommand;
import java.util.Locale;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        name = "completion",
        description = "Print a script that completes commands and options in a shell.",
        footer = {
            "  source <(millrace completion bash)    # in ~/.bashrc",
            "  source <(millrace completion zsh)     # in ~/.zshrc"
        })
final class CompletionCommand extends Subcommand {
    enum Shell {
        BASH,
        ZSH;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    @Parameters(paramLabel = "SHELL", arity = "0..1", description = "bash (the default) or zsh.")
    Shell shell = Shell.BASH;

    @Override
    public void run() {
        // The script turns on zsh's emulation of bash completion by itself; it needs zsh's own completion loaded.
        String prelude =
                shell == Shell.ZSH ? "(( $+functions[compdef] )) || { autoload -U compinit && compinit; }\n" : "";
        console().print(prelude + AutoComplete.bash("millrace", command().root().commandLine()));
    }
}
