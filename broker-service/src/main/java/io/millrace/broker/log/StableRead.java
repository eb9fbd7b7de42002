package io.millrace.broker.log;

import io.millrace.v1.AbortedTransaction;
import java.util.List;

/**
 * What a read below the last stable offset found.
 *
 * @param aborted the aborted transactions that have a batch in the result, by first offset
 */
public record StableRead(ReadResult result, List<AbortedTransaction> aborted) {
    /** For a result in which nothing is to be skipped. */
    public static StableRead of(ReadResult result) {
        return new StableRead(result, List.of());
    }
}
