package io.millrace.tests;

import static io.millrace.tests.Records.filled;
import static io.millrace.tests.Stubs.readOf;
import static io.millrace.tests.Stubs.to;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.millrace.v1.BrokerServiceGrpc;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.FetchStreamRequest;
import io.millrace.v1.ProduceRequest;
import io.millrace.v1.ProduceStreamRequest;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Clients that stop reading or sending tie up many times the server's heap, and everyone else is served. */
class StalledClientIT {
    private static final int CONNECTIONS = 30;
    private static final int CALLS = 600;
    private static final int DATA = 0;
    private static final int HEADERS = 1;
    private static final int SETTINGS = 4;
    private static final int WINDOW_UPDATE = 8;
    private static final int ACK = 1;
    private static final int END_HEADERS = 4;

    @AutoClose
    private static final ServerProcess SERVER =
            ServerProcess.builder().javaOptions("-Xmx192m").start();

    @AutoClose
    private final Stubs stubs = new Stubs(SERVER);

    private final List<ManagedChannel> stalled =
            Stream.generate(StalledClientIT::narrowChannel).limit(CONNECTIONS).toList();

    @AfterEach
    void disconnect() {
        stalled.forEach(ManagedChannel::shutdownNow);
    }

    @ParameterizedTest(name = "stream {0}, packed {1}")
    @CsvSource({"true, true", "true, false", "false, true"})
    void onManyFetches(boolean stream, boolean packed) {
        String topic = stubs.newTopic();
        for (int request = 0; request < 20; request++) {
            stubs.produce(to(topic).addAllRecords(filled(900, 1_000)));
        }

        int logged = SERVER.log().length();
        for (int index = 0; index < CALLS; index++) {
            ManagedChannel channel = stalled.get(index % CONNECTIONS);
            if (stream) {
                ask(
                        channel,
                        BrokerServiceGrpc.getFetchStreamMethod(),
                        FetchStreamRequest.newBuilder()
                                .setTopic(topic)
                                .setPacked(packed)
                                .setMaxBytes(4_000_000)
                                .build());
            } else {
                ask(
                        channel,
                        BrokerServiceGrpc.getFetchMethod(),
                        readOf(topic, 0)
                                .setPacked(packed)
                                .setMaxBytes(4_000_000)
                                .build());
            }
        }

        // Plain responses shrink so far that they all fit; a packed one is at least a batch.
        if (packed) {
            Awaitility.await("a stalled connection to be closed")
                    .atMost(Duration.ofSeconds(30))
                    .until(() -> SERVER.log().indexOf("it leaves fetch responses unread", logged) >= 0);
        }
        for (int round = 0; round < 10; round++) {
            assertThat(stubs.readAll(topic, 0).size()).isEqualTo(18_000 + round);
            stubs.produce(topic, "served");
        }
        assertThat(SERVER.log()).doesNotContain("OutOfMemory", "OutOfDirectMemory");
    }

    @Test
    void onAProduceStream() {
        String topic = stubs.newTopic();
        var request = ProduceStreamRequest.newBuilder()
                .setRequest(to(topic).addAllRecords(filled(5_000, 0)))
                .build();
        var call = open(stalled.getFirst(), BrokerServiceGrpc.getProduceStreamMethod());
        var sent = new AtomicInteger();

        // The responses to 20,000 requests would be 600 MB.
        Awaitility.await("the server to stop reading")
                .during(Duration.ofSeconds(2))
                .atMost(Duration.ofSeconds(90))
                .until(() -> {
                    int before = sent.get();
                    while (call.isReady() && sent.incrementAndGet() < 20_000) {
                        call.sendMessage(request);
                    }
                    return sent.get() == before && before > 0;
                });

        assertThat(sent.get()).isLessThan(20_000);
        assertThat(stubs.produce(topic, "served").getPositions(0).getOffset()).isPositive();
        assertThat(SERVER.log()).doesNotContain("OutOfMemory", "OutOfDirectMemory");
    }

    @Test
    void onProduceCallsThatNeverHalfClose() {
        String topic = stubs.newTopic();
        ProduceRequest request = to(topic).addAllRecords(filled(8, 1_000_000)).build();

        for (ManagedChannel channel : stalled) {
            long before = stubs.appended(topic);
            open(channel, BrokerServiceGrpc.getProduceMethod()).sendMessage(request);
            Awaitility.await("the write")
                    .pollInterval(Duration.ofMillis(20))
                    .until(() -> stubs.appended(topic) == before + 8);
        }

        assertServed(topic);
    }

