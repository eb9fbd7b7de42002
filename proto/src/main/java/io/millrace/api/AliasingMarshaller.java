package io.millrace.api;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.DiscardUnknownFieldsParser;
import com.google.protobuf.Message;
import com.google.protobuf.Parser;
import com.google.protobuf.UnsafeByteOperations;
import io.grpc.KnownLength;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.protobuf.ProtoUtils;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;

/**
 * Copies a message off the network once, and lets its {@code bytes} fields be views of that copy. gRPC's own
 * marshaller copies every field a second time.
 *
 * @param <T> the message type
 */
public final class AliasingMarshaller<T extends Message> implements MethodDescriptor.PrototypeMarshaller<T> {
    private final T prototype;
    private final Parser<? extends Message> parser;
    private final MethodDescriptor.Marshaller<T> writer;

    /** Creates a marshaller for messages of the same type as {@code prototype}. */
    public AliasingMarshaller(T prototype) {
        this.prototype = prototype;
        this.parser = DiscardUnknownFieldsParser.wrap(prototype.getParserForType());
        this.writer = ProtoUtils.marshaller(prototype);
    }

    /** Returns a whole message from gRPC's stream in one array. */
    public static byte[] readAll(InputStream stream) throws IOException {
        if (!(stream instanceof KnownLength)) {
            return stream.readAllBytes();
        }
        byte[] bytes = new byte[stream.available()];
        if (stream.readNBytes(bytes, 0, bytes.length) != bytes.length) {
            throw new EOFException("the message is shorter than its declared length");
        }
        return bytes;
    }

    /** Parses a message whose {@code bytes} fields are views of {@code bytes}. */
    public T parse(byte[] bytes) throws IOException {
        CodedInputStream input = UnsafeByteOperations.unsafeWrap(bytes).newCodedInput();
        input.enableAliasing(true);
        return getMessageClass().cast(parser.parseFrom(input));
    }

    @Override
    public T parse(InputStream stream) {
        try {
            return parse(readAll(stream));
        } catch (IOException e) {
            throw Status.INTERNAL
                    .withDescription("invalid protobuf message")
                    .withCause(e)
                    .asRuntimeException();
        }
    }

    @Override
    public InputStream stream(T message) {
        return writer.stream(message);
    }

    @Override
    public T getMessagePrototype() {
        return prototype;
    }

    @Override
    @SuppressWarnings("unchecked") // Generated message classes are final.
    public Class<T> getMessageClass() {
        return (Class<T>) prototype.getClass();
    }
}
