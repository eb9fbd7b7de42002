package io.millrace.faults.transaction;

import java.util.List;

/** One transaction of a worker, and the last that the worker knew of it. */
record Attempt(String id, int transfers, Outcome outcome) {
    enum Outcome {
        /** No commit was asked for. */
        NOT_COMMITTED,
        /** A commit was asked for, and nothing was heard of it. */
        UNKNOWN,
        COMMITTED,
        /** A commit was asked for, and the answer was that it is aborted. */
        REFUSED
    }

    static Attempt parse(String text) {
        List<String> words = List.of(text.split(" ", -1));
        return new Attempt(words.get(0), Integer.parseInt(words.get(1)), Outcome.valueOf(words.get(2)));
    }

    Attempt with(Outcome known) {
        return new Attempt(id, transfers, known);
    }

    String text() {
        return id + " " + transfers + " " + outcome;
    }
}
