package io.millrace.tests;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse;
import io.grpc.health.v1.HealthGrpc;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What standard tools see of a server. */
class MonitoringIT {
    private final ServerProcess server = SharedServer.process();

    @ParameterizedTest
    @ValueSource(strings = {"/q/health", "/q/health/ready", "/q/health/live"})
    void httpHealthIsUp(String path) throws IOException {
        assertThat(new ObjectMapper()
                        .readTree(server.httpGet(path))
                        .path("status")
                        .asText())
                .isEqualTo("UP");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "millrace.v1.BrokerService",
                "millrace.v1.AdminService",
                "millrace.v1.GroupService",
                "millrace.v1.TransactionService",
                "millrace.v1.AccessService"
            })
    void grpcHealthIsServing(String service) {
        HealthCheckResponse response = HealthGrpc.newBlockingStub(SharedServer.stubs().channel)
                .check(HealthCheckRequest.newBuilder().setService(service).build());

        assertThat(response.getStatus()).isEqualTo(HealthCheckResponse.ServingStatus.SERVING);
    }

    @Test
    void metricsCountWhatIsWritten() {
        Stubs stubs = SharedServer.stubs();
        String topic = stubs.newTopic();
        stubs.produce(topic, "first");
        double before = metric("millrace_produced_records_total");

        stubs.produce(topic, "a", "b", "c");

        Eventually.holds(
                () -> assertThat(metric("millrace_produced_records_total")).isEqualTo(before + 3));
    }

    @Test
    void theFirstScrapeHasTheJvmsMetrics() {
        try (ServerProcess fresh = ServerProcess.start()) {
            fresh.awaitHttp();

            assertThat(fresh.httpGet("/q/metrics"))
                    .contains("jvm_memory_used_bytes{", "jvm_buffer_memory_used_bytes{", "jvm_gc_overhead")
                    .contains("jvm_threads_live_threads", "process_files_open_files", "process_cpu_usage");
        }
    }

    @Test
    void reflectionDescribesTheServices() {
        assertThat(grpcurl(server.address(), "list").succeeded().stdout().lines())
                .contains(
                        "millrace.v1.BrokerService",
                        "millrace.v1.AdminService",
                        "millrace.v1.GroupService",
                        "millrace.v1.TransactionService",
                        "grpc.health.v1.Health");
        assertThat(grpcurl(server.address(), "describe", "millrace.v1.BrokerService")
                        .succeeded()
                        .stdout())
                .contains("rpc Produce ", "rpc FetchStream ");
    }

    @Test
    void grpcurlShowsAnErrorsCodeSentenceAndReason() {
        CommandResult result =
                grpcurl("-v", "-d", "{\"topic\": \"absent\"}", server.address(), "millrace.v1.BrokerService/Fetch");

        assertThat(result.stderr()).contains("NotFound", "absent");
        assertThat(result.stdout()).contains("millrace-reason: TOPIC_NOT_FOUND");
    }

    private static CommandResult grpcurl(Object... arguments) {
        return Command.of(Checkout.tool("test/bin/grpcurl"), "-plaintext")
                .args(arguments)
                .run();
    }

    private double metric(String name) {
        return server.httpGet("/q/metrics")
                .lines()
                .filter(line -> line.startsWith(name + " ") || line.startsWith(name + "{"))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
                .sum();
    }
}
