package io.millrace.batch;

import io.millrace.api.MillraceException;

/**
 * Steps through the records of a batch without creating objects. The getters describe the record that {@link #next}
 * last reached, as ranges of {@link #array}.
 */
public final class RecordCursor {
    private final byte[] array;
    private final int first;
    private final int end;
    private final int count;
    private final long baseOffset;
    private final long baseTimestamp;
    private final boolean appendTime;
    private final long maxTimestamp;

    private int index = -1;
    private int position;
    // No read goes past this: the end of the current record or, between records, of the batch.
    private int limit;
    private int recordStart;
    private int recordEnd;
    private int contentStart;
    private long timestampDelta;
    private int offsetDelta;
    private int keyStart;
    private int keyLength;
    private int valueStart;
    private int valueLength;
    private int headerCount;
    private int headersLeft;
    private int headerKeyStart;
    private int headerKeyLength;
    private int headerValueStart;
    private int headerValueLength;

    RecordCursor(RecordBatch batch, byte[] array, int first, int end) {
        this.array = array;
        this.first = first;
        this.end = end;
        this.recordEnd = first;
        this.count = batch.recordCount();
        this.baseOffset = batch.baseOffset();
        this.baseTimestamp = batch.baseTimestamp();
        this.appendTime = batch.isLogAppendTime();
        this.maxTimestamp = batch.maxTimestamp();
        if (count < 0) {
            throw RecordBatch.corrupt("its record count is " + count);
        }
    }

    /**
     * Moves to the next record and checks its structure. Returns false after the last.
     *
     * @throws MillraceException with {@code CORRUPT_BATCH} if the record is malformed or the record count is wrong
     */
    public boolean next() {
        if (index + 1 == count || recordEnd == end) {
            checkExhausted();
            return false;
        }
        index++;
        recordStart = recordEnd;
        position = recordStart;
        limit = end;
        int length = readInt();
        if (length < 1 || length > end - position) {
            throw badLength("its length", length);
        }
        recordEnd = position + length;
        limit = recordEnd;
        position++; // The format gives a record's attributes no meaning.
        timestampDelta = readLong();
        offsetDelta = readInt();
        contentStart = position;
        keyLength = readLength("its key's length");
        keyStart = skip(keyLength);
        valueLength = readLength("its value's length");
        valueStart = skip(valueLength);
        headerCount = readInt();
        headersLeft = 0;
        if (headerCount != 0 || position != limit) {
            checkHeaders();
        }
        return true;
    }

    /** Moves to the current record's next header. Returns false after the last. */
    public boolean nextHeader() {
        if (headersLeft == 0) {
            return false;
        }
        headersLeft--;
        readHeader();
        return true;
    }

    /** Returns the array that holds the records. Nothing changes or reuses it, so views into it may be kept. */
    public byte[] array() {
        return array;
    }

    /** Returns the size of all the batch's records, decompressed. */
    public int totalBytes() {
        return end - first;
    }

    /** Returns the record's offset. */
    public long offset() {
        return baseOffset + offsetDelta;
    }

    /** Returns the record's timestamp: the broker's if the batch has one, and -1 if there is none. */
    public long timestamp() {
        return appendTime ? maxTimestamp : baseTimestamp + timestampDelta;
    }

    /** Returns the record's encoded size. */
    public int sizeInBytes() {
        return recordEnd - recordStart;
    }

    /** Returns where the key starts. */
    public int keyStart() {
        return keyStart;
    }

    /** Returns the key's length, or -1 for null. */
    public int keyLength() {
        return keyLength;
    }

    /** Returns where the value starts. */
    public int valueStart() {
        return valueStart;
    }

    /** Returns the value's length, or -1 for null. */
    public int valueLength() {
        return valueLength;
    }

    /** Returns how many headers the record has. */
    public int headerCount() {
        return headerCount;
    }

    /** Returns where the current header's key starts. */
    public int headerKeyStart() {
        return headerKeyStart;
    }

    /** Returns the length of the current header's key, which is never null. */
    public int headerKeyLength() {
        return headerKeyLength;
    }

    /** Returns where the current header's value starts. */
    public int headerValueStart() {
        return headerValueStart;
    }

    /** Returns the length of the current header's value, or -1 for null. */
    public int headerValueLength() {
        return headerValueLength;
    }

    int start() {
        return recordStart;
    }

    int offsetDelta() {
        return offsetDelta;
    }

    /** Returns the encoded size of the key, the value and the headers, which is the same in any batch. */
    int contentBytes() {
        return recordEnd - contentStart;
    }

    MillraceException malformed(String problem) {
        return RecordBatch.corrupt("in record " + index + ", " + problem);
    }

    private void checkExhausted() {
        if (index + 1 != count) {
            throw RecordBatch.corrupt("its record count is " + count + ", but it holds " + (index + 1));
        }
        if (recordEnd != end) {
            throw RecordBatch.corrupt("its record count is " + count + ", but " + (end - recordEnd)
                    + " trailing bytes follow that many records");
        }
    }

    private void checkHeaders() {
        if (headerCount < 0) {
            throw malformed("the header count is " + headerCount);
        }
        int headersStart = position;
        for (int i = 0; i < headerCount; i++) {
            readHeader();
        }
        if (position != limit) {
            throw malformed((limit - position) + " trailing bytes follow the headers");
        }
        position = headersStart;
        headersLeft = headerCount;
    }

    private void readHeader() {
        headerKeyLength = readLength("a header key's length");
        if (headerKeyLength < 0) {
            throw malformed("a header's key is null");
        }
        headerKeyStart = skip(headerKeyLength);
        headerValueLength = readLength("a header value's length");
        headerValueStart = skip(headerValueLength);
    }

    private int readLength(String what) {
        int length = readInt();
        if (length < -1 || length > limit - position) {
            throw badLength(what, length);
        }
        return length;
    }

    private MillraceException badLength(String what, int length) {
        return malformed(what + " is " + length + ", and " + (limit - position) + " bytes are left");
    }

    private int skip(int length) {
        int start = position;
        position += Math.max(length, 0);
        return start;
    }

    private int readInt() {
        long zigzag = readUnsigned(Integer.SIZE);
        return (int) ((zigzag >>> 1) ^ -(zigzag & 1));
    }

    private long readLong() {
        long zigzag = readUnsigned(Long.SIZE);
        return (zigzag >>> 1) ^ -(zigzag & 1);
    }

    private long readUnsigned(int bits) {
        if (position < limit && array[position] >= 0) {
            return array[position++];
        }
        long value = 0;
        for (int shift = 0; shift < bits; shift += 7) {
            if (position >= limit) {
                throw malformed("the bytes end in the middle of a field");
            }
            byte next = array[position++];
            value |= (next & 0x7FL) << shift;
            if (next >= 0 && (bits - shift >= 7 || next >> (bits - shift) == 0)) {
                return value;
            }
        }
        throw malformed("a varint has more than " + bits + " bits");
    }
}
