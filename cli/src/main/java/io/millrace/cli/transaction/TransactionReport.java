package io.millrace.cli.transaction;

import io.millrace.api.Durations;
import io.millrace.cli.console.Figures;
import io.millrace.cli.console.Json;
import io.millrace.cli.console.Table;
import io.millrace.v1.Transaction;
import io.millrace.v1.TransactionDescription;
import io.millrace.v1.TransactionTopic;
import java.util.List;
import java.util.stream.Collectors;

/** Transactions as tables and as JSON. */
final class TransactionReport {
    private TransactionReport() {}

    static String state(TransactionDescription description) {
        return switch (description.getState()) {
            case TRANSACTION_STATE_EMPTY -> "Empty";
            case TRANSACTION_STATE_OPEN -> "Open";
            case TRANSACTION_STATE_COMMITTING -> "Committing";
            case TRANSACTION_STATE_ABORTING -> "Aborting";
            case TRANSACTION_STATE_COMMITTED -> "Committed";
            case TRANSACTION_STATE_ABORTED -> "Aborted";
            case TRANSACTION_STATE_UNSPECIFIED, UNRECOGNIZED -> "Unknown";
        };
    }

    static String table(List<TransactionDescription> transactions, long nowMs) {
        Table table = new Table().row("NAME", "STATE", "AGE", "TIMEOUT", "PARTITIONS", "LAST USED");
        for (TransactionDescription each : transactions) {
            // The broker's clock may be ahead of this one.
            long ageSeconds = Math.max(0, nowMs - each.getStartedAtMs()) / 1_000;
            table.row(
                    each.getTransaction().getName(),
                    state(each),
                    each.hasStartedAtMs() ? Durations.format(1_000 * ageSeconds) : "-",
                    Durations.format(each.getTimeoutMs()),
                    each.getPartitionCount(),
                    Figures.time(each.getUsedAtMs()));
        }
        return table.render();
    }

    static String text(TransactionDescription description) {
        Transaction transaction = description.getTransaction();
        Table summary = new Table().row("Name:", transaction.getName()).row("State:", state(description));
        if (description.hasStartedAtMs()) {
            summary.row("Started:", Figures.time(description.getStartedAtMs()));
        }
        summary.row("Timeout:", Durations.format(description.getTimeoutMs()))
                .row("Last used:", Figures.time(description.getUsedAtMs()))
                .row("Producer id:", transaction.getProducerId())
                .row("Producer epoch:", transaction.getProducerEpoch());
        description.getGroupsList().forEach(group -> summary.row("Group:", group));
        if (description.getTopicsCount() == 0) {
            return summary.render();
        }
        Table topics = new Table().row("TOPIC", "PARTITIONS");
        for (TransactionTopic topic : description.getTopicsList()) {
            topics.row(
                    topic.getTopic().isEmpty() ? "(deleted, " + topic.getTopicId() + ")" : topic.getTopic(),
                    topic.getPartitionsList().stream().map(String::valueOf).collect(Collectors.joining(",")));
        }
        return summary.render() + "\n" + topics.render();
    }

    static Json summaryJson(TransactionDescription description) {
        Transaction transaction = description.getTransaction();
        Json json = new Json().put("name", transaction.getName()).put("state", state(description));
        if (description.hasStartedAtMs()) {
            json.put("startedAt", Figures.time(description.getStartedAtMs()));
        }
        return json.put("timeout", Durations.format(description.getTimeoutMs()))
                .put("usedAt", Figures.time(description.getUsedAtMs()))
                .put("producerId", transaction.getProducerId())
                .put("producerEpoch", transaction.getProducerEpoch())
                .put("partitionCount", description.getPartitionCount());
    }

    static Json json(TransactionDescription description) {
        List<Json> topics = description.getTopicsList().stream()
                .map(topic -> new Json()
                        .put("topic", topic.getTopic())
                        .put("topicId", topic.getTopicId())
                        .put("partitions", topic.getPartitionsList()))
                .toList();
        return summaryJson(description).put("topics", topics).put("groups", description.getGroupsList());
    }
}
