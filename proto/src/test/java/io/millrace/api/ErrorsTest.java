package io.millrace.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.millrace.v1.ErrorReason;
import java.util.concurrent.CompletionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ErrorsTest {
    @ParameterizedTest
    @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "UNRECOGNIZED")
    void aFailureCrossesTheWireWhole(ErrorReason reason) {
        MillraceException sent = new MillraceException(reason, "do this").with("limit", 5);

        StatusRuntimeException status = GrpcErrors.toStatus(sent);

        assertThat("ERROR_REASON_" + status.getTrailers().get(GrpcErrors.REASON_TRAILER))
                .isEqualTo(reason.name());
        assertThat(GrpcErrors.fromThrowable(new CompletionException(status)).toError())
                .isEqualTo(sent.toError());
    }

    @Test
    void aFailureOfTheTransportKeepsItsCodeAndHasNoReason() {
        MillraceException failure = GrpcErrors.fromThrowable(Status.UNAVAILABLE.asRuntimeException());

        assertThat(failure.code()).isEqualTo(Status.Code.UNAVAILABLE);
        assertThat(failure.reason()).isEqualTo(ErrorReason.ERROR_REASON_UNSPECIFIED);
    }

    @Test
    void aBadNameIsShownAsText() {
        assertThatThrownBy(() -> TopicNames.check("a\033[2J\n"))
                .hasMessageStartingWith("topic name \"a\\u001b[2J\\u000a\" contains \"\\u001b\"");
        assertThatThrownBy(() -> TopicNames.check("x".repeat(100_000)))
                .message()
                .hasSizeLessThan(200);
    }
}
