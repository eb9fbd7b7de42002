package io.millrace.broker.kafka.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.api.Text;
import io.millrace.broker.kafka.protocol.Caller;
import io.millrace.internal.v1.MemberName;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** What a Kafka client is called in a group. */
public final class MemberNames {
    // With a dash and a UUID, it still fits a member's id.
    private static final int MAX_LABEL_BYTES = 210;

    private MemberNames() {}

    public static MemberName of(String memberId, @Nullable String instanceId) {
        return MemberName.newBuilder()
                .setMemberId(memberId)
                .setInstanceId(Objects.requireNonNullElse(instanceId, ""))
                .build();
    }

    static String newId(Caller caller, @Nullable String instanceId) {
        return label(instanceId != null ? instanceId : caller.clientId()) + "-" + UUID.randomUUID();
    }

    static String clientId(Caller caller) {
        return label(caller.clientId());
    }

    static String host(Caller caller) {
        return caller.client().address().getAddress().getHostAddress();
    }

    static @Nullable String orNull(String text) {
        return text.isEmpty() ? null : text;
    }

    /** Kafka takes any client id, so one that is no valid label is made into one. */
    private static String label(String text) {
        ByteBuffer bytes = ByteBuffer.allocate(MAX_LABEL_BYTES);
        var _ = UTF_8.newEncoder().encode(CharBuffer.wrap(Text.escape(text)), bytes, true);
        return UTF_8.decode(bytes.flip()).toString();
    }
}
