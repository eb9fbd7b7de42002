package io.millrace.faults.transaction;

import java.util.List;
import java.util.random.RandomGenerator;

/** An input: an amount to move from one account to another. */
record Transfer(String id, int from, int to, long amount) {
    static final int ACCOUNTS = 10;

    static Transfer random(String id, RandomGenerator random) {
        return new Transfer(id, random.nextInt(ACCOUNTS), random.nextInt(ACCOUNTS), random.nextLong(1, 1_000));
    }

    static Transfer parse(String text) {
        List<String> words = List.of(text.split(" ", -1));
        return new Transfer(
                words.get(0),
                Integer.parseInt(words.get(1)),
                Integer.parseInt(words.get(2)),
                Long.parseLong(words.get(3)));
    }

    String text() {
        return id + " " + from + " " + to + " " + amount;
    }

    /** Returns what a worker writes for it, one for each of {@link Entry#TOPICS}. */
    List<Entry> entries(String attempt) {
        return List.of(
                new Entry(Entry.DEBITS, attempt, id, from, -amount),
                new Entry(Entry.CREDITS, attempt, id, to, amount),
                new Entry(Entry.RECEIPTS, attempt, id, from, 0));
    }
}
