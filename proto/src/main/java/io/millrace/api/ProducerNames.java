package io.millrace.api;

/** The rules for the names of named producers and of those that write transactions, which are those for groups. */
public final class ProducerNames {
    private ProducerNames() {}

    /**
     * Checks that a producer could have this name.
     *
     * @throws MillraceException with {@code INVALID_NAME}, naming the rule that it breaks
     */
    public static void check(String name) {
        GroupNames.check("producer", name);
    }
}
