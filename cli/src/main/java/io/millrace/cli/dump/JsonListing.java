package io.millrace.cli.dump;

import io.millrace.batch.Markers;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.volume.VolumeIdentity;
import io.millrace.cli.console.Figures;
import io.millrace.cli.console.Json;
import io.millrace.cli.console.LineBuffer;
import io.millrace.cli.print.JsonPrinter;
import io.millrace.cli.print.RecordPrinter;
import io.millrace.v1.Topic;
import java.nio.file.Path;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** One object a line, each with a {@code type}. */
final class JsonListing implements Listing {
    private final LineBuffer out;
    private final JsonPrinter records;

    JsonListing(LineBuffer out) {
        this.out = out;
        this.records = new JsonPrinter(out, true, "record");
    }

    @Override
    public void volume(Path directory, VolumeIdentity identity) {
        line(entry("volume", directory)
                .put("volumeId", identity.volumeId())
                .put("brokerId", identity.brokerId())
                .put("clusterId", identity.clusterId()));
    }

    @Override
    public void partition(Path directory, @Nullable Topic topic, int partition, long startOffset) {
        line(entry("partition", directory)
                .put("topic", topic == null ? null : topic.getName())
                .put("topicId", topic == null ? null : topic.getId())
                .put("deleted", topic == null ? null : topic.hasDeletedAtMs())
                .put("partition", partition)
                .put("logStartOffset", startOffset));
    }

    @Override
    public void batch(Path file, int position, RecordBatch batch) {
        line(entry("batch", file)
                .put("position", position)
                .put("baseOffset", batch.baseOffset())
                .put("nextOffset", batch.nextOffset())
                .put("records", batch.recordCount())
                .put("sizeBytes", batch.sizeInBytes())
                .put("compression", batch.compression().name().toLowerCase(Locale.ROOT))
                .put("leaderEpoch", batch.leaderEpoch())
                .put("maxTimestamp", batch.maxTimestamp() < 0 ? null : Figures.time(batch.maxTimestamp()))
                .put("producerId", batch.producerId())
                .put("producerEpoch", batch.producerEpoch())
                .put("baseSequence", batch.baseSequence())
                .put("transactional", batch.isTransactional())
                .put("marker", batch.isControl() ? (Markers.isCommit(batch) ? "commit" : "abort") : null));
    }

    @Override
    public void record(RecordPrinter.Content record) {
        records.print(record);
    }

    @Override
    public void segment(Segment segment) {
        line(entry("segment", segment.file())
                .put("baseOffset", segment.baseOffset())
                .put("nextOffset", segment.nextOffset())
                .put("batches", segment.batches())
                .put("records", segment.records())
                .put("sizeBytes", segment.sizeBytes()));
        out.flush();
    }

    @Override
    public void problem(Path file, String description) {
        line(entry("problem", file).put("message", description));
    }

    @Override
    public void totals(Totals totals) {
        line(new Json()
                .put("type", "total")
                .put("segments", totals.segments())
                .put("batches", totals.batches())
                .put("records", totals.records())
                .put("sizeBytes", totals.sizeBytes())
                .put("problems", totals.problems()));
    }

    private static Json entry(String type, Path path) {
        return new Json().put("type", type).put("path", path);
    }

    private void line(Json entry) {
        out.print(entry.compact());
        out.endLine();
    }
}
