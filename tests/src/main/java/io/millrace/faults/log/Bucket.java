package io.millrace.faults.log;

import io.millrace.batch.RecordBatch;
import io.millrace.tests.S3Server;
import io.millrace.tests.StoredLog;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The bucket of a fault run, read without a broker's help. */
public record Bucket(S3Server server, String name) {
    /** Returns the records of a partition's finished uploads, each once. Uploads that disagree are a problem. */
    StoredLog read(String topicId, int partition) {
        NavigableMap<Long, StoredLog.Entry> entries = new TreeMap<>();
        List<String> problems = new ArrayList<>();
        for (String key : server.keys(name, "logs/")) {
            if (key.contains(topicId + "/" + partition + "/") && key.endsWith(".manifest")) {
                String object = key.substring(0, key.indexOf(".log.")) + ".log";
                for (StoredLog.Entry entry : entriesOf(ByteBuffer.wrap(server.get(name, object)))) {
                    if (!entries.computeIfAbsent(entry.offset(), _ -> entry).equals(entry)) {
                        problems.add(object + " has " + entry + ", and another upload " + entries.get(entry.offset()));
                    }
                }
            }
        }
        return new StoredLog(List.copyOf(entries.values()), problems);
    }

    /** Puts before a replica's own records those that it has left to the bucket. */
    static StoredLog joined(StoredLog uploaded, StoredLog local) {
        long localStart = local.entries().isEmpty()
                ? Long.MAX_VALUE
                : local.entries().getFirst().offset();
        return new StoredLog(
                Stream.concat(
                                uploaded.entries().stream().filter(entry -> entry.offset() < localStart),
                                local.entries().stream())
                        .toList(),
                Stream.concat(uploaded.problems().stream(), local.problems().stream())
                        .toList());
    }

    private static List<StoredLog.Entry> entriesOf(ByteBuffer batches) {
        List<StoredLog.Entry> entries = new ArrayList<>();
        while (batches.hasRemaining()) {
            entries.addAll(StoredLog.entriesOf(RecordBatch.take(batches)));
        }
        return entries;
    }
}
