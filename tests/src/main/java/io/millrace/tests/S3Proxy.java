package io.millrace.tests;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Stands before an S3 server as a stricter, busier or more distant one. */
public final class S3Proxy implements AutoCloseable {
    private static final Pattern LENGTH = Pattern.compile("(?im)^content-length: *(\\d+)");
    private static final Pattern NEW_CHECKSUMS =
            Pattern.compile("(?i)x-amz-trailer|x-amz-checksum|x-amz-sdk-checksum|aws-chunked");

    private final URI target;
    private final ServerSocket listener;
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private final AtomicInteger throttled = new AtomicInteger();
    private final AtomicLong linkFreeAtNanos = new AtomicLong(System.nanoTime());
    private volatile boolean hangs;
    private volatile Duration latency = Duration.ZERO;
    private volatile long bytesPerSecond = Long.MAX_VALUE;

    /** Starts a proxy that refuses the checksum headers and trailers which the AWS SDK sends by default. */
    public S3Proxy(URI target) throws IOException {
        this.target = target;
        listener = new ServerSocket(0, 100, InetAddress.getLoopbackAddress());
        Thread.ofPlatform().daemon().start(() -> {
            try {
                while (true) {
                    Socket caller = listener.accept();
                    Thread.ofPlatform().daemon().start(() -> serve(caller));
                }
            } catch (IOException _) {
                // The proxy was closed.
            }
        });
    }

    /** Returns its URL. */
    public URI endpoint() {
        return URI.create("http://127.0.0.1:" + listener.getLocalPort());
    }

    /** Answers so many of the next requests with 503 SlowDown. */
    public void throttle(int requests) {
        throttled.set(requests);
    }

    /** Sets whether requests are taken and never answered. */
    public void hang(boolean hangs) {
        this.hangs = hangs;
    }

    /** Delays each request, and has all responses share one link. */
    public void moveAway(Duration latency, long bytesPerSecond) {
        this.latency = latency;
        this.bytesPerSecond = bytesPerSecond;
    }

    @Override
    public void close() throws IOException {
        listener.close();
        for (Socket socket : sockets) {
            socket.close();
        }
    }

    private void serve(Socket caller) {
        sockets.add(caller);
        try (caller;
                Socket server = new Socket(InetAddress.getByName(target.getHost()), target.getPort())) {
            caller.setTcpNoDelay(true);
            server.setTcpNoDelay(true);
            Thread.ofPlatform().daemon().start(() -> passResponses(server, caller));
            InputStream requests = new BufferedInputStream(caller.getInputStream());
            while (true) {
                String head = readHead(requests);
                boolean isRefused = NEW_CHECKSUMS.matcher(head).find();
                boolean isThrottled = throttled.getAndUpdate(left -> Math.max(0, left - 1)) > 0;
                OutputStream onward =
                        isRefused || isThrottled || hangs ? OutputStream.nullOutputStream() : server.getOutputStream();
                LockSupport.parkNanos(latency.toNanos());
                onward.write(head.getBytes(ISO_8859_1));
                Matcher length = LENGTH.matcher(head);
                onward.write(requests.readNBytes(length.find() ? Integer.parseInt(length.group(1)) : 0));
                if (isRefused || isThrottled) {
                    caller.getOutputStream().write(isRefused ? error(400, "InvalidArgument") : error(503, "SlowDown"));
                }
            }
        } catch (IOException _) {
            // One end is gone, and now both are.
        } finally {
            sockets.remove(caller);
        }
    }

    private void passResponses(Socket server, Socket caller) {
        try (caller) {
            byte[] buffer = new byte[256 << 10];
            for (int count; (count = server.getInputStream().read(buffer)) > 0; ) {
                long nanos = count * 1_000_000_000L / bytesPerSecond;
                // A little credit makes up for sleeps that overrun.
                long earliest = System.nanoTime() - 5_000_000;
                LockSupport.parkNanos(
                        linkFreeAtNanos.updateAndGet(free -> Math.max(free, earliest) + nanos) - System.nanoTime());
                caller.getOutputStream().write(buffer, 0, count);
            }
        } catch (IOException _) {
            // The other direction ends too.
        }
    }

    private static String readHead(InputStream from) throws IOException {
        var head = new StringBuilder();
        while (head.length() < 4 || head.indexOf("\r\n\r\n", head.length() - 4) < 0) {
            int next = from.read();
            if (next < 0) {
                throw new EOFException();
            }
            head.append((char) next);
        }
        return head.toString();
    }

    private static byte[] error(int status, String code) {
        String body = "<Error><Code>" + code + "</Code><Message>from the proxy</Message></Error>";
        return ("HTTP/1.1 " + status + " " + code + "\r\nContent-Length: " + body.length() + "\r\n\r\n" + body)
                .getBytes(ISO_8859_1);
    }
}
