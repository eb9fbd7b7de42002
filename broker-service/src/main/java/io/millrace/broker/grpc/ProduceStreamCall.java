package io.millrace.broker.grpc;

import com.google.protobuf.ByteString;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import io.millrace.api.MillraceException;
import io.millrace.v1.ProduceFailure;
import io.millrace.v1.ProduceResponse;
import io.millrace.v1.ProduceStreamResponse;

/**
 * A ProduceStream. It asks for the next request only when the last has been queued, the caller is reading its
 * responses, and the broker has memory; HTTP/2 flow control carries that back to the caller.
 */
final class ProduceStreamCall extends ServerCall.Listener<ByteString> implements Calls.LongCall {
    private static final int MAX_UNANSWERED = 1_000;

    private final ServerCall<ByteString, ProduceStreamResponse> call;
    private final Produce produce;
    private final Calls calls;
    // From asking for a request until it has been queued.
    private boolean receiving;
    private int unanswered;
    private boolean callerDone;
    private boolean closed;

    ProduceStreamCall(ServerCall<ByteString, ProduceStreamResponse> call, Produce produce, Calls calls) {
        this.call = call;
        this.produce = produce;
        this.calls = calls;
    }

    ProduceStreamCall start() {
        call.sendHeaders(new Metadata());
        try {
            calls.admit(this);
            receiveNext();
        } catch (MillraceException e) {
            fail(e);
        }
        return this;
    }

    @Override
    public void onMessage(ByteString message) {
        ProduceWire.Numbered numbered;
        try {
            numbered = ProduceWire.split(message);
        } catch (MillraceException e) {
            fail(e);
            return;
        }
        synchronized (this) {
            if (closed) {
                return;
            }
            unanswered++;
        }
        produce.start(numbered.request(), new Request(numbered.id()));
    }

    @Override
    public void onReady() {
        receiveNext();
    }

    @Override
    public synchronized void onHalfClose() {
        callerDone = true;
        closeIfDone();
    }

    @Override
    public synchronized void onCancel() {
        end();
    }

    @Override
    public synchronized void fail(Throwable why) {
        if (end()) {
            Calls.close(call, calls.explain(why));
        }
    }

    private void receiveNext() {
        synchronized (this) {
            if (receiving || closed || unanswered >= MAX_UNANSWERED || !call.isReady()) {
                return;
            }
            receiving = true;
        }
        produce.whenRoom(() -> call.request(1));
    }

    private void closeIfDone() {
        if (callerDone && unanswered == 0 && end()) {
            call.close(Status.OK, new Metadata());
        }
    }

    /** Returns whether the call was still open. */
    private boolean end() {
        boolean wasOpen = !closed;
        closed = true;
        calls.ended(this);
        return wasOpen;
    }

    private final class Request implements Produce.Listener {
        private final ProduceStreamResponse.Builder response = ProduceStreamResponse.newBuilder();

        Request(long id) {
            response.setId(id);
        }

        @Override
        public void queued() {
            synchronized (ProduceStreamCall.this) {
                receiving = false;
            }
            receiveNext();
        }

        @Override
        public void succeeded(ProduceResponse positions) {
            answer(response.setResponse(positions).build());
        }

        @Override
        public void failed(ProduceFailure failure) {
            answer(response.setFailure(failure).build());
        }

        private void answer(ProduceStreamResponse message) {
            synchronized (ProduceStreamCall.this) {
                unanswered--;
                if (!closed) {
                    call.sendMessage(message);
                    closeIfDone();
                }
            }
            receiveNext();
        }
    }
}
