package io.millrace.broker.replication;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.millrace.base.Clock;
import io.millrace.base.Loop;
import io.millrace.internal.v1.PartitionRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What changes when a broker has the cores for several shards. */
class ShardsTest {
    @Test
    void aShardThatIsHeldUpKeepsNoOtherShardsItemsWaiting() {
        List<List<String>> sent = new ArrayList<>();
        var outbox = new Outbox<String>(sent::add);
        var heldUp = new QueueingLoop();
        var healthy = new QueueingLoop();
        var shard = new Shard(healthy, Clock.SYSTEM);

        outbox.add("a", 0, new WakingLoop(new Shard(heldUp, Clock.SYSTEM)));
        outbox.add("b", 0, new WakingLoop(shard));
        outbox.add("c", 0, new WakingLoop(shard));

        assertThat(healthy.tasks).hasSize(1);
        healthy.tasks.removeFirst().run();
        assertThat(sent).containsExactly(List.of("a", "b", "c"));

        outbox.add("d", 0, new WakingLoop(shard));
        healthy.tasks.removeFirst().run();
        heldUp.tasks.removeFirst().run();
        assertThat(sent).containsExactly(List.of("a", "b", "c"), List.of("d"));
    }

    @Test
    void whatEachBrokerLeadsIsSpreadOverAllShards() {
        List<Shard> shards = shards(3);
        var dealer = new ShardDealer(shards);
        Multiset<List<Integer>> dealt = HashMultiset.create();

        for (int partition = 0; partition < 18; partition++) {
            int leader = partition % 3;
            dealt.add(List.of(leader, shards.indexOf(dealer.next(ledBy(leader)))));
        }

        assertThat(dealt.entrySet()).hasSize(9).allMatch(each -> each.getCount() == 2);
    }

    @Test
    void fewReplicasGetAShardEach() {
        var dealer = new ShardDealer(shards(8));

        assertThat(IntStream.range(0, 8).mapToObj(partition -> dealer.next(ledBy(partition % 3))))
                .doesNotHaveDuplicates();
    }

    private static List<Shard> shards(int count) {
        return Stream.generate(() -> new Shard(new QueueingLoop(), Clock.SYSTEM))
                .limit(count)
                .toList();
    }

    private static PartitionRecord ledBy(int broker) {
        return PartitionRecord.newBuilder().addReplicas(broker).build();
    }

    private static final class QueueingLoop implements Loop {
        final List<Runnable> tasks = new ArrayList<>();

        @Override
        public void execute(Runnable task) {
            tasks.add(task);
        }

        @Override
        public Timer schedule(long delayMs, Runnable task) {
            throw new UnsupportedOperationException();
        }
    }
}
