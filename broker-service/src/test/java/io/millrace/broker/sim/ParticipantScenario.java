package io.millrace.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.api.CoordinatedIds;
import io.millrace.batch.AbortedBatches;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.Batches;
import io.millrace.broker.replication.Replica;
import io.millrace.broker.replication.WriteOutcome;
import io.millrace.broker.routing.PartitionCursor;
import io.millrace.broker.routing.Reads;
import io.millrace.internal.v1.Enlisted;
import io.millrace.internal.v1.Enlisting;
import io.millrace.internal.v1.Fate;
import io.millrace.internal.v1.Marker;
import io.millrace.internal.v1.TransactionAnswer;
import io.millrace.internal.v1.TransactionCall;
import io.millrace.v1.AbortedTransaction;
import io.millrace.v1.Acks;
import io.millrace.v1.Cursor;
import io.millrace.v1.Isolation;
import io.millrace.v1.PartitionOffsets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** The words in which tests of a partition's part in transactions are written. The test plays the coordinators. */
abstract class ParticipantScenario extends TieredScenario {
    /** What leaders have asked, and the test has yet to answer. */
    final List<Question> questions = new ArrayList<>();

    boolean consents = true;

    record Question(TransactionCall call, CompletableFuture<TransactionAnswer> answer) {
        void consent(int number) {
            answer.complete(TransactionAnswer.newBuilder()
                    .setEnlisted(Enlisted.newBuilder().setNumber(number))
                    .build());
        }

        void tell(Marker marker) {
            answer.complete(TransactionAnswer.newBuilder()
                    .setFate(Fate.newBuilder().setMarker(marker))
                    .build());
        }
    }

    /** One name's transactions. */
    final class Writer {
        final long id;
        final boolean raisesEpoch;
        int epoch;
        int sequence;
        int decisions;

        Writer(int number, boolean raisesEpoch) {
            id = CoordinatedIds.transactional(number, 0);
            this.raisesEpoch = raisesEpoch;
        }

        RecordBatch batch(String value) {
            RecordBatch batch = Values.batchOf(List.of(value)).build();
            batch.stampTransaction(id, (short) epoch, sequence++);
            return batch;
        }

        Writer write(String... values) {
            for (String value : values) {
                assertThat(cluster.await(offer(batch(value)))).isInstanceOf(WriteOutcome.Written.class);
            }
            return this;
        }

        /** Goes on to the next transaction, and tells nobody. */
        Marker decide(boolean commit) {
            Marker marker = Marker.newBuilder()
                    .setProducerId(id)
                    .setProducerEpoch(epoch)
                    .setCommit(commit)
                    .setRaisesEpoch(raisesEpoch)
                    .setNumber(++decisions)
                    .build();
            if (raisesEpoch) {
                epoch++;
                sequence = 0;
            }
            return marker;
        }

        Marker commit() {
            return mark(decide(true));
        }

        Marker abort() {
            return mark(decide(false));
        }
    }

    /** Returns the leader's replica, whose questions now come to the test. */
    Replica leading() {
        until("a leader", () -> partition.record().getLeader() >= 0 && leader().leads(partition));
        untilSettledLeaderIs(leader());
        leader().running().replicas.askCoordinatorsThrough(call -> {
            Question question = new Question(call.build(), new CompletableFuture<>());
            if (consents && call.hasEnlist()) {
                question.consent(0);
            } else {
                questions.add(question);
            }
            return question.answer();
        });
        return replicaOn(leader());
    }

    CompletableFuture<WriteOutcome> offer(RecordBatch batch) {
        CompletableFuture<WriteOutcome> outcome = new CompletableFuture<>();
        leading()
                .append(
                        List.of(batch),
                        Acks.ACKS_ALL,
                        Enlisting.newBuilder().setName("name").build(),
                        outcome::complete);
        return outcome;
    }

    Marker mark(Marker marker) {
        cluster.await(leading().mark(marker));
        return marker;
    }

    Question nextQuestion() {
        until("a question", () -> !questions.isEmpty());
        return questions.removeFirst();
    }

    void lead(BrokerHost broker) {
        broker.startIfDown();
        until(broker + " in sync", () -> partition.record().getIsrList().contains(broker.id));
        if (leader() != broker) {
            elect(election -> election.setBrokerId(broker.id));
        }
        untilSettledLeaderIs(broker);
        cluster.awaitMetadata();
    }

    PartitionCursor cursor(BrokerHost broker, long offset, Isolation isolation) {
        Reads reads = broker.running().core.reads();
        return reads.open(
                        reads.topic("t", ""),
                        List.of(Cursor.newBuilder().setOffset(offset).build()),
                        "",
                        isolation)
                .getFirst();
    }

    List<String> readCommitted(BrokerHost broker) {
        return readToEnd(cursor(broker, partition.removedBelow(), Isolation.ISOLATION_READ_COMMITTED));
    }

    /** Reads in pieces of any size, and skips batches as a Kafka consumer does: up to the next abort marker. */
    List<String> readToEnd(PartitionCursor cursor) {
        List<String> values = new ArrayList<>();
        while (true) {
            PartitionCursor.Chunk chunk = cluster.await(cursor.read(1 << world.random.nextInt(6, 12)));
            if (!chunk.batches().hasRemaining()) {
                return values;
            }
            Queue<AbortedTransaction> told = new ArrayDeque<>(chunk.aborted());
            Set<Long> aborting = new HashSet<>();
            AbortedBatches aborted = new AbortedBatches(chunk.aborted());
            for (RecordBatch batch : Batches.in(chunk.batches())) {
                while (!told.isEmpty() && told.element().getFirstOffset() <= batch.lastOffset()) {
                    aborting.add(told.remove().getProducerId());
                }
                if (batch.isControl()) {
                    aborting.remove(batch.producerId());
                }
                boolean skips = batch.isTransactional() && aborting.contains(batch.producerId());
                assertThat(aborted.contains(batch)).isEqualTo(skips);
                if (!skips) {
                    values.addAll(Values.in(batch));
                }
                cursor.advanceTo(batch.nextOffset(), batch.leaderEpoch());
            }
        }
    }

    PartitionOffsets offsets(BrokerHost broker, Isolation isolation) {
        Reads reads = broker.running().core.reads();
        return cluster.await(reads.offsets(reads.topic("t", ""), List.of(), OptionalLong.of(0), isolation))
                .getFirst();
    }
}
