package io.millrace.broker.transaction;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import io.millrace.batch.RecordCursor;
import io.millrace.broker.coordination.StateRecords;
import io.millrace.internal.v1.NamedProducerRecord;
import io.millrace.internal.v1.TransactionRecord;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** What one key of {@code __transaction_state} holds from now on. A null value removes the key. */
sealed interface NameRecord {
    byte TRANSACTIONAL = 1;
    byte NAMED = 2;

    String name();

    @Nullable
    MessageLite value();

    record Transactional(String name, @Nullable TransactionRecord value) implements NameRecord {}

    record Named(String name, @Nullable NamedProducerRecord value) implements NameRecord {}

    /** Returns the record at the cursor, or null for a barrier. */
    static @Nullable NameRecord decode(RecordCursor record) throws IOException {
        return StateRecords.decode(record, (kind, name, _) -> switch (kind) {
            case TRANSACTIONAL -> new Transactional(name, StateRecords.value(record, TransactionRecord.parser()));
            case NAMED -> new Named(name, StateRecords.value(record, NamedProducerRecord.parser()));
            default -> throw StateRecords.unknownKind(record, kind);
        });
    }

    default ByteString key() {
        return StateRecords.key(this instanceof Named ? NAMED : TRANSACTIONAL, name(), new byte[0]);
    }
}
