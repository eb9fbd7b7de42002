package io.millrace.batch;

import io.millrace.api.MillraceException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Locale;

/** How a batch's records are compressed. A codec's native library loads when the codec is first used. */
public enum Compression {
    /** Not compressed. */
    NONE(0),
    /** gzip: small and slow. */
    GZIP(1),
    /** Snappy: fast. */
    SNAPPY(2),
    /** LZ4: the fastest. */
    LZ4(3),
    /** Zstandard: as small as gzip, and several times as fast. */
    ZSTD(4);

    private static final Compression[] ALL = values();

    private final short id;

    Compression(int id) {
        this.id = (short) id;
    }

    static Compression withId(int id) {
        for (Compression compression : ALL) {
            if (compression.id == id) {
                return compression;
            }
        }
        throw RecordBatch.corrupt("its compression codec " + id + " is unknown");
    }

    short id() {
        return id;
    }

    GrowingBytes compress(byte[] source, int start, int length) {
        GrowingBytes target = GrowingBytes.forCompressing(length);
        try {
            codec().compress(source, start, length, target);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return target;
    }

    GrowingBytes decompress(byte[] source, int start, int length) {
        GrowingBytes target = GrowingBytes.forDecompressing(length);
        Codec codec = codec();
        try {
            codec.decompress(ByteBuffer.wrap(source, start, length), target);
        } catch (MillraceException tooLarge) {
            throw tooLarge;
        } catch (IOException | RuntimeException e) {
            throw RecordBatch.corrupt("its " + name().toLowerCase(Locale.ROOT) + " data does not decompress: "
                    + (e instanceof BufferUnderflowException ? "it ends early" : e.getMessage()));
        }
        return target;
    }

    private Codec codec() {
        return switch (this) {
            case NONE -> throw new IllegalStateException("uncompressed records need no codec");
            case GZIP -> new GzipCodec();
            case SNAPPY -> new SnappyCodec();
            case LZ4 -> new Lz4Codec();
            case ZSTD -> new ZstdCodec();
        };
    }
}
