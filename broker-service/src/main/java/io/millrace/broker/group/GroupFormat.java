package io.millrace.broker.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import io.millrace.api.Limits;
import io.millrace.batch.BatchBuilder;
import io.millrace.batch.Compression;
import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import io.millrace.internal.v1.GroupHead;
import io.millrace.internal.v1.GroupSettings;
import io.millrace.internal.v1.MemberProfile;
import io.millrace.internal.v1.MemberShare;
import io.millrace.internal.v1.StoredOffset;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How group records lie in the log. Keys are laid out by hand, because compaction compares their bytes and protobuf
 * does not promise the same bytes for the same message.
 */
final class GroupFormat {
    private static final byte VERSION = 1;
    private static final ByteString VALUE_PREFIX = ByteString.copyFrom(new byte[] {VERSION});

    private static final byte BARRIER = 0;
    private static final byte SETTINGS = 1;
    private static final byte HEAD = 2;
    private static final byte PROFILE = 3;
    private static final byte SHARE = 4;
    private static final byte OFFSET = 5;

    private GroupFormat() {}

    /** Returns one batch, or null if the records do not fit one. With no records it holds a barrier, which is skipped. */
    static @Nullable RecordBatch encode(Collection<GroupRecord> records, long nowMs) {
        BatchBuilder batch = new BatchBuilder(Compression.NONE, 1_024);
        if (records.isEmpty()) {
            batch.tryAppend(nowMs, key(BARRIER, "", new byte[0]), VALUE_PREFIX, List.of(), Limits.MAX_BATCH_BYTES);
        }
        for (GroupRecord record : records) {
            MessageLite value = record.value();
            ByteString stored = value == null ? null : VALUE_PREFIX.concat(value.toByteString());
            if (!batch.tryAppend(nowMs, keyOf(record), stored, List.of(), Limits.MAX_BATCH_BYTES)) {
                return null;
            }
        }
        return batch.build();
    }

    static ByteString keyOf(GroupRecord record) {
        return switch (record) {
            case GroupRecord.Settings _ -> key(SETTINGS, record.group(), new byte[0]);
            case GroupRecord.Head _ -> key(HEAD, record.group(), new byte[0]);
            case GroupRecord.Profile profile ->
                key(PROFILE, record.group(), profile.member().getBytes(UTF_8));
            case GroupRecord.Share share ->
                key(SHARE, record.group(), share.member().getBytes(UTF_8));
            case GroupRecord.Offset offset -> {
                byte[] topic = offset.partition().topicId().getBytes(UTF_8);
                ByteBuffer rest = ByteBuffer.allocate(Integer.BYTES + topic.length);
                yield key(
                        OFFSET,
                        record.group(),
                        rest.putInt(offset.partition().index()).put(topic).array());
            }
        };
    }

    /** Returns the record at the cursor, or null for a barrier. */
    static @Nullable GroupRecord decode(RecordCursor record) throws IOException {
        try {
            ByteBuffer key = ByteBuffer.wrap(record.array(), record.keyStart(), record.keyLength());
            byte kind = key.get();
            String group = text(key, key.getShort());
            return switch (kind) {
                case BARRIER -> null;
                case SETTINGS -> new GroupRecord.Settings(group, value(record, GroupSettings.parser()));
                case HEAD -> new GroupRecord.Head(group, value(record, GroupHead.parser()));
                case PROFILE ->
                    new GroupRecord.Profile(group, text(key, key.remaining()), value(record, MemberProfile.parser()));
                case SHARE ->
                    new GroupRecord.Share(group, text(key, key.remaining()), value(record, MemberShare.parser()));
                case OFFSET -> {
                    int index = key.getInt();
                    TopicPartition partition = new TopicPartition(text(key, key.remaining()), index);
                    yield new GroupRecord.Offset(group, partition, value(record, StoredOffset.parser()));
                }
                default -> throw newer(record, "of kind " + kind);
            };
        } catch (BufferUnderflowException | IndexOutOfBoundsException | NegativeArraySizeException e) {
            throw new IOException("the record at offset " + record.offset() + " has a malformed key", e);
        }
    }

    private static ByteString key(byte kind, String group, byte[] rest) {
        byte[] name = group.getBytes(UTF_8);
        return ByteString.copyFrom(ByteBuffer.allocate(1 + Short.BYTES + name.length + rest.length)
                .put(kind)
                .putShort((short) name.length)
                .put(name)
                .put(rest)
                .array());
    }

    private static String text(ByteBuffer key, int length) {
        byte[] bytes = new byte[length];
        key.get(bytes);
        return new String(bytes, UTF_8);
    }

    private static <T extends MessageLite> @Nullable T value(RecordCursor record, Parser<T> parser) throws IOException {
        if (record.valueLength() < 0) {
            return null;
        }
        byte version = record.valueLength() == 0 ? 0 : record.array()[record.valueStart()];
        if (version != VERSION) {
            throw newer(record, "at version " + version);
        }
        return parser.parseFrom(record.array(), record.valueStart() + 1, record.valueLength() - 1);
    }

    private static IOException newer(RecordCursor record, String what) {
        return new IOException("the record at offset " + record.offset() + " is " + what
                + ", which this release does not know; run the release that wrote it");
    }
}