    @Test
    void onRequestsThatNeverFinish() throws IOException {
        String topic = stubs.newTopic();
        List<Socket> sockets = new ArrayList<>();
        try {
            for (int index = 0; index < CONNECTIONS; index++) {
                sockets.add(new Socket(InetAddress.getLoopbackAddress(), SERVER.grpcPort()));
                sendMostOfARequest(sockets.getLast());
            }
            stubs.produce(to(topic).addAllRecords(filled(8, 1_000_000)));
        } finally {
            for (Socket socket : sockets) {
                socket.close();
            }
        }

        assertServed(topic);
        assertThat(SERVER.log()).contains("its unfinished requests hold memory");
    }

    @Test
    void aFloodOfLargeCallsIsWrittenOrRefusedCallByCall() throws InterruptedException {
        String topic = stubs.newTopic();
        ProduceRequest request = to(topic).addAllRecords(filled(2, 1_000_000)).build();

        var calls = Stream.generate(() -> stubs.futures().produce(request))
                .limit(120)
                .toList();

        int written = 0;
        for (var call : calls) {
            try {
                written += call.get().getPositionsCount();
            } catch (ExecutionException e) {
                Refusal.assertRefused(ErrorReason.ERROR_REASON_BROKER_BUSY, () -> {
                    throw e.getCause();
                });
            }
        }
        assertThat(stubs.appended(topic)).isPositive().isEqualTo(written);
        assertServed(topic);
    }

    private void assertServed(String topic) {
        assertThat(stubs.produce(topic, "served").getPositions(0).getOffset()).isPositive();
        assertThat(SERVER.log()).doesNotContain("OutOfMemory", "OutOfDirectMemory", "ERROR");
    }

    /** Speaks HTTP/2 by hand, as no gRPC client stops within a message: 10 MiB of one that is said to have 16. */
    private static void sendMostOfARequest(Socket socket) throws IOException {
        socket.setSoTimeout(60_000);
        socket.setTcpNoDelay(true);
        var in = new DataInputStream(socket.getInputStream());
        OutputStream out = socket.getOutputStream();
        out.write("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".getBytes(US_ASCII));
        out.write(frame(SETTINGS, 0, 0, new byte[0]));
        out.write(frame(SETTINGS, ACK, 0, new byte[0]));
        var headers = new StringBuilder();
        for (String header : List.of(
                ":method POST",
                ":scheme http",
                ":path /" + BrokerServiceGrpc.getProduceMethod().getFullMethodName(),
                ":authority localhost",
                "content-type application/grpc",
                "te trailers")) {
            headers.append('\0');
            Stream.of(header.split(" "))
                    .forEach(word -> headers.append((char) word.length()).append(word));
        }
        out.write(frame(HEADERS, END_HEADERS, 1, headers.toString().getBytes(US_ASCII)));
        byte[] data = frame(
                DATA, 0, 1, ByteBuffer.allocate(16 << 10).putInt(1, 16 << 20).array());
        // The server's windows start at 1 MiB, and the connection's reopens no later than the stream's.
        long window = 1 << 20;
        for (int sent = 0; sent < 640; sent++) {
            while (window < 16 << 10) {
                window += readWindowUpdate(in);
            }
            out.write(data);
            window -= 16 << 10;
        }
    }

    /** Reads a frame, and returns what it adds to the stream's window. */
    private static int readWindowUpdate(DataInputStream in) throws IOException {
        int lengthAndType = in.readInt();
        in.skipNBytes(1);
        int stream = in.readInt();
        byte[] payload = in.readNBytes(lengthAndType >>> 8);
        return (lengthAndType & 0xff) == WINDOW_UPDATE && stream == 1
                ? ByteBuffer.wrap(payload).getInt()
                : 0;
    }

    private static byte[] frame(int type, int flags, int stream, byte[] payload) {
        return ByteBuffer.allocate(9 + payload.length)
                .putInt(payload.length << 8 | type)
                .put((byte) flags)
                .putInt(stream)
                .put(payload)
                .array();
    }

    private static <T> void ask(ManagedChannel channel, MethodDescriptor<T, ?> method, T request) {
        ClientCall<T, ?> call = open(channel, method);
        call.sendMessage(request);
        call.halfClose();
    }

    /** Starts a call that never asks for a response. */
    private static <T, R> ClientCall<T, R> open(ManagedChannel channel, MethodDescriptor<T, R> method) {
        ClientCall<T, R> call = channel.newCall(method, CallOptions.DEFAULT);
        call.start(new ClientCall.Listener<R>() {}, new Metadata());
        return call;
    }

    /** A small window leaves what is unread with the server, not in this JVM. */
    private static ManagedChannel narrowChannel() {
        return NettyChannelBuilder.forTarget(SERVER.address())
                .usePlaintext()
                .proxyDetector(_ -> null)
                .flowControlWindow(65_535)
                .build();
    }
}
