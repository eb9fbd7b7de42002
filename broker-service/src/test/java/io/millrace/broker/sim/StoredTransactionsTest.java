package io.millrace.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.Batches;
import io.millrace.broker.routing.PartitionCursor;
import io.millrace.internal.v1.Marker;
import io.millrace.v1.Cleanup;
import io.millrace.v1.Durability;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.Isolation;
import io.millrace.v1.TopicSpec;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** What compaction, tiering, damage and full disks make of transactions. */
class StoredTransactionsTest extends ParticipantScenario {
    private final Writer writer = new Writer(1, true);
    private final Writer other = new Writer(2, false);
    // The records that count, by offset.
    private final NavigableMap<Long, String> visible = new TreeMap<>();

    @TwoTimings
    void abortedRecordsStayHiddenWhenAReplicaLeadsThatWasStoppedBeforeTheirMarker(long seed) {
        TopicSpec.Builder spec = threeReplicas().addCleanup(Cleanup.CLEANUP_COMPACT);
        spec.getCompactionBuilder().setMaxLagMs(1_000).setTombstoneRetentionMs(1_000);
        start(seed, spec);
        write("k=kept");
        writer.write("k=aborted");
        b.kill();
        untilIsrIs(a, c);
        writer.abort();
        writer.write("l=1").commit();
        writer.write("l=2").commit();
        world.advance(60_000);
        assertThat(markersOn(a)).isEqualTo(3);

        lead(b);
        assertThat(readCommitted(b)).containsSubsequence("k=kept", "l=2").doesNotContain("k=aborted");

        converge();
        Convergence.awaitCompacted(cluster, List.of(partition));
        world.advance(10_000);
        assertThat(readCommitted(b)).containsExactly("k=kept", "l=2");
        assertThat(markersOn(b)).as("the producer's last markers").isEqualTo(2);
    }

    @TwoTimings
    void readsFromEachOffsetAroundTheTierBoundaryGiveCommittedRecordsOnly(long seed) {
        start(seed, tiered());
        writeTransactions();
        untilTiered();
        assertReadsFromEachOffset(c);
        assertThat(offsets(c, Isolation.ISOLATION_READ_COMMITTED).getOffsetAtTime())
                .isEqualTo(visible.firstKey());

        b.wipe();
        untilIsrIs(a, c);
        lead(b);
        assertThat(logOn(b).startOffset()).isPositive();
        assertReadsFromEachOffset(b);
    }

    @TwoTimings
    void nothingIsUploadedFromAnOpenTransactionOn(long seed) {
        start(seed, tiered());
        writer.write("aborted");
        writeMore(40);
        world.advance(5_000);
        assertThat(store.keysEndingIn(".manifest")).isEmpty();

        writer.abort();
        untilTiered();
        assertThat(readCommitted(a)).isEqualTo(written);
    }

    @TwoTimings
    void aTransactionEndsOnDisksThatAreFull(long seed) {
        start(seed, threeReplicas());
        writer.write("committed");
        cluster.brokers.forEach(broker -> broker.disk().leaveFree(RunningBroker.RESERVE_BYTES));
        world.advance(1_000);
        assertNotWritten(append(a, "refused"), ErrorReason.ERROR_REASON_DISK_FULL);

        writer.commit();

        assertThat(readCommitted(a)).containsExactly("committed");
    }

    @TwoTimings
    void aLeaderThatCouldNotRecoverATransactionAbortsItOnlyAfterItsRepair(long seed) throws IOException {
        start(seed, threeReplicas().setMinInSyncReplicas(1).setDurability(Durability.DURABILITY_FSYNC));
        writer.write("aborted");
        write("after");
        b.kill();
        c.kill();
        untilIsrIs(a);
        a.kill();
        a.disk().flipBit(a.segmentsOf(partition).getFirst(), RecordBatch.HEADER_BYTES + 8, 1);
        a.startIfDown();
        world.advance(70_000);
        Marker abort = writer.decide(false);

        refusal(ErrorReason.ERROR_REASON_LEADER_UNAVAILABLE, () -> mark(abort));

        cluster.start();
        converge();
        mark(abort);
        assertThat(readCommitted(b)).containsExactly("after");
    }

    /** Two producers, whose transactions overlap and reach across segments. The first is aborted. */
    private void writeTransactions() {
        Map<Writer, Map<Long, String>> open = Map.of(writer, new TreeMap<>(), other, new TreeMap<>());
        writer.write("first").abort();
        for (int i = 0; i < 70; i++) {
            Writer next = world.oneIn(4) ? other : writer;
            open.get(next).put(logOn(a).endOffset(), "v" + i);
            next.write("v" + i);
            if (world.oneIn(5)) {
                end(next, open.get(next));
            }
        }
        end(writer, open.get(writer));
        end(other, open.get(other));
    }

    private void end(Writer ending, Map<Long, String> records) {
        if (mark(ending.decide(world.oneIn(2))).getCommit()) {
            visible.putAll(records);
        }
        records.clear();
    }

    private void assertReadsFromEachOffset(BrokerHost broker) {
        for (long offset = 0; offset < partition.committedEnd(); offset++) {
            assertThat(readToEnd(cursor(broker, offset, Isolation.ISOLATION_READ_COMMITTED)))
                    .as("from offset %d", offset)
                    .containsExactlyElementsOf(visible.tailMap(offset).values());
        }
    }

    private long markersOn(BrokerHost broker) {
        PartitionCursor cursor = cursor(broker, 0, Isolation.ISOLATION_READ_UNCOMMITTED);
        long markers = 0;
        while (cursor.offset() < partition.committedEnd()) {
            for (RecordBatch batch :
                    Batches.in(cluster.await(cursor.read(4_096)).batches())) {
                markers += batch.isControl() ? 1 : 0;
                cursor.advanceTo(batch.nextOffset(), batch.leaderEpoch());
            }
        }
        return markers;
    }
}
