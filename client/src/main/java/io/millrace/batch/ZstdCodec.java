package io.millrace.batch;

import com.github.luben.zstd.RecyclingBufferPool;
import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;
import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;

/** Zstandard frames. They are read as a stream, since a frame's declared size is optional and may lie. */
final class ZstdCodec implements Codec {
    private static final int LEVEL = 3;

    @Override
    public void compress(byte[] source, int start, int length, GrowingBytes target) {
        target.reserve(Math.toIntExact(Zstd.compressBound(length)));
        try (ZstdCompressCtx context = new ZstdCompressCtx()) {
            target.advance(context.setLevel(LEVEL)
                    .compressByteArray(target.array(), target.size(), target.room(), source, start, length));
        }
    }

    @Override
    @SuppressWarnings("ByteBufferBackingArray") // Positions are indexes into the array.
    public void decompress(ByteBuffer source, GrowingBytes target) throws IOException {
        InputStream packed = new ByteArrayInputStream(source.array(), source.position(), source.remaining());
        try (InputStream plain = new ZstdInputStreamNoFinalizer(packed, RecyclingBufferPool.INSTANCE)) {
            int read = 0;
            while (read >= 0) {
                target.advance(read);
                target.reserve(1);
                read = plain.read(target.array(), target.size(), target.room());
            }
        }
    }
}
