package io.millrace.broker.tiering;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Immutable objects under keys, with only what every S3-compatible store offers. Its calls block, and any thread may
 * make them. One that throws may still take effect, even later.
 */
public interface ObjectStore {
    /** The largest object that {@link #get} returns. */
    int MAX_WHOLE_BYTES = 64 << 20;

    /** Stores an object durably, or else makes none of it visible. */
    void put(String key, Content content) throws IOException;

    default void put(String key, ByteBuffer bytes) throws IOException {
        Iterator<ByteBuffer> only = List.of(bytes).iterator();
        put(key, () -> only.hasNext() ? only.next() : null);
    }

    /**
     * Returns a whole small object.
     *
     * @throws NoSuchFileException if there is no such object
     */
    byte[] get(String key) throws IOException;

    /**
     * Fills the arrays in turn with an object's bytes from {@code position} on.
     *
     * @throws NoSuchFileException if there is no such object
     * @throws EOFException if it ends too early
     */
    void read(String key, long position, List<byte[]> into) throws IOException;

    /** Returns, in order, the first keys that follow {@code after} under a prefix that ends in a slash. */
    Page list(String prefix, String after) throws IOException;

    /** Deletes an object, if it exists. */
    void delete(String key) throws IOException;

    /** Frees what puts of this key have left behind that never ended. No listing shows that. */
    void abortUnfinished(String key) throws IOException;

    /** An object's bytes, a piece at a time. */
    interface Content {
        /** Returns the next piece, which is array-backed and valid until the next call, or null after the last. */
        @Nullable
        ByteBuffer next() throws IOException;
    }

    /** An object in a listing. */
    record Entry(String key, long sizeBytes) {}

    /**
     * A part of a listing.
     *
     * @param hasMore whether keys may follow the last entry, of which there then is one
     */
    record Page(List<Entry> entries, boolean hasMore) {}
}
