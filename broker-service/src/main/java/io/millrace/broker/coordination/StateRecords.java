package io.millrace.broker.coordination;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import io.millrace.api.Limits;
import io.millrace.batch.BatchBuilder;
import io.millrace.batch.Compression;
import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * How records lie in a coordinator's log. Keys are laid out by hand, because compaction compares their bytes and
 * protobuf does not promise the same bytes for the same message.
 */
public final class StateRecords {
    private static final byte VERSION = 1;
    private static final ByteString VALUE_PREFIX = ByteString.copyFrom(new byte[] {VERSION});
    private static final byte BARRIER = 0;

    /** Reads a record whose key begins with a kind and a name. */
    public interface Decoder<R> {
        R decode(byte kind, String name, ByteBuffer restOfKey) throws IOException;
    }

    private StateRecords() {}

    /** Kinds count from 1. */
    public static ByteString key(byte kind, String name, byte[] rest) {
        byte[] text = name.getBytes(UTF_8);
        return ByteString.copyFrom(ByteBuffer.allocate(1 + Short.BYTES + text.length + rest.length)
                .put(kind)
                .putShort((short) text.length)
                .put(text)
                .put(rest)
                .array());
    }

    /** Returns one batch, or null if the records do not fit one. With no records it holds a barrier, which is skipped. */
    public static <R> @Nullable RecordBatch encode(
            Collection<R> records,
            Function<R, ByteString> keyOf,
            Function<R, @Nullable MessageLite> valueOf,
            long nowMs) {
        BatchBuilder batch = new BatchBuilder(Compression.NONE, 1_024);
        if (records.isEmpty()) {
            batch.tryAppend(nowMs, key(BARRIER, "", new byte[0]), VALUE_PREFIX, List.of(), Limits.MAX_BATCH_BYTES);
        }
        for (R record : records) {
            MessageLite value = valueOf.apply(record);
            ByteString stored = value == null ? null : VALUE_PREFIX.concat(value.toByteString());
            if (!batch.tryAppend(nowMs, keyOf.apply(record), stored, List.of(), Limits.MAX_BATCH_BYTES)) {
                return null;
            }
        }
        return batch.build();
    }

    /** Returns the record at the cursor, or null for a barrier. */
    public static <R> @Nullable R decode(RecordCursor record, Decoder<R> decoder) throws IOException {
        try {
            ByteBuffer key = ByteBuffer.wrap(record.array(), record.keyStart(), record.keyLength());
            byte kind = key.get();
            String name = text(key, key.getShort());
            return kind == BARRIER ? null : decoder.decode(kind, name, key);
        } catch (BufferUnderflowException | IndexOutOfBoundsException | NegativeArraySizeException e) {
            throw new IOException("the record at offset " + record.offset() + " has a malformed key", e);
        }
    }

    /** Reads what is left of a key as text. */
    public static String text(ByteBuffer key) {
        return text(key, key.remaining());
    }

    /** Returns null for a tombstone. */
    public static <T extends MessageLite> @Nullable T value(RecordCursor record, Parser<T> parser) throws IOException {
        if (record.valueLength() < 0) {
            return null;
        }
        byte version = record.valueLength() == 0 ? 0 : record.array()[record.valueStart()];
        if (version != VERSION) {
            throw newer(record, "at version " + version);
        }
        return parser.parseFrom(record.array(), record.valueStart() + 1, record.valueLength() - 1);
    }

    public static IOException unknownKind(RecordCursor record, byte kind) {
        return newer(record, "of kind " + kind);
    }

    private static String text(ByteBuffer key, int length) {
        byte[] bytes = new byte[length];
        key.get(bytes);
        return new String(bytes, UTF_8);
    }

    private static IOException newer(RecordCursor record, String what) {
        return new IOException("the record at offset " + record.offset() + " is " + what
                + ", which this release does not know; run the release that wrote it");
    }
}
