package io.millrace.base;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.zip.CRC32C;

/**
 * Wraps a stored payload: four letters that name its kind, a format version, the payload, and a CRC32C of all that.
 * Every later version keeps this frame, so that a newer file is never mistaken for a damaged one.
 */
public record Envelope(String kind, int version) {
    private static final int HEADER_BYTES = 8;
    private static final int CRC_BYTES = 4;

    public Envelope {
        Invariant.check(kind.length() == 4, "an envelope's kind has four letters");
    }

    public ByteBuffer wrap(byte[] payload) {
        ByteBuffer bytes = ByteBuffer.allocate(HEADER_BYTES + payload.length + CRC_BYTES);
        bytes.put(kind.getBytes(StandardCharsets.US_ASCII)).putInt(version).put(payload);
        return bytes.putInt(crc(bytes.array(), bytes.position())).flip();
    }

    /** Returns the payload; {@code source} is for messages. */
    public byte[] unwrap(byte[] bytes, Path source) throws DamagedFileException, NewerFormatException {
        int end = bytes.length - CRC_BYTES;
        ByteBuffer view = ByteBuffer.wrap(bytes);
        if (end < HEADER_BYTES || view.getInt(end) != crc(bytes, end)) {
            throw new DamagedFileException(source, "its checksum does not match");
        }
        if (!new String(bytes, 0, 4, StandardCharsets.US_ASCII).equals(kind)) {
            throw new DamagedFileException(source, "it holds another kind of data");
        }
        if (view.getInt(4) > version) {
            throw new NewerFormatException(source, view.getInt(4), version);
        }
        return Arrays.copyOfRange(bytes, HEADER_BYTES, end);
    }

    public byte[] read(Disk disk, Path file) throws IOException {
        return unwrap(WholeFiles.read(disk, file), file);
    }

    /** Durably and atomically replaces {@code file}. */
    public void write(Disk disk, Path file, byte[] payload) throws IOException {
        WholeFiles.replace(disk, file, wrap(payload));
    }

    private static int crc(byte[] bytes, int length) {
        CRC32C crc = new CRC32C();
        crc.update(bytes, 0, length);
        return (int) crc.getValue();
    }
}
