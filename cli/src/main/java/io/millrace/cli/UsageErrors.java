package io.millrace.cli;

import io.millrace.api.Text;
import io.millrace.cli.console.Spelling;
import java.util.Collection;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.OverwrittenOptionException;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Puts picocli's complaints in one line. */
final class UsageErrors {
    private static final Pattern CHOICES = Pattern.compile("expected one of \\[(.*?)].*? but was (.*)");

    private UsageErrors() {}

    static String describe(ParameterException error) {
        CommandSpec command = error.getCommandLine().getCommandSpec();
        String seeHelp = "; see \"" + command.qualifiedName() + " --help\"";
        if (error instanceof UnmatchedArgumentException unmatched
                && !unmatched.getUnmatched().isEmpty()) {
            String word = unmatched.getUnmatched().getFirst();
            if (word.startsWith("-") && word.length() > 1) {
                String option = word.split("=", 2)[0];
                return unknown("option", option, command.optionsMap().keySet(), seeHelp);
            }
            return command.subcommands().isEmpty()
                    ? "unexpected argument " + Text.quote(word) + seeHelp
                    : unknown("command", word, command.subcommands().keySet(), seeHelp);
        }
        String message = String.valueOf(error.getMessage())
                .replaceFirst("^Error: ", "")
                .replaceFirst("is not an? (int|long)$", "is not a whole number, or is too large")
                .replaceFirst("cannot convert (.*) to UUID.*", "$1 is not a topic id, which is a UUID");
        message = CHOICES.matcher(message)
                .replaceFirst(match -> Matcher.quoteReplacement(
                        match.group(2) + " is not one of " + match.group(1).toLowerCase(Locale.ROOT)));
        if (error instanceof OverwrittenOptionException) {
            message = message.replace("should be specified only once", "is given twice");
        }
        return Character.toLowerCase(message.charAt(0)) + message.substring(1) + seeHelp;
    }

    private static String unknown(String kind, String word, Collection<String> known, String seeHelp) {
        return "unknown " + kind + " " + Text.quote(word)
                + Spelling.closest(
                                word,
                                known.stream().filter(name -> name.length() > 2).toList())
                        .map(meant -> "; did you mean " + meant + "?")
                        .orElse(seeHelp);
    }
}
