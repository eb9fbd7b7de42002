package io.millrace.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.Status;
import io.millrace.api.GrpcErrors;
import io.millrace.api.MillraceException;
import io.millrace.v1.ErrorReason;
import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SurprisesTest {
    private final Surprises surprises = new Surprises();

    @Test
    void aConnectionThatEndsIsNone() {
        fail(
                Status.UNAVAILABLE.withDescription("io exception").withCause(new IOException("Connection reset")),
                Status.DEADLINE_EXCEEDED,
                Status.UNKNOWN.withDescription("channel closed").withCause(new ClosedChannelException()),
                Status.INTERNAL
                        .withDescription("http2 exception")
                        .withCause(new Exception("Stream closed before write could take place")));

        assertThat(surprises.surprises()).isEmpty();
    }

    @Test
    void aServersBugIsOneAndKeepsItsWords() {
        fail(
                Status.UNKNOWN.withDescription("Application error processing RPC"),
                Status.INTERNAL.withDescription("http2 exception").withCause(new Exception("Frame too long")),
                Status.UNAUTHENTICATED.withDescription("who?"));
        surprises.failed("b", GrpcErrors.fromThrowable(new IllegalStateException("a bug")));
        surprises.failed("c", new MillraceException(ErrorReason.ERROR_REASON_INTERNAL, "channel closed"));

        assertThat(surprises.surprises())
                .containsExactly(
                        "a got UNKNOWN ERROR_REASON_UNSPECIFIED Application error processing RPC",
                        "a got INTERNAL ERROR_REASON_UNSPECIFIED http2 exception: Frame too long",
                        "a got UNAUTHENTICATED ERROR_REASON_UNSPECIFIED who?",
                        "b got UNKNOWN ERROR_REASON_UNSPECIFIED java.lang.IllegalStateException: a bug",
                        "c got INTERNAL ERROR_REASON_INTERNAL channel closed");
    }

    private void fail(Status... statuses) {
        Stream.of(statuses).forEach(status -> surprises.failed("a", GrpcErrors.fromThrowable(status.asException())));
    }
}
