package io.millrace.broker.group;

import static io.millrace.broker.coordination.StateRecords.key;
import static io.millrace.broker.coordination.StateRecords.text;
import static io.millrace.broker.coordination.StateRecords.value;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import io.millrace.batch.RecordBatch;
import io.millrace.batch.RecordCursor;
import io.millrace.broker.coordination.StateRecords;
import io.millrace.internal.v1.ClassicGeneration;
import io.millrace.internal.v1.ClassicMember;
import io.millrace.internal.v1.GroupHead;
import io.millrace.internal.v1.GroupSettings;
import io.millrace.internal.v1.MemberProfile;
import io.millrace.internal.v1.MemberShare;
import io.millrace.internal.v1.StoredOffset;
import io.millrace.internal.v1.TransactionalOffsets;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Collection;
import org.jspecify.annotations.Nullable;

/** The kinds and keys of the records in {@code __consumer_offsets}. */
final class GroupFormat {
    private static final byte SETTINGS = 1;
    private static final byte HEAD = 2;
    private static final byte PROFILE = 3;
    private static final byte SHARE = 4;
    private static final byte OFFSET = 5;
    private static final byte TRANSACTION = 6;
    private static final byte GENERATION = 7;
    private static final byte SEAT = 8;

    private GroupFormat() {}

    /** Returns one batch, or null if the records do not fit one. With no records it holds a barrier, which is skipped. */
    static @Nullable RecordBatch encode(Collection<GroupRecord> records, long nowMs) {
        return StateRecords.encode(records, GroupFormat::keyOf, GroupRecord::value, nowMs);
    }

    static ByteString keyOf(GroupRecord record) {
        return switch (record) {
            case GroupRecord.Settings _ -> key(SETTINGS, record.group(), new byte[0]);
            case GroupRecord.Head _ -> key(HEAD, record.group(), new byte[0]);
            case GroupRecord.Profile profile ->
                key(PROFILE, record.group(), profile.member().getBytes(UTF_8));
            case GroupRecord.Share share ->
                key(SHARE, record.group(), share.member().getBytes(UTF_8));
            case GroupRecord.Generation _ -> key(GENERATION, record.group(), new byte[0]);
            case GroupRecord.Seat seat ->
                key(SEAT, record.group(), seat.member().getBytes(UTF_8));
            case GroupRecord.Transactional transactional ->
                key(
                        TRANSACTION,
                        record.group(),
                        ByteBuffer.allocate(Long.BYTES)
                                .putLong(transactional.producerId())
                                .array());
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
        return StateRecords.decode(record, (kind, group, key) -> switch (kind) {
            case SETTINGS -> new GroupRecord.Settings(group, value(record, GroupSettings.parser()));
            case HEAD -> new GroupRecord.Head(group, value(record, GroupHead.parser()));
            case PROFILE -> new GroupRecord.Profile(group, text(key), value(record, MemberProfile.parser()));
            case SHARE -> new GroupRecord.Share(group, text(key), value(record, MemberShare.parser()));
            case OFFSET -> {
                int index = key.getInt();
                yield new GroupRecord.Offset(
                        group, new TopicPartition(text(key), index), value(record, StoredOffset.parser()));
            }
            case TRANSACTION ->
                new GroupRecord.Transactional(group, key.getLong(), value(record, TransactionalOffsets.parser()));
            case GENERATION -> new GroupRecord.Generation(group, value(record, ClassicGeneration.parser()));
            case SEAT -> new GroupRecord.Seat(group, text(key), value(record, ClassicMember.parser()));
            default -> throw StateRecords.unknownKind(record, kind);
        });
    }
}
