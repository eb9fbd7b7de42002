package io.millrace.broker.grpc;

import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.MessageLite;
import com.google.protobuf.WireFormat;
import io.grpc.Drainable;
import io.grpc.KnownLength;
import io.grpc.MethodDescriptor;
import io.millrace.v1.ConsumeResponse;
import io.millrace.v1.Delivery;
import io.millrace.v1.FetchResponse;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.List;

/** A response in wire form, in two parts, so that its records are neither objects nor copied again. */
final class EncodedReply extends InputStream implements Drainable, KnownLength {
    static final MethodDescriptor.Marshaller<EncodedReply> MARSHALLER = new MethodDescriptor.Marshaller<>() {
        @Override
        public InputStream stream(EncodedReply reply) {
            return reply;
        }

        @Override
        public EncodedReply parse(InputStream stream) {
            throw new UnsupportedOperationException("a server never receives a response");
        }
    };

    private static final int MAX_FIELD_PREFIX_BYTES = 6;

    private final List<ByteBuffer> parts;

    private EncodedReply(ByteBuffer head, ByteBuffer body) {
        parts = List.of(head, body);
    }

    /** {@code records} holds encoded entries of the records field. */
    static EncodedReply plain(FetchResponse head, ByteBuffer records) {
        return new EncodedReply(ByteBuffer.wrap(head.toByteArray()), records);
    }

    static EncodedReply packed(FetchResponse head, ByteBuffer batches) {
        return withPrefix(head, batches, out -> {
            head.writeTo(out);
            out.writeTag(FetchResponse.BATCHES_FIELD_NUMBER, WireFormat.WIRETYPE_LENGTH_DELIMITED);
            out.writeUInt32NoTag(batches.remaining());
        });
    }

    /** A ConsumeResponse; {@code records} holds encoded entries of the delivery's records field. */
    static EncodedReply delivery(Delivery head, ByteBuffer records) {
        return withPrefix(head, records, out -> {
            out.writeTag(ConsumeResponse.DELIVERY_FIELD_NUMBER, WireFormat.WIRETYPE_LENGTH_DELIMITED);
            out.writeUInt32NoTag(head.getSerializedSize() + records.remaining());
            head.writeTo(out);
        });
    }

    static EncodedReply of(ConsumeResponse response) {
        return new EncodedReply(ByteBuffer.wrap(response.toByteArray()), ByteBuffer.allocate(0));
    }

    /** {@code writer} writes the head, and one field's tag and length. */
    private static EncodedReply withPrefix(MessageLite head, ByteBuffer body, HeadWriter writer) {
        byte[] bytes = new byte[head.getSerializedSize() + MAX_FIELD_PREFIX_BYTES];
        CodedOutputStream out = CodedOutputStream.newInstance(bytes);
        try {
            writer.write(out);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return new EncodedReply(ByteBuffer.wrap(bytes, 0, out.getTotalBytesWritten()), body);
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

    private interface HeadWriter {
        void write(CodedOutputStream out) throws IOException;
    }
}
