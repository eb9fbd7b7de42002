package io.millrace.broker.sim;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.millrace.api.MillraceException;
import io.millrace.batch.BatchBuilder;
import io.millrace.batch.Compression;
import io.millrace.broker.replication.WriteOutcome;
import io.millrace.v1.Acks;
import io.millrace.v1.Durability;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.TopicSpec;
import java.io.IOException;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeEach;

/** The words in which tests of one simulated node are written. */
abstract class NodeScenario {
    static final TopicSpec DEFAULTS = TopicSpec.getDefaultInstance();
    static final TopicSpec FSYNC =
            TopicSpec.newBuilder().setDurability(Durability.DURABILITY_FSYNC).build();

    SimulatedNode node;

    @BeforeEach
    void startNode() throws IOException {
        node = new SimulatedNode(1).start();
    }

    static BatchBuilder record(String value) {
        BatchBuilder builder = new BatchBuilder(Compression.NONE, 64);
        builder.tryAppend(1, (byte[]) null, value.getBytes(UTF_8), List.of(), Integer.MAX_VALUE);
        return builder;
    }

    static MillraceException refusal(ErrorReason reason, ThrowingCallable call) {
        MillraceException refusal = catchThrowableOfType(MillraceException.class, call);
        assertThat(refusal).isNotNull().extracting(MillraceException::reason).isEqualTo(reason);
        return refusal;
    }

    /** Returns the topic's id. */
    String create(String name, TopicSpec spec) {
        return node.change(
                        change -> change.getCreateTopicBuilder().setName(name).setSpec(spec))
                .getTopic()
                .getId();
    }

    void delete(String name) {
        node.change(change -> change.getDeleteTopicBuilder().setName(name));
    }

    void undelete(String name) {
        node.change(change -> change.getUndeleteTopicBuilder().setName(name));
    }

    WriteOutcome tryWrite(String topic, String value) {
        return node.await(node.write(topic, Acks.ACKS_ALL, record(value).build()));
    }

    void write(String topic, String... values) {
        for (String value : values) {
            assertThat(tryWrite(topic, value)).isInstanceOf(WriteOutcome.Written.class);
        }
    }

    void restart() throws IOException {
        node.kill();
        node.start();
    }
}
