package io.millrace.broker.coordination;

/** How sure an answer has to be that no other broker has taken over. */
public enum Proof {
    NONE,
    /** Something is written, if only a barrier: a deposed leader can commit nothing. */
    WRITE
}
