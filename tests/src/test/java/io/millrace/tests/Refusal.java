package io.millrace.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.grpc.Status;
import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.v1.ErrorReason;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Checks a failed call against all that error.proto promises of one. */
final class Refusal {
    private Refusal() {}

    /** Returns the failure, after checking its status code, sentence, ErrorInfo and plain trailer. */
    static MillraceException assertRefused(ErrorReason reason, ThrowingCallable call) {
        Exception thrown = catchThrowableOfType(Exception.class, call);
        assertThat(thrown).as("a refusal with %s", reason).isNotNull();
        MillraceException failure = GrpcErrors.fromThrowable(thrown);
        assertThat(failure.reason()).as("the reason of %s", thrown).isEqualTo(reason);
        assertThat(failure.code()).isEqualTo(new MillraceException(reason, "").code());
        assertThat(failure.getMessage()).isNotBlank().doesNotContain("Exception");
        assertThat(Status.trailersFromThrowable(thrown).get(GrpcErrors.REASON_TRAILER))
                .isEqualTo(GrpcErrors.nameOf(reason));
        return failure;
    }
}
