package io.millrace.cli.admin;

import io.millrace.cli.console.Figures;
import io.millrace.cli.console.Json;
import io.millrace.cli.console.Table;
import io.millrace.v1.PartitionDescription;
import io.millrace.v1.PartitionTiering;
import java.util.List;

/** What {@code topic describe} adds for a topic that has tiering on, or once had. */
record TieringReport(List<PartitionDescription> tiered) {
    static TieringReport of(List<PartitionDescription> partitions) {
        return new TieringReport(
                partitions.stream().filter(PartitionDescription::hasTiering).toList());
    }

    static Json json(PartitionTiering tiering) {
        return new Json()
                .put("localStartOffset", tiering.getLocalStartOffset())
                .put("uploadedOffset", tiering.hasUploadedOffset() ? tiering.getUploadedOffset() : null)
                .put("remoteBytes", tiering.hasRemoteBytes() ? tiering.getRemoteBytes() : null)
                .put("pendingBytes", tiering.getPendingBytes())
                .put("error", tiering.hasError() ? TopicReport.json(tiering.getError()) : null);
    }

    long remoteBytes() {
        return tiered.stream()
                .mapToLong(partition -> partition.getTiering().getRemoteBytes())
                .sum();
    }

    /** Follows the size on the volumes. */
    String sizeSuffix() {
        boolean isKnown =
                tiered.stream().allMatch(partition -> partition.getTiering().hasRemoteBytes());
        return tiered.isEmpty()
                ? ""
                : " local, " + (isKnown ? "" : "at least ") + Figures.size(remoteBytes()) + " remote";
    }

    String text() {
        if (tiered.isEmpty()) {
            return "";
        }
        Table table = new Table().row("PARTITION", "LOCAL FROM", "UPLOADED TO", "LOCAL", "REMOTE", "TO UPLOAD");
        StringBuilder errors = new StringBuilder();
        for (PartitionDescription partition : tiered) {
            PartitionTiering tiering = partition.getTiering();
            table.row(
                    partition.getPartition() + (tiering.hasError() ? " !" : ""),
                    tiering.getLocalStartOffset(),
                    tiering.hasUploadedOffset() ? tiering.getUploadedOffset() : "?",
                    Figures.size(partition.getSizeBytes()),
                    tiering.hasRemoteBytes() ? Figures.size(tiering.getRemoteBytes()) : "?",
                    Figures.size(tiering.getPendingBytes()));
            if (tiering.hasError()) {
                errors.append(TopicReport.line(partition, tiering.getError()));
            }
        }
        return "\nTiering:\n" + table.render() + (errors.isEmpty() ? "" : "\n" + errors);
    }
}
