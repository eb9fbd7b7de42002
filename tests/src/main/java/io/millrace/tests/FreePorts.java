package io.millrace.tests;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.ThreadLocalRandom;

/** Hands out ports below the range of outgoing connections, so that none takes a server's port while it restarts. */
public final class FreePorts {
    /** The two JVMs in which Maven runs tests side by side each have a range of their own. */
    private static final int COUNT = 10_000;

    private static final int FIRST = 12_000 + Integer.getInteger("millrace.fork", 0) % 2 * COUNT;

    // A random start keeps two test runs on one machine apart.
    private static int cursor = ThreadLocalRandom.current().nextInt(COUNT);

    private FreePorts() {}

    /** Returns a loopback port that is free, and that this JVM has not handed out lately. */
    public static synchronized int next() {
        IOException refusal = null;
        for (int tried = 0; tried < COUNT; tried++) {
            cursor = (cursor + 1) % COUNT;
            try (var socket = new ServerSocket(FIRST + cursor, 1, InetAddress.getLoopbackAddress())) {
                return socket.getLocalPort();
            } catch (IOException taken) {
                refusal = taken;
            }
        }
        throw new IllegalStateException("No loopback port is free", refusal);
    }
}
