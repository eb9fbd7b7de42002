package io.millrace.broker.grpc;

import io.millrace.api.MillraceException;
import io.millrace.base.Invariant;
import io.millrace.broker.log.AppendResult;
import io.millrace.broker.replication.WriteOutcome;
import io.millrace.v1.Outcome;
import io.millrace.v1.PartitionOutcome;
import io.millrace.v1.Position;
import io.millrace.v1.ProduceFailure;
import io.millrace.v1.ProduceResponse;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.IntFunction;

/** Puts the outcomes of a request's writes into its response. */
final class ProduceReplies {
    private static final long UNKNOWN_OFFSET = -1;
    // Clients accept 8 KiB of trailers, and the lists travel three times: twice in the message, once as metadata.
    private static final int MAX_LIST_CHARS = 400;
    private static final List<Map.Entry<Outcome, String>> LISTS = List.of(
            Map.entry(Outcome.OUTCOME_WRITTEN, "written"),
            Map.entry(Outcome.OUTCOME_NOT_WRITTEN, "not_written"),
            Map.entry(Outcome.OUTCOME_UNKNOWN, "unknown"));

    private ProduceReplies() {}

    static ProduceResponse acknowledged(Produce.Checked request, List<WriteOutcome> outcomes) {
        return response(
                request,
                write -> position(
                        request.writes().get(write).partition(),
                        ((WriteOutcome.Written) outcomes.get(write)).position()));
    }

    /** The response for ACKS_NONE. */
    static ProduceResponse unacknowledged(Produce.Checked request) {
        return response(
                request,
                write -> Position.newBuilder()
                        .setPartition(request.writes().get(write).partition())
                        .setOffset(UNKNOWN_OFFSET));
    }

    private static ProduceResponse response(Produce.Checked request, IntFunction<Position.Builder> firstOfWrite) {
        ProduceResponse.Builder response =
                ProduceResponse.newBuilder().setTopicId(request.topic().image().id());
        Position.Builder[] next = new Position.Builder[request.writes().size()];
        for (int write = 0; write < next.length; write++) {
            next[write] = firstOfWrite.apply(write);
            if (request.writeOfRecord().isEmpty()) {
                response.addBatchPositions(next[write]);
            }
        }
        for (int record = 0; record < request.writeOfRecord().length(); record++) {
            Position.Builder position = next[request.writeOfRecord().get(record)];
            response.addPositions(position);
            if (position.getOffset() != UNKNOWN_OFFSET) {
                position.setOffset(position.getOffset() + 1);
            }
        }
        return response.build();
    }

    /** Describes outcomes of which at least one is not written. */
    static ProduceFailure failure(Produce.Checked request, List<WriteOutcome> outcomes) {
        ProduceFailure.Builder failure = ProduceFailure.newBuilder();
        PartitionOutcome first = null;
        for (int write = 0; write < outcomes.size(); write++) {
            int partition = request.writes().get(write).partition();
            PartitionOutcome.Builder outcome = PartitionOutcome.newBuilder().setPartition(partition);
            failure.addPartitions(
                    switch (outcomes.get(write)) {
                        case WriteOutcome.Written(AppendResult.Stored stored) ->
                            outcome.setOutcome(Outcome.OUTCOME_WRITTEN).setPosition(position(partition, stored));
                        case WriteOutcome.NotWritten(MillraceException why) ->
                            outcome.setOutcome(Outcome.OUTCOME_NOT_WRITTEN).setError(why.toError());
                        case WriteOutcome.Unknown(MillraceException why) ->
                            outcome.setOutcome(Outcome.OUTCOME_UNKNOWN).setError(why.toError());
                    });
            if (first == null && outcome.hasError()) {
                first = outcome.build();
            }
        }
        var error = Invariant.present(first, "failed partition").getError().toBuilder();
        StringJoiner summary = new StringJoiner("; ", error.getMessage() + " (partitions ", ")");
        for (Map.Entry<Outcome, String> list : LISTS) {
            String ranges = ranges(failure.getPartitionsList(), list.getKey());
            if (!ranges.isEmpty()) {
                error.putMetadata(list.getValue(), ranges);
                summary.add(list.getValue().replace('_', ' ') + ": " + ranges);
            }
        }
        return failure.setError(error.setMessage(summary.toString())).build();
    }

    /** Lists partitions as "0-3,7". What does not fit is left out, and so counts as unknown. */
    private static String ranges(List<PartitionOutcome> outcomes, Outcome kind) {
        BitSet partitions = new BitSet();
        outcomes.stream()
                .filter(outcome -> outcome.getOutcome() == kind)
                .forEach(outcome -> partitions.set(outcome.getPartition()));
        StringJoiner text = new StringJoiner(",");
        for (int from = partitions.nextSetBit(0); from >= 0 && text.length() < MAX_LIST_CHARS; ) {
            int to = partitions.nextClearBit(from) - 1;
            text.add(from == to ? Integer.toString(from) : from + "-" + to);
            from = partitions.nextSetBit(to + 1);
        }
        return text.toString();
    }

    private static Position.Builder position(int partition, AppendResult.Stored stored) {
        Position.Builder position = Position.newBuilder()
                .setPartition(partition)
                .setOffset(stored.baseOffset())
                .setLeaderEpoch(stored.leaderEpoch());
        stored.appendTimeMs().ifPresent(position::setAppendTimeMs);
        return position;
    }
}
