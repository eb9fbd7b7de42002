package io.millrace.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.base.Loop;
import io.millrace.broker.tiering.ObjectStore;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What tiering relies on in every object store. */
abstract class ObjectStoreContract {
    static final String KEY = "logs/cluster/topic/0/object.log";

    ObjectStore store;

    /** Returns an empty store. */
    abstract ObjectStore open() throws IOException;

    /** Whether a put of {@link #KEY} that never ended has left anything. */
    abstract boolean hasUnfinishedPut();

    @BeforeEach
    void openStore() throws IOException {
        store = open();
    }

    static byte[] random(int size) {
        byte[] bytes = new byte[size];
        new SplittableRandom(size).nextBytes(bytes);
        return bytes;
    }

    /** Gives the bytes through one array, as an upload does, and then runs {@code atEnd}. */
    static ObjectStore.Content inPieces(byte[] bytes, Loop.BlockingWork atEnd) {
        ByteBuffer rest = ByteBuffer.wrap(bytes);
        byte[] piece = new byte[700_001];
        return () -> {
            if (!rest.hasRemaining()) {
                atEnd.run();
                return null;
            }
            int count = Math.min(piece.length - 1, rest.remaining());
            rest.get(piece, 1, count);
            return ByteBuffer.wrap(piece, 1, count);
        };
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 8 << 20, (16 << 20) + 1})
    void anObjectOfAnySizeReadsBack(int size) throws IOException {
        byte[] bytes = random(size);

        store.put(KEY, inPieces(bytes, () -> {}));

        assertThat(Arrays.mismatch(store.get(KEY), bytes)).isEqualTo(-1);
        assertThat(store.list("logs/", "").entries()).containsExactly(new ObjectStore.Entry(KEY, size));
    }

    @Test
    void aRangeFillsEachArrayInTurn() throws IOException {
        byte[] bytes = random(1_000);
        store.put(KEY, ByteBuffer.wrap(bytes));
        List<byte[]> arrays = List.of(new byte[10], new byte[890]);

        store.read(KEY, 100, arrays);

        assertThat(arrays).containsExactly(Arrays.copyOfRange(bytes, 100, 110), Arrays.copyOfRange(bytes, 110, 1_000));
        assertThatThrownBy(() -> store.read(KEY, 101, arrays)).isInstanceOf(EOFException.class);
        assertThatThrownBy(() -> store.read(KEY, 5_000, arrays)).isInstanceOf(EOFException.class);
    }

    @Test
    void whatIsDeletedIsMissingAndCanBeDeletedAgain() throws IOException {
        store.put(KEY, ByteBuffer.allocate(10));

        store.delete(KEY);
        store.delete(KEY);

        assertThatThrownBy(() -> store.get(KEY)).isInstanceOf(NoSuchFileException.class);
        assertThatThrownBy(() -> store.read(KEY, 0, List.of(new byte[1]))).isInstanceOf(NoSuchFileException.class);
        assertThat(store.list("logs/", "")).isEqualTo(new ObjectStore.Page(List.of(), false));
    }

    @Test
    void aListingIsInOrderAndKeepsToItsPrefixAndStart() throws IOException {
        List<String> keys = List.of("logs/t/1/0010.log", "logs/t/1/0010.log.begun", "logs/t/1/0020", "logs/t/10/0005");
        for (String key : keys.reversed()) {
            store.put(key, ByteBuffer.allocate(1));
        }

        assertThat(keysOf("logs/", "")).isEqualTo(keys);
        assertThat(keysOf("logs/t/1/", "")).isEqualTo(keys.subList(0, 3));
        assertThat(keysOf("logs/t/1/", keys.getFirst())).isEqualTo(keys.subList(1, 3));
        assertThat(keysOf("logs/t/1/", "logs/t/1/0011")).isEqualTo(keys.subList(2, 3));
        assertThat(keysOf("topics/", "")).isEmpty();
    }

    @Test
    void aPutWhoseContentFailsLeavesNothing() throws IOException {
        ObjectStore.Content failing = inPieces(random(9 << 20), () -> {
            throw new IOException("the segment has gone");
        });

        assertThatThrownBy(() -> store.put(KEY, failing)).hasMessage("the segment has gone");

        assertThat(keysOf("logs/", "")).isEmpty();
        assertThat(hasUnfinishedPut()).isFalse();
    }

    @Test
    void whatACrashLeavesOfAPutIsInvisibleAndCanBeAborted() throws IOException {
        ObjectStore.Content crashing = inPieces(random(9 << 20), () -> {
            throw new IllegalStateException("stands for the end of the process");
        });
        assertThatThrownBy(() -> store.put(KEY, crashing)).isInstanceOf(IllegalStateException.class);
        assertThat(keysOf("logs/", "")).isEmpty();
        assertThat(hasUnfinishedPut()).isTrue();

        store.abortUnfinished(KEY);
        store.abortUnfinished(KEY);

        assertThat(hasUnfinishedPut()).isFalse();
    }

    List<String> keysOf(String prefix, String after) throws IOException {
        List<String> keys = new ArrayList<>();
        ObjectStore.Page page;
        do {
            page = store.list(prefix, keys.isEmpty() ? after : keys.getLast());
            page.entries().forEach(entry -> keys.add(entry.key()));
        } while (page.hasMore());
        return keys;
    }
}
