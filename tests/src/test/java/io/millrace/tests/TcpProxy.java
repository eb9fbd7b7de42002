package io.millrace.tests;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;

/** Passes connections on to one address, as a port-forward does. */
final class TcpProxy implements AutoCloseable {
    private final ServerSocket listener;
    private final List<Socket> sockets = new CopyOnWriteArrayList<>();
    private final AtomicLong bytes = new AtomicLong();

    TcpProxy(String host, int port, String targetHost, int targetPort) throws IOException {
        listener = new ServerSocket(port, 50, InetAddress.getByName(host));
        Thread.startVirtualThread(() -> {
            while (!listener.isClosed()) {
                try {
                    connect(listener.accept(), targetHost, targetPort);
                } catch (IOException _) {
                    // The proxy was closed, or the target refused this one connection.
                }
            }
        });
    }

    String address() {
        return listener.getInetAddress().getHostAddress() + ":" + listener.getLocalPort();
    }

    /** Returns the bytes passed on in both directions. */
    long bytes() {
        return bytes.get();
    }

    @Override
    public void close() throws IOException {
        listener.close();
        dropConnections();
    }

    void dropConnections() throws IOException {
        for (Socket socket : sockets) {
            socket.close();
        }
    }

    private void connect(Socket caller, String host, int port) throws IOException {
        try {
            var target = new Socket(InetAddress.getByName(host), port);
            sockets.addAll(List.of(caller, target));
            Thread.startVirtualThread(() -> copy(caller, target));
            Thread.startVirtualThread(() -> copy(target, caller));
        } catch (IOException e) {
            caller.close();
            throw e;
        }
    }

    private void copy(Socket from, Socket to) {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            byte[] buffer = new byte[65_536];
            for (int count; (count = from.getInputStream().read(buffer)) > 0; ) {
                bytes.addAndGet(count);
                to.getOutputStream().write(buffer, 0, count);
            }
        } catch (IOException _) {
            // One end is gone, and now both are.
        }
    }
}
