package io.millrace.broker.log;

import io.millrace.batch.RecordCursor;
import java.nio.ByteBuffer;
import java.security.DigestException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;
import org.jspecify.annotations.Nullable;

/**
 * The latest offset of each key, in a fixed amount of memory. A key is known by 128 bits of a salted SHA-256, so that
 * nobody can make two keys collide, or crowd one part of the table.
 */
final class KeyMap {
    // Four of the hash, and the offset's distance from the base plus one, which is 0 in a free slot.
    private static final int SLOT_INTS = 5;
    // Small pages need no contiguous stretch of the heap, and those that stay empty are never made.
    private static final int PAGE_SLOTS = 1 << 12;
    private static final SecureRandom SALTS = new SecureRandom();

    private final MessageDigest digest;
    private final byte[] salt = new byte[16];
    private final ByteBuffer hash = ByteBuffer.allocate(32);
    private final long baseOffset;
    private final int slots;
    private final int[] @Nullable [] pages;
    private int room;

    /** Makes a map for offsets from {@code baseOffset} on. It takes at least one key, however few the bytes. */
    KeyMap(long baseOffset, long mostKeys, long maxBytes) {
        this.baseOffset = baseOffset;
        slots = Math.clamp(Math.min(maxBytes / (SLOT_INTS * Integer.BYTES), 2 * mostKeys), 2, 1 << 30);
        room = (int) (slots * 85L / 100);
        pages = new int[Math.ceilDiv(slots, PAGE_SLOTS)][];
        SALTS.nextBytes(salt);
        try {
            digest = MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Notes the offset of a record that has a key, or returns false if the map cannot take it. */
    boolean put(RecordCursor record) {
        long distance = record.offset() - baseOffset + 1;
        if (distance > Integer.MAX_VALUE) {
            return false;
        }
        int slot = find(record);
        int[] page = pages[slot / PAGE_SLOTS];
        if (page == null) {
            page = new int[Math.min(slots, PAGE_SLOTS) * SLOT_INTS];
            pages[slot / PAGE_SLOTS] = page;
        }
        int at = slot % PAGE_SLOTS * SLOT_INTS;
        if (page[at + 4] == 0) {
            if (room == 0) {
                return false;
            }
            room--;
            for (int i = 0; i < 4; i++) {
                page[at + i] = hash.getInt(i * Integer.BYTES);
            }
        }
        page[at + 4] = (int) distance;
        return true;
    }

    /** Whether a later record has the key of this one. */
    boolean replaces(RecordCursor record) {
        int slot = find(record);
        int[] page = pages[slot / PAGE_SLOTS];
        int distance = page == null ? 0 : page[slot % PAGE_SLOTS * SLOT_INTS + 4];
        return distance != 0 && baseOffset + distance - 1 > record.offset();
    }

    /** Returns the key's slot, or the free one where it belongs, and leaves its hash in {@link #hash}. */
    private int find(RecordCursor record) {
        digest.update(salt);
        digest.update(record.array(), record.keyStart(), record.keyLength());
        try {
            digest.digest(hash.array(), 0, hash.capacity());
        } catch (DigestException e) {
            throw new IllegalStateException(e);
        }
        int first = hash.getInt(0);
        int slot = (int) ((Integer.toUnsignedLong(hash.getInt(16)) * slots) >>> 32);
        for (; ; slot = slot + 1 == slots ? 0 : slot + 1) {
            int[] page = pages[slot / PAGE_SLOTS];
            int at = slot % PAGE_SLOTS * SLOT_INTS;
            if (page == null
                    || page[at + 4] == 0
                    || (page[at] == first
                            && page[at + 1] == hash.getInt(4)
                            && page[at + 2] == hash.getInt(8)
                            && page[at + 3] == hash.getInt(12))) {
                return slot;
            }
        }
    }
}
