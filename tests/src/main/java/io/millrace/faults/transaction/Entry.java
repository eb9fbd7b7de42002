package io.millrace.faults.transaction;

import java.util.List;

/** An output. It names its attempt, which is one transaction of one worker. */
record Entry(String topic, String attempt, String transfer, int account, long amount) {
    static final String DEBITS = "debits";
    static final String CREDITS = "credits";
    static final String RECEIPTS = "receipts";
    static final List<String> TOPICS = List.of(DEBITS, CREDITS, RECEIPTS);

    static Entry parse(String topic, String text) {
        List<String> words = List.of(text.split(" ", -1));
        return new Entry(
                topic, words.get(0), words.get(1), Integer.parseInt(words.get(2)), Long.parseLong(words.get(3)));
    }

    String key() {
        return Integer.toString(account);
    }

    String text() {
        return attempt + " " + transfer + " " + account + " " + amount;
    }
}
