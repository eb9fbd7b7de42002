package io.millrace.controller;

import io.millrace.internal.v1.ChangeResponse;
import io.millrace.internal.v1.MetadataRecord;
import java.util.List;

/** Records to commit, and the answer to give once they are committed. */
record Decision(List<MetadataRecord> records, ChangeResponse answer) {
    static Decision of(List<MetadataRecord> records) {
        return new Decision(records, ChangeResponse.getDefaultInstance());
    }
}
