package io.millrace.broker.grpc;

import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.WireFormat;
import io.grpc.Drainable;
import io.grpc.KnownLength;
import io.grpc.MethodDescriptor;
import io.millrace.v1.FetchResponse;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.List;

/** A FetchResponse in wire form, in two parts, so that its records are neither objects nor copied again. */
final class FetchReply extends InputStream implements Drainable, KnownLength {
    static final MethodDescriptor.Marshaller<FetchReply> MARSHALLER = new MethodDescriptor.Marshaller<>() {
        @Override
        public InputStream stream(FetchReply reply) {
            return reply;
        }

        @Override
        public FetchReply parse(InputStream stream) {
            throw new UnsupportedOperationException("a server never receives a FetchResponse");
        }
    };

    private static final int MAX_FIELD_PREFIX_BYTES = 6;

    private final List<ByteBuffer> parts;

    private FetchReply(ByteBuffer head, ByteBuffer body) {
        parts = List.of(head, body);
    }

    /** {@code records} holds encoded entries of the records field. */
    static FetchReply plain(FetchResponse head, ByteBuffer records) {
        return new FetchReply(ByteBuffer.wrap(head.toByteArray()), records);
    }

    static FetchReply packed(FetchResponse head, ByteBuffer batches) {
        byte[] bytes = new byte[head.getSerializedSize() + MAX_FIELD_PREFIX_BYTES];
        CodedOutputStream out = CodedOutputStream.newInstance(bytes);
        try {
            head.writeTo(out);
            out.writeTag(FetchResponse.BATCHES_FIELD_NUMBER, WireFormat.WIRETYPE_LENGTH_DELIMITED);
            out.writeUInt32NoTag(batches.remaining());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return new FetchReply(ByteBuffer.wrap(bytes, 0, out.getTotalBytesWritten()), batches);
    }

    @Override
    public int available() {
        return parts.getFirst().remaining() + parts.getLast().remaining();
    }

    @Override
    public int drainTo(OutputStream target) throws IOException {
        int total = available();
        for (ByteBuffer part : parts) {
            target.write(part.array(), part.arrayOffset() + part.position(), part.remaining());
            part.position(part.limit());
        }
        return total;
    }

    @Override
    public int read() {
        ByteBuffer part = unreadPart();
        return part.hasRemaining() ? Byte.toUnsignedInt(part.get()) : -1;
    }

    @Override
    public int read(byte[] into, int offset, int length) {
        ByteBuffer part = unreadPart();
        int count = Math.min(length, part.remaining());
        part.get(into, offset, count);
        return count == 0 && length > 0 ? -1 : count;
    }

    private ByteBuffer unreadPart() {
        return parts.getFirst().hasRemaining() ? parts.getFirst() : parts.getLast();
    }
}
