package io.millrace.broker.routing;

import io.grpc.Status;
import io.millrace.api.MillraceException;
import io.millrace.v1.ErrorReason;
import java.lang.System.Logger;

/** What callers are told of work that has failed. */
public final class Failures {
    private static final Logger LOG = System.getLogger(Failures.class.getName());

    private Failures() {}

    /** Returns a refusal as it is. Anything else is a fault in the broker, whose details go to its log only. */
    public static MillraceException explain(Throwable thrown) {
        if (thrown instanceof MillraceException known) {
            return known;
        }
        if (thrown.getCause() instanceof MillraceException known) {
            return known;
        }
        LOG.log(Logger.Level.ERROR, "A request failed unexpectedly", thrown);
        return new MillraceException(
                ErrorReason.ERROR_REASON_INTERNAL, "a broker failed unexpectedly; its log has the details");
    }

    /** Whether a read that failed in this way would fail again, however long its reader waited. */
    public static boolean isLasting(MillraceException failure) {
        return failure.code() == Status.Code.INTERNAL
                || (failure.code() == Status.Code.DATA_LOSS
                        && !failure.metadata().containsKey(ReadErrors.REPAIRING));
    }
}
