package io.millrace.bench.load;

import com.google.protobuf.ByteString;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.millrace.v1.Ack;
import io.millrace.v1.AdminServiceGrpc;
import io.millrace.v1.BrokerServiceGrpc;
import io.millrace.v1.ConsumeRequest;
import io.millrace.v1.CreateTopicRequest;
import io.millrace.v1.Cursor;
import io.millrace.v1.DeleteRecordsRequest;
import io.millrace.v1.DeleteTopicRequest;
import io.millrace.v1.Delivery;
import io.millrace.v1.DescribeTopicRequest;
import io.millrace.v1.FetchResponse;
import io.millrace.v1.FetchStreamRequest;
import io.millrace.v1.GroupServiceGrpc;
import io.millrace.v1.Join;
import io.millrace.v1.ProduceRequest;
import io.millrace.v1.ProduceResponse;
import io.millrace.v1.Record;
import io.millrace.v1.TopicSpec;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/** The work, done with generated stubs and plain protobuf records, as a program in any language would. */
final class PlainStubLoad implements LoadClient {
    private static final int CALLS_IN_FLIGHT = 5;

    private final ManagedChannel channel;
    private final AdminServiceGrpc.AdminServiceBlockingStub admin;

    PlainStubLoad(String address) {
        channel = Grpc.newChannelBuilder(address, InsecureChannelCredentials.create())
                .proxyDetector(_ -> null)
                .build();
        admin = AdminServiceGrpc.newBlockingStub(channel);
    }

    @Override
    public void createTopic(String topic, int replicas) {
        admin.createTopic(CreateTopicRequest.newBuilder()
                .setName(topic)
                .setSpec(TopicSpec.newBuilder().setPartitions(PARTITIONS).setReplicas(replicas))
                .build());
    }

    @Override
    public long produce(String topic, int records, Values values) throws ExecutionException, InterruptedException {
        var broker = BrokerServiceGrpc.newFutureStub(channel);
        int recordsPerCall = TUNED_BATCH_BYTES / values.get(0).length;
        Queue<Future<ProduceResponse>> calls = new ArrayDeque<>();
        int sent = 0;
        int acknowledged = 0;
        long start = System.nanoTime();
        while (acknowledged < records) {
            if (sent == records || calls.size() == CALLS_IN_FLIGHT) {
                acknowledged += calls.remove().get().getPositionsCount();
                continue;
            }
            var request = ProduceRequest.newBuilder().setTopic(topic);
            for (int end = Math.min(records, sent + recordsPerCall); sent < end; sent++) {
                request.addRecords(Record.newBuilder().setValue(ByteString.copyFrom(values.get(sent))));
            }
            calls.add(broker.produce(request.build()));
        }
        return System.nanoTime() - start;
    }

    @Override
    public long consume(String topic, Tally tally) throws Exception {
        var request = FetchStreamRequest.newBuilder().setTopic(topic);
        for (int partition = 0; partition < PARTITIONS; partition++) {
            request.addCursors(Cursor.newBuilder().setPartition(partition));
        }
        long start = System.nanoTime();
        var stream = BrokerServiceGrpc.newBlockingV2Stub(channel).fetchStream(request.build());
        while (!tally.isComplete()) {
            FetchResponse response = stream.read();
            for (Record record : response.getRecordsList()) {
                tally.add(record.getValue().toByteArray());
            }
        }
        long elapsed = System.nanoTime() - start;
        stream.cancel("Read everything", null);
        return elapsed;
    }

    @Override
    public void consumeInGroup(String topic, String group, Profile profile, Recipient recipient) throws Exception {
        var stream = GroupServiceGrpc.newBlockingV2Stub(channel).consume();
        var _ = stream.write(ConsumeRequest.newBuilder()
                .setJoin(Join.newBuilder().setGroup(group).addTopics(topic))
                .build());
        while (!recipient.hasEnough()) {
            Delivery delivery = stream.read().getDelivery();
            for (Record record : delivery.getRecordsList()) {
                recipient.take(delivery.getPartition(), record.getValue().toByteArray());
            }
            if (delivery.getRecordsCount() > 0) {
                var _ = stream.write(ConsumeRequest.newBuilder()
                        .setAck(Ack.newBuilder()
                                .setTopic(topic)
                                .setPartition(delivery.getPartition())
                                .setNextOffset(delivery.getNextOffset()))
                        .build());
            }
        }
        stream.cancel("Read everything", null);
    }

    /** A deleted topic keeps its records in the trash for a day, so they go first. */
    @Override
    public void purge(String topic) {
        var description = admin.describeTopic(
                DescribeTopicRequest.newBuilder().setName(topic).build());
        for (var partition : description.getPartitionsList()) {
            admin.deleteRecords(DeleteRecordsRequest.newBuilder()
                    .setTopic(topic)
                    .setPartition(partition.getPartition())
                    .setBeforeOffset(partition.getHighWatermark())
                    .build());
        }
        admin.deleteTopic(DeleteTopicRequest.newBuilder().setName(topic).build());
    }

    @Override
    public void close() {
        channel.shutdownNow();
    }
}
