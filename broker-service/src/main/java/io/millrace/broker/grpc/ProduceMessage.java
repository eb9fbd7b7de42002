package io.millrace.broker.grpc;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.UnsafeByteOperations;
import com.google.protobuf.WireFormat;
import io.grpc.KnownLength;
import io.grpc.MethodDescriptor;
import io.millrace.api.AliasingMarshaller;
import io.millrace.api.MillraceException;
import io.millrace.v1.ProduceStreamRequest;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** A message of Produce or ProduceStream, which reaches the heap only if the budget has room for it. */
sealed interface ProduceMessage {
    MethodDescriptor.Marshaller<ProduceMessage> UNARY = new Reader(false);
    MethodDescriptor.Marshaller<ProduceMessage> STREAMED = new Reader(true);

    /** Counted until {@link RequestMemory#release}, or the end of the call. */
    record Copied(ByteString bytes) implements ProduceMessage {}

    record Refused(long id, MillraceException why) implements ProduceMessage {}

    /** Refused, and its id could not be read. */
    record Malformed(MillraceException why) implements ProduceMessage {}

    /** Runs in the context of the message's call. */
    record Reader(boolean numbered) implements MethodDescriptor.Marshaller<ProduceMessage> {
        private static final int ID_TAG = ProduceStreamRequest.ID_FIELD_NUMBER << 3 | WireFormat.WIRETYPE_VARINT;

        @Override
        public InputStream stream(ProduceMessage message) {
            throw new UnsupportedOperationException("a server never sends a produce request");
        }

        @Override
        public ProduceMessage parse(InputStream stream) {
            RequestMemory memory = RequestMemory.current();
            try {
                // The size of a message that gRPC decompresses is known only afterwards.
                int declared = stream instanceof KnownLength ? stream.available() : 0;
                if (!memory.tryTake(declared)) {
                    return refuse(stream, memory.busy());
                }
                byte[] bytes = AliasingMarshaller.readAll(stream);
                if (bytes.length > declared) {
                    memory.take(bytes.length - declared);
                }
                return new Copied(UnsafeByteOperations.unsafeWrap(bytes));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        private ProduceMessage refuse(InputStream stream, MillraceException why) {
            try {
                return new Refused(numbered ? idOf(CodedInputStream.newInstance(stream)) : 0, why);
            } catch (IOException e) {
                return new Malformed(ProduceWire.malformed(e));
            }
        }

        private static long idOf(CodedInputStream input) throws IOException {
            long id = 0;
            for (int tag = input.readTag(); tag != 0; tag = input.readTag()) {
                if (tag == ID_TAG) {
                    id = input.readInt64();
                } else {
                    input.skipField(tag);
                }
            }
            return id;
        }
    }
}
