package io.millrace.tests.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.tests.Eventually;
import io.millrace.tests.ServerProcess;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.AddOffsetsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.DescribeGroupsResponseData;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each advertised version of the calls about groups and transactions, most of which no tested client would choose. */
class GroupVersionsIT {
    private static final byte[] OPAQUE = {-1, 2, 3};
    private static final Map<ApiKeys, ApiVersionsResponseData.ApiVersion> SERVED = new EnumMap<>(ApiKeys.class);
    private static String topic;
    private static Uuid topicId;

    private final String name = KafkaDoor.newName();
    // Each call uses the served version that is nearest to this.
    private int level;

    @BeforeAll
    static void learn() throws IOException {
        topic = KafkaDoor.topic(1);
        ApiVersionsResponseData versions = send(new ApiVersionsRequestData(), (short) 0);
        versions.apiKeys().forEach(api -> SERVED.put(ApiKeys.forId(api.apiKey()), api));
        MetadataResponseData metadata = send(
                new MetadataRequestData()
                        .setTopics(List.of(new MetadataRequestData.MetadataRequestTopic().setName(topic))),
                (short) 12);
        topicId = metadata.topics().find(topic).topicId();
    }

    static IntStream levels() {
        return IntStream.rangeClosed(0, 10);
    }

    @ParameterizedTest
    @MethodSource("levels")
    void aClassicMemberJoinsCommitsAndLeaves(int level) throws IOException {
        this.level = level;
        FindCoordinatorResponseData found = call(
                level < 4
                        ? new FindCoordinatorRequestData().setKey(name)
                        : new FindCoordinatorRequestData().setCoordinatorKeys(List.of(name)));
        assertThat(level < 4 ? found.port() : found.coordinators().getFirst().port())
                .isPositive();

        JoinGroupRequestData join = new JoinGroupRequestData()
                .setGroupId(name)
                .setProtocolType("custom")
                .setSessionTimeoutMs(1);
        join.protocols()
                .add(new JoinGroupRequestData.JoinGroupRequestProtocol()
                        .setName("p")
                        .setMetadata(OPAQUE));
        assertThat(errorsOf(join)).containsExactly(Errors.INVALID_SESSION_TIMEOUT);
        JoinGroupResponseData joined = call(join.setSessionTimeoutMs(60_000).setRebalanceTimeoutMs(60_000));
        if (level >= 4) {
            assertThat(joined.errorCode()).isEqualTo(Errors.MEMBER_ID_REQUIRED.code());
            joined = call(join.setMemberId(joined.memberId()));
        }
        String id = joined.memberId();
        assertThat(joined.leader()).isEqualTo(id);
        assertThat(joined.members().getFirst().metadata()).isEqualTo(OPAQUE);
        SyncGroupResponseData synced = call(new SyncGroupRequestData()
                .setGroupId(name)
                .setMemberId(id)
                .setGenerationId(1)
                .setAssignments(List.of(new SyncGroupRequestData.SyncGroupRequestAssignment()
                        .setMemberId(id)
                        .setAssignment(OPAQUE))));
        assertThat(synced.assignment()).isEqualTo(OPAQUE);
        HeartbeatRequestData beat = new HeartbeatRequestData().setGroupId(name).setMemberId(id);
        assertThat(errorsOf(beat.setGenerationId(1))).isEmpty();
        assertThat(errorsOf(beat.setGenerationId(2))).containsExactly(Errors.ILLEGAL_GENERATION);

        OffsetCommitRequestData commit = new OffsetCommitRequestData()
                .setGroupId(name)
                .setMemberId(id)
                .setTopics(List.of(new OffsetCommitRequestData.OffsetCommitRequestTopic()
                        .setName(topic)
                        .setTopicId(topicId)
                        .setPartitions(List.of(
                                new OffsetCommitRequestData.OffsetCommitRequestPartition().setCommittedOffset(5),
                                new OffsetCommitRequestData.OffsetCommitRequestPartition().setPartitionIndex(1)))));
        assertThat(errorsOf(commit.setGenerationIdOrMemberEpoch(1))).containsExactly(Errors.UNKNOWN_TOPIC_OR_PARTITION);
        assertThat(offset()).isEqualTo(5);
        DescribeGroupsRequestData describe = new DescribeGroupsRequestData().setGroups(List.of(name));
        DescribeGroupsResponseData described = call(describe);
        assertThat(described.groups().getFirst().members().getFirst().memberAssignment())
                .isEqualTo(OPAQUE);
        assertThat(errorsOf(new ListGroupsRequestData())).isEmpty();
        DeleteGroupsRequestData delete = new DeleteGroupsRequestData().setGroupsNames(List.of(name));
        assertThat(errorsOf(delete)).containsExactly(Errors.NON_EMPTY_GROUP);

        LeaveGroupRequestData leave = level < 3
                ? new LeaveGroupRequestData().setMemberId(id)
                : new LeaveGroupRequestData()
                        .setMembers(List.of(new LeaveGroupRequestData.MemberIdentity().setMemberId(id)));
        assertThat(errorsOf(leave.setGroupId(name))).isEmpty();
        assertThat(errorsOf(leave)).containsExactly(Errors.UNKNOWN_MEMBER_ID);
        assertThat(errorsOf(delete)).isEmpty();
        assertThat(offset()).isEqualTo(-1);
        described = call(describe);
        assertThat(described.groups().getFirst().groupState()).isEqualTo("Dead");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3, 4, 5, 6})
    void aTransactionCommitsItsOffsetsAndItsProducerIsThenFenced(int level) throws IOException {
        this.level = level;
        InitProducerIdRequestData init = new InitProducerIdRequestData().setTransactionalId(name);
        assertThat(errorsOf(init)).containsExactly(Errors.INVALID_TRANSACTION_TIMEOUT);
        InitProducerIdResponseData producer = call(init.setTransactionTimeoutMs(600_000));
        AddPartitionsToTxnRequestData add = new AddPartitionsToTxnRequestData()
                .setV3AndBelowTransactionalId(name)
                .setV3AndBelowProducerId(producer.producerId());
        add.v3AndBelowTopics()
                .add(new AddPartitionsToTxnRequestData.AddPartitionsToTxnTopic()
                        .setName(topic)
                        .setPartitions(List.of(0)));
        assertThat(errorsOf(add)).isEmpty();
        TxnOffsetCommitRequestData commit = new TxnOffsetCommitRequestData()
                .setTransactionalId(name)
                .setGroupId(name)
                .setProducerId(producer.producerId())
                .setTopics(List.of(new TxnOffsetCommitRequestData.TxnOffsetCommitRequestTopic()
                        .setName(topic)
                        .setTopicId(topicId)
                        .setPartitions(List.of(new TxnOffsetCommitRequestData.TxnOffsetCommitRequestPartition()
                                .setCommittedOffset(9)))));
        if (level < 5) {
            assertThat(errorsOf(commit))
                    .containsExactly(level < 4 ? Errors.INVALID_TXN_STATE : Errors.TRANSACTION_ABORTABLE);
            assertThat(errorsOf(new AddOffsetsToTxnRequestData()
                            .setTransactionalId(name)
                            .setGroupId(name)
                            .setProducerId(producer.producerId())))
                    .isEmpty();
        }
        assertThat(errorsOf(commit)).isEmpty();
        assertThat(offset()).isEqualTo(-1);

        EndTxnRequestData end = new EndTxnRequestData().setTransactionalId(name).setProducerId(producer.producerId());
        assertThat(errorsOf(end.setCommitted(true))).isEmpty();
        assertThat(errorsOf(end)).as("repeated").isEmpty();
        assertThat(errorsOf(end.setCommitted(false))).containsExactly(Errors.INVALID_TXN_STATE);
        Eventually.holds(() -> assertThat(offset()).isEqualTo(9));

        assertThat(errorsOf(init.setTransactionTimeoutMs(1))).isEmpty();
        assertThat(errorsOf(add)).containsExactly(level < 2 ? Errors.INVALID_PRODUCER_EPOCH : Errors.PRODUCER_FENCED);
        assertThat(errorsOf(commit)).containsExactly(Errors.INVALID_PRODUCER_EPOCH);
        assertThat(errorsOf(end.setProducerId(producer.producerId() + 1)))
                .containsExactly(Errors.INVALID_PRODUCER_ID_MAPPING);
    }

    private long offset() throws IOException {
        if (level < 8) {
            OffsetFetchResponseData fetched = call(new OffsetFetchRequestData()
                    .setGroupId(name)
                    .setTopics(List.of(new OffsetFetchRequestData.OffsetFetchRequestTopic()
                            .setName(topic)
                            .setPartitionIndexes(List.of(0)))));
            return fetched.topics().getFirst().partitions().getFirst().committedOffset();
        }
        OffsetFetchResponseData fetched = call(new OffsetFetchRequestData()
                .setGroups(List.of(new OffsetFetchRequestData.OffsetFetchRequestGroup()
                        .setGroupId(name)
                        .setTopics(List.of(new OffsetFetchRequestData.OffsetFetchRequestTopics()
                                .setName(topic)
                                .setTopicId(topicId)
                                .setPartitionIndexes(List.of(0)))))));
        return fetched.groups()
                .getFirst()
                .topics()
                .getFirst()
                .partitions()
                .getFirst()
                .committedOffset();
    }

    private List<Errors> errorsOf(ApiMessage request) throws IOException {
        return exchange(request, versionOf(request)).errorCounts().keySet().stream()
                .filter(error -> error != Errors.NONE)
                .toList();
    }

    @SuppressWarnings("TypeParameterUnusedInFormals") // A request's class does not name its response's.
    private <T> T call(ApiMessage request) throws IOException {
        return send(request, versionOf(request));
    }

    private short versionOf(ApiMessage request) {
        ApiVersionsResponseData.ApiVersion served = SERVED.get(ApiKeys.forId(request.apiKey()));
        return (short) Math.clamp(level, served.minVersion(), served.maxVersion());
    }

    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    private static <T> T send(ApiMessage request, short version) throws IOException {
        return (T) exchange(request, version).data();
    }

    private static AbstractResponse exchange(ApiMessage request, short version) throws IOException {
        RequestHeader header = new RequestHeader(ApiKeys.forId(request.apiKey()), version, "versions", 1);
        ByteBuffer bytes = RequestUtils.serialize(header.data(), header.headerVersion(), request, version);
        ServerProcess broker = KafkaDoor.cluster().broker(0);
        try (Socket socket = new Socket(broker.host(), broker.kafkaPort())) {
            socket.setSoTimeout(60_000);
            socket.getOutputStream()
                    .write(ByteBuffer.allocate(Integer.BYTES + bytes.remaining())
                            .putInt(bytes.remaining())
                            .put(bytes)
                            .array());
            DataInputStream in = new DataInputStream(socket.getInputStream());
            return AbstractResponse.parseResponse(ByteBuffer.wrap(in.readNBytes(in.readInt())), header);
        }
    }
}
