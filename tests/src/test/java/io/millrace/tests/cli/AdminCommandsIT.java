package io.millrace.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.tests.Checkout;
import io.millrace.tests.Command;
import io.millrace.tests.CommandResult;
import io.millrace.v1.Topic;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AdminCommandsIT extends CliTestBase {
    @Test
    void applyCreatesChangesAndLeavesAlone(@TempDir Path directory) throws IOException {
        Files.writeString(directory.resolve("a.yaml"), resource("a", "{retention: {time: 1h}}"));
        Files.writeString(directory.resolve("b.yml"), resource("b", "{topicName: B_1}"));

        assertThat(output(server.millrace("apply", "-f", directory))).isEqualTo("topic/a created\ntopic/B_1 created\n");

        Files.writeString(directory.resolve("a.yaml"), resource("a", "{partitions: 2}"));
        assertThat(output(server.millrace("apply", "-f", "-", "--dry-run").stdin(resource("a", "{}"))))
                .isEqualTo("topic/a configured (retention.time: 1h -> 7d) (dry run)\n");
        CommandResult changed = server.millrace("apply", "-f", directory).run().succeeded();

        assertThat(changed.stdout())
                .isEqualTo("topic/a configured (partitions: 1 -> 2, retention.time: 1h -> 7d)\ntopic/B_1 unchanged\n");
        assertThat(changed.stderr())
                .startsWith("warning: topic/a: ")
                .contains("key")
                .hasLineCount(1);
    }

    @Test
    void aResourceThatTheServerRefusesKeepsTheWholeFileFromBeingApplied() {
        String file = resource("good", "{}") + resource("bad", "\n  segment:\n    bytes: 1");

        assertThat(error(2, millrace("apply -f -").stdin(file).run()))
                .startsWith("error: <stdin>:12:12: topic/bad: segment.bytes")
                .endsWith("(nothing was changed)");
        assertThat(admin.listTopics()).map(Topic::getName).doesNotContain("good", "bad");
    }

    @Test
    void aDescribedSpecCanBeAppliedAsItIs() {
        assertThat(output(millrace("topic create ledger --partitions 3 --retention-time forever --durability Fsync")))
                .isEqualTo("topic/ledger created\n");
        assertThat(output(millrace("topic alter ledger --set segment.bytes=1Mi")))
                .isEqualTo("topic/ledger configured (segment.bytes: 128Mi -> 1Mi)\n");

        JsonNode described = json(output(millrace("-o json topic describe ledger")));
        String applied = output(millrace("apply -f - -o json")
                .stdin(resource("ledger", described.get("spec").toString())));

        assertThat(described.at("/spec/retention/time").asText()).isEqualTo("forever");
        assertThat(described.at("/spec/durability").asText()).isEqualTo("Fsync");
        assertThat(described.get("partitions")).hasSize(3);
        assertThat(json(applied).at("/results/0/result").asText()).isEqualTo("unchanged");
    }

    @Test
    void aDeletedTopicComesBackByItsId() {
        createTopic("twice", 2);
        String firstId = admin.deleteTopic("twice").getId();
        createTopic("twice", 1);

        assertThat(output(millrace("topic delete twice"))).startsWith("topic/twice deleted");
        assertThat(error(1, millrace("topic describe twice").run())).contains("twice");
        assertThat(output(millrace("topic list --deleted"))).contains(firstId).hasLineCount(3);
        assertThat(output(millrace("topic undelete twice --id " + firstId))).isEqualTo("topic/twice undeleted\n");
        assertThat(output(millrace("topic list"))).containsPattern("(?m)^twice +2 +1 +7d +Replicated$");
    }

    @Test
    void describeShowsAHotPartitionAndDeletedRecords() {
        createTopic("hot", 2);
        output(millrace("produce hot --partition 1").stdin("record\n".repeat(10)));

        assertThat(error(2, millrace("topic delete-records hot --before 4").run()))
                .contains("--partition");
        assertThat(output(millrace("topic delete-records hot --before 4 --partition 1")))
                .containsPattern("1 +4 +4\n");
        assertThat(output(millrace("topic describe hot"))).containsPattern("(?m)^1 .* 4 +10 +6 .* 100.0% #{20}$");
        assertThat(json(output(millrace("topic delete-records hot --all -o json")))
                        .findValuesAsText("deleted"))
                .containsExactly("0", "6");
    }

    @Test
    void theServerFlagBeatsTheVariable() {
        assertThat(output(Command.millrace("cluster", "describe", "--server", server.address())
                        .env("MILLRACE_SERVER", "nonsense")))
                .contains(admin.describeCluster().getClusterId(), server.address());
    }

    @Test
    void theWrongPortIsExplained() {
        assertThat(error(
                        1,
                        millrace("topic list --server 127.0.0.1:" + server.httpPort())
                                .run()))
                .contains("cannot reach Millrace", "--server");
    }

    @Test
    void bashCompletesCommandsAndTheServersOptions() {
        String script = """
                source <("$0" completion bash)
                complete_line() {
                  COMP_LINE=$1; read -ra COMP_WORDS <<< "$1"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
                  _complete_millrace 2> /dev/null; echo "${COMPREPLY[@]}"
                }
                complete_line 'millrace topic und'
                complete_line 'millrace server --grpc'
                """;

        assertThat(output(Command.of("bash", "-c", script, Checkout.launcher())))
                .isEqualTo("undelete\n--grpc-port\n");
    }

    @Test
    void aGroupIsAppliedWithItsTopicAndItsResetRunsOnce() {
        String file = """
                apiVersion: millrace.io/v1
                kind: ConsumerGroup
                metadata: {name: billing}
                spec:
                  topics: [billed]
                  reset: {number: %d, %s}
                  %s
                ---
                """ + resource("billed", "{partitions: 2}");
        String first = file.formatted(1, "position: Latest", "");

        assertThat(output(millrace("apply -f -").stdin(first)))
                .isEqualTo("topic/billed created\ngroup/billing created (reset 1 of 2 partitions)\n");
        millrace("produce billed").stdin("a\nb\n").run().succeeded();
        assertThat(output(millrace("apply -f -").stdin(first))).endsWith("group/billing unchanged\n");
        assertThat(admin.groups().describe("billing").getGroup().getLag()).isEqualTo(2);

        String beyond = file.formatted(2, "offsets: [{topic: billed, partition: 0, offset: 9}]", "paused: true");
        assertThat(error(1, millrace("apply -f -").stdin(beyond).run()))
                .contains("<stdin>:6:10: group/billing: ", "nothing was changed");
        assertThat(output(millrace("apply -f -").stdin(file.formatted(2, "position: Latest", "paused: true"))))
                .endsWith("group/billing configured (paused: false -> true, reset 2 of 2 partitions)\n");
    }

    @Test
    void theVersionLoadsNoGrpc(@TempDir Path directory) throws IOException {
        Path classes = directory.resolve("classes");

        assertThat(output(millrace("--version").env("MILLRACE_JAVA_OPTS", "-Xlog:class+load:file=" + classes)))
                .matches("millrace \\d+\\.\\d+\\.\\d+\\S*\n");
        assertThat(Files.readAllLines(classes))
                .anyMatch(line -> line.contains("ProduceCommand"))
                .noneMatch(line -> line.contains("io.grpc.internal") || line.contains("netty"));
    }

    private static String resource(String name, String spec) {
        return "---\napiVersion: millrace.io/v1\nkind: Topic\nmetadata: {name: " + name + "}\nspec: " + spec + "\n";
    }
}
