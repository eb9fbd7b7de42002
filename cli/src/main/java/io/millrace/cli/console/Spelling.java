package io.millrace.cli.console;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.Optional;

/** Guesses what a misspelt word was meant to be. */
public final class Spelling {
    private static final int MAX_WORD_LENGTH = 300;

    private Spelling() {}

    /** Returns the candidate that is closest to {@code word}, if any is close. Case, '_' and '-' do not count. */
    public static Optional<String> closest(String word, Collection<String> candidates) {
        if (word.length() > MAX_WORD_LENGTH) {
            return Optional.empty();
        }
        String typed = fold(word);
        return candidates.stream()
                .filter(candidate -> isClose(typed, fold(candidate)))
                .min(Comparator.comparingInt(candidate -> distance(typed, fold(candidate))));
    }

    private static boolean isClose(String typed, String candidate) {
        int shorter = Math.min(typed.length(), candidate.length());
        return distance(typed, candidate) <= Math.clamp(shorter / 3, 1, 3)
                || (shorter >= 4 && (candidate.startsWith(typed) || typed.startsWith(candidate)));
    }

    private static String fold(String word) {
        return word.toLowerCase(Locale.ROOT).replace("_", "").replace("-", "");
    }

    /** Counts the insertions, deletions, replacements and swaps of neighbours that turn one word into the other. */
    private static int distance(String a, String b) {
        int[][] edits = new int[a.length() + 1][b.length() + 1];
        for (int i = 0; i <= a.length(); i++) {
            for (int j = 0; j <= b.length(); j++) {
                if (i == 0 || j == 0) {
                    edits[i][j] = i + j;
                    continue;
                }
                int best = edits[i - 1][j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
                best = Math.min(best, Math.min(edits[i - 1][j], edits[i][j - 1]) + 1);
                if (i > 1 && j > 1 && a.charAt(i - 1) == b.charAt(j - 2) && a.charAt(i - 2) == b.charAt(j - 1)) {
                    best = Math.min(best, edits[i - 2][j - 2] + 1);
                }
                edits[i][j] = best;
            }
        }
        return edits[a.length()][b.length()];
    }
}
