package io.millrace.broker.server;

import io.netty.util.internal.PlatformDependent;

/** The memory that the doors share out among replies and arriving requests, which lie in direct memory. */
final class NetworkMemory {
    /**
     * With a quarter of direct memory, this is for what no budget counts: the peers' streams, the room that the largest
     * request always gets, and the slack of Netty's pools, which reaches 64 MiB in the benchmark of overload.
     */
    private static final long RESERVE_BYTES = 96 << 20;

    private static final long HEAP_BYTES_PER_ARENA = 128 << 20;
    private static final int MAX_ARENAS = 8;

    private NetworkMemory() {}

    /**
     * Call it before Netty is loaded. Each arena of a pool keeps partly used chunks, and Netty would have so many on a
     * large machine that their slack outgrows the reserve.
     */
    static void limitArenas() {
        long arenas = Math.clamp(
                Runtime.getRuntime().maxMemory() / HEAP_BYTES_PER_ARENA, 2, Math.min(2 * Node.CORES, MAX_ARENAS));
        System.getProperties().putIfAbsent("io.netty.allocator.numDirectArenas", Long.toString(arenas));
    }

    static long bytes() {
        // Netty has read the JVM's options already. Asking the JVM would load JMX during the start.
        return bytes(Runtime.getRuntime().maxMemory(), PlatformDependent.maxDirectMemory());
    }

    /** The heap bounds it too, since a reply passes through there. */
    static long bytes(long heapBytes, long directBytes) {
        return Math.min(heapBytes, Math.max(directBytes / 4 * 3 - RESERVE_BYTES, directBytes / 4));
    }
}
