package io.millrace.tests.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.tests.Cluster;
import io.millrace.tests.Command;
import io.millrace.tests.CommandResult;
import io.millrace.tests.RunningCommand;
import java.util.Optional;
import org.apache.kafka.clients.admin.NewTopic;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The classes behind the scripts in Kafka's bin directory. */
class ToolsCheck {
    private static final String GROUPS = "consumer.group.ConsumerGroupCommand";
    private static final String CONSOLE_CONSUMER = "consumer.ConsoleConsumer";

    private static Cluster cluster;

    @BeforeAll
    static void start() {
        cluster = Cluster.start(3);
        try (var clients = new Clients(cluster.kafkaAddresses())) {
            clients.create(
                    new NewTopic("lines", Optional.of(1), Optional.empty()),
                    new NewTopic("speed", Optional.of(3), Optional.empty()));
        }
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    @Test
    void topicsAndConfigs() {
        run("TopicCommand", "--create --topic t --partitions 2 --config cleanup.policy=compact");
        run("TopicCommand", "--alter --topic t --partitions 3");
        run(
                "ConfigCommand",
                "--alter --topic t --add-config retention.ms=60000,preallocate=true --delete-config cleanup.policy");

        assertThat(run("TopicCommand", "--describe --topic t"))
                .contains("PartitionCount: 3", "ReplicationFactor: 3", "retention.ms=60000")
                .containsPattern("Partition: 2\\s+Leader: \\d\\s+Replicas: \\d,\\d,\\d\\s+Isr: \\d,\\d,\\d");
        assertThat(run("ConfigCommand", "--describe --topic t"))
                .contains("retention.ms=60000", "preallocate=true")
                .doesNotContain("cleanup.policy");
        assertThat(run("ConfigCommand", "--describe --all --broker 1")).contains("default.replication.factor=3");
        assertThat(cluster.broker(0).millrace("topic", "describe", "t").run().stdout())
                .containsPattern("retention.time\\s+1m")
                .containsPattern("kafkaConfigs.preallocate\\s+true");
        assertThat(run("LogDirsCommand", "--describe --topic-list t")).contains("\"partition\":\"t-2\"");

        CommandResult refused = tool("TopicCommand", "--create --topic u --config compression.type=lz4")
                .run();
        assertThat(refused.exitCode()).isEqualTo(1);
        assertThat(refused.stdout()).contains("compression.type is \"lz4\"; it must be producer");

        run("TopicCommand", "--delete --topic t");
        assertThat(run("TopicCommand", "--list").lines()).contains("lines").doesNotContain("t", "u");
    }

    @Test
    void consoleClientsAndGroups() {
        tool("ConsoleProducer", "--topic lines")
                .stdin("one\ntwo\nthree\n")
                .run()
                .succeeded();
        assertThat(run("GetOffsetShell", "--topic lines")).isEqualTo("lines:0:3\n");

        assertThat(run(CONSOLE_CONSUMER, "--topic lines --group g --from-beginning --max-messages 2"))
                .isEqualTo("one\ntwo\n");
        assertThat(run(GROUPS, "--describe --group g")).containsPattern("g\\s+lines\\s+0\\s+2\\s+3\\s+1\\s");
        run(GROUPS, "--reset-offsets --group g --topic lines --to-offset 1 --execute");

        for (String protocol : new String[] {"classic", "consumer"}) {
            String flags = "--topic lines --group g --command-property enable.auto.commit=false"
                    + " --command-property client.id=me --command-property group.protocol=" + protocol;
            try (RunningCommand member = tool(CONSOLE_CONSUMER, flags).start()) {
                member.awaitCondition("the rest", () -> member.stdout().equals("two\nthree\n"));
                assertThat(run(GROUPS, "--describe --group g"))
                        .containsPattern("g\\s+lines\\s+0\\s+1\\s+3\\s+2\\s.* me");
                assertThat(run(GROUPS, "--list --state --type")).containsPattern("(?i)g\\s+" + protocol + "\\s+Stable");
                member.stop();
            }
        }

        assertThat(run(GROUPS, "--delete-offsets --group g --topic lines")).contains("Successful");
        assertThat(run(GROUPS, "--delete --group g")).contains("successful");
        assertThat(run(GROUPS, "--list").lines()).doesNotContain("g");
    }

    @Test
    void performanceTools() {
        assertThat(run("ProducerPerformance", "--topic speed --num-records 20000 --record-size 100 --throughput -1"))
                .contains("20000 records sent");
        assertThat(run("ConsumerPerformance", "--topic speed --num-records 20000 --timeout 120000"))
                .contains(", 20000, ");
    }

    private static String run(String name, String flags) {
        return tool(name, flags).run().succeeded().stdout();
    }

    private static Command tool(String name, String flags) {
        return Programs.java("ecosystem")
                .args("org.apache.kafka.tools." + name, "--bootstrap-server", cluster.kafkaAddresses())
                .args((Object[]) flags.split(" ", -1));
    }
}
