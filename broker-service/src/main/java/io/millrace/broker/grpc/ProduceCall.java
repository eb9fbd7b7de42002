package io.millrace.broker.grpc;

import com.google.protobuf.ByteString;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import io.millrace.api.MillraceException;
import io.millrace.v1.ProduceFailure;
import io.millrace.v1.ProduceResponse;
import org.jspecify.annotations.Nullable;

/** A unary Produce. */
final class ProduceCall extends ServerCall.Listener<ByteString> implements Produce.Listener {
    private final ServerCall<ByteString, ProduceResponse> call;
    private final Produce produce;
    private @Nullable ByteString request;
    private int messages;

    ProduceCall(ServerCall<ByteString, ProduceResponse> call, Produce produce) {
        this.call = call;
        this.produce = produce;
        // Two, so that a caller that wrongly sends a second message is refused and does not hang.
        produce.whenRoom(() -> call.request(2));
    }

    @Override
    public void onMessage(ByteString message) {
        request = message;
        if (++messages > 1) {
            refuse();
        }
    }

    @Override
    public void onHalfClose() {
        ByteString only = request;
        request = null;
        if (only == null) {
            refuse();
        } else if (messages == 1) {
            produce.start(only, this);
        }
    }

    private void refuse() {
        Calls.close(call, MillraceException.invalidField("request", "must be sent exactly once; or use ProduceStream"));
    }

    @Override
    public void queued() {}

    @Override
    public void succeeded(ProduceResponse response) {
        call.sendHeaders(new Metadata());
        call.sendMessage(response);
        call.close(Status.OK, new Metadata());
    }

    @Override
    public void failed(ProduceFailure failure) {
        Calls.close(call, new MillraceException(failure.getError(), null));
    }
}
