package io.millrace.tests;

import static io.millrace.tests.Records.filled;
import static io.millrace.tests.Stubs.readOf;
import static io.millrace.tests.Stubs.to;
import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.millrace.v1.BrokerServiceGrpc;
import io.millrace.v1.FetchStreamRequest;
import io.millrace.v1.ProduceStreamRequest;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Clients that stop reading ask for many times the server's heap, and everyone else is still served. */
class StalledClientIT {
    private static final int CONNECTIONS = 4;
    private static final int CALLS = 600;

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
