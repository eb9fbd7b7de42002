package io.millrace.api;

import com.google.protobuf.Any;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.rpc.ErrorInfo;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.StatusProto;
import io.millrace.v1.Error;
import io.millrace.v1.ErrorReason;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;

/** Translates between {@link MillraceException} and the status and trailers of a gRPC call. */
public final class GrpcErrors {
    /** The domain of every {@code ErrorInfo} that Millrace sends. */
    public static final String DOMAIN = "millrace.io";

    /** The plain trailer that repeats the reason, for clients that do not decode status details. */
    public static final Metadata.Key<String> REASON_TRAILER =
            Metadata.Key.of("millrace-reason", Metadata.ASCII_STRING_MARSHALLER);

    private static final String PREFIX = "ERROR_REASON_";

    private GrpcErrors() {}

    /** Returns a reason's name as users see it, such as {@code TOPIC_NOT_FOUND}. */
    public static String nameOf(ErrorReason reason) {
        return reason.name().replace(PREFIX, "");
    }

    /** Returns the status and trailers that carry {@code failure} to the caller. */
    public static StatusRuntimeException toStatus(MillraceException failure) {
        String reason = nameOf(failure.reason());
        ErrorInfo info = ErrorInfo.newBuilder()
                .setDomain(DOMAIN)
                .setReason(reason)
                .putAllMetadata(failure.metadata())
                .build();
        Metadata trailers = new Metadata();
        trailers.put(REASON_TRAILER, reason);
        return StatusProto.toStatusRuntimeException(
                com.google.rpc.Status.newBuilder()
                        .setCode(failure.code().value())
                        .setMessage(failure.getMessage())
                        .addDetails(Any.pack(info))
                        .build(),
                trailers);
    }

    /** Returns the failure behind whatever a stub, or a future that waited for one, has thrown. */
    public static MillraceException fromThrowable(Throwable thrown) {
        if ((thrown instanceof CompletionException || thrown instanceof ExecutionException)
                && thrown.getCause() != null) {
            return fromThrowable(thrown.getCause());
        }
        if (thrown instanceof MillraceException failure) {
            return failure;
        }
        Status status = Status.fromThrowable(thrown);
        Error.Builder error = Error.newBuilder().setCode(status.getCode().value());
        String description = status.getDescription() == null ? thrown.toString() : status.getDescription();
        Throwable cause = status.getCause();
        error.setMessage(
                cause == null || cause.getMessage() == null || status.getDescription() == null
                        ? description
                        : description + ": " + cause.getMessage());
        com.google.rpc.Status details = StatusProto.fromThrowable(thrown);
        if (details != null) {
            details.getDetailsList().forEach(detail -> copyErrorInfo(detail, error));
        }
        return new MillraceException(error.build(), thrown);
    }

    private static void copyErrorInfo(Any detail, Error.Builder error) {
        ErrorInfo info;
        try {
            info = detail.unpack(ErrorInfo.class);
        } catch (InvalidProtocolBufferException otherDetail) {
            return;
        }
        if (info.getDomain().equals(DOMAIN)) {
            var known = ErrorReason.getDescriptor().findValueByName(PREFIX + info.getReason());
            error.setReasonValue(known == null ? 0 : known.getNumber()).putAllMetadata(info.getMetadataMap());
        }
    }
}
