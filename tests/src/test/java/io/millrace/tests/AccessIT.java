package io.millrace.tests;

import static io.millrace.tests.Refusal.assertRefused;
import static io.millrace.tests.SecureServer.SECURITY;
import static io.millrace.v1.Action.ACTION_CONSUME;
import static io.millrace.v1.ErrorReason.ERROR_REASON_ACCESS_DENIED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse;
import io.grpc.health.v1.HealthGrpc;
import io.millrace.batch.Compression;
import io.millrace.batch.RecordBatch;
import io.millrace.v1.AccessRule;
import io.millrace.v1.ApplyGroupRequest;
import io.millrace.v1.AssignedPartition;
import io.millrace.v1.DeletePolicyRequest;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.FetchStreamRequest;
import io.millrace.v1.Group;
import io.millrace.v1.GroupSpec;
import io.millrace.v1.InitTransactionsRequest;
import io.millrace.v1.ListGroupsRequest;
import io.millrace.v1.ListTopicsRequest;
import io.millrace.v1.ListTransactionsRequest;
import io.millrace.v1.ProduceRequest;
import io.millrace.v1.ProduceStreamRequest;
import io.millrace.v1.Quota;
import io.millrace.v1.Topic;
import io.millrace.v1.Transaction;
import io.millrace.v1.TransactionServiceGrpc;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** What identities and policies do to calls on generated stubs. */
class AccessIT extends AccessFixture {
    @Test
    void aTokenThatProvesNothingIsRefusedWithItsReasonAndNeverLogged() {
        Supplier<TokenIssuer.Token> good = () -> SECURITY.tokens().serviceAccount("shop", account);
        Map<String, String> tokens = Map.of(
                "expired at", good.get().lifetime(Duration.ofHours(-1)).signed(),
                "audience is", good.get().claim("aud", "vault").signed(),
                "issuer is", good.get().claim("iss", "https://elsewhere.test").signed(),
                "is unsigned", good.get().unsigned(),
                "signature is wrong", good.get().forged());
        tokens.forEach((why, token) -> assertThat(assertRefused(
                                why.startsWith("expired")
                                        ? ErrorReason.ERROR_REASON_IDENTITY_EXPIRED
                                        : ErrorReason.ERROR_REASON_IDENTITY_REFUSED,
                                () -> whoIs(with(token)))
                        .getMessage())
                .contains(why));
        String large = good.get().claim("padding", "x".repeat(20_000)).signed();
        assertThat(whoIs(with(large)).getIdentity()).isEqualTo("serviceaccount:shop/" + account);
        tokens.values()
                .forEach(token -> assertThat(SecureServer.process().log()).doesNotContain(token.substring(20, 90)));
    }

    @Test
    void listsShowOnlyWhatTheCallerMaySee() {
        for (String each : List.of(name + "mine1", name + "mine2", name + "other")) {
            admin.create(each, Stubs.spec());
            admin.groups()
                    .applyGroup(ApplyGroupRequest.newBuilder().setGroup(each).build());
            begin(admin, each);
        }
        Stubs caller = as(account);
        Supplier<List<List<String>>> lists = () -> List.of(
                caller
                        .admin()
                        .listTopics(
                                ListTopicsRequest.newBuilder().setInternal(true).build())
                        .getTopicsList()
                        .stream()
                        .map(Topic::getName)
                        .toList(),
                caller.groups().listGroups(ListGroupsRequest.getDefaultInstance()).getGroupsList().stream()
                        .map(Group::getName)
                        .toList(),
                TransactionServiceGrpc.newBlockingStub(caller.channel)
                        .listTransactions(ListTransactionsRequest.getDefaultInstance())
                        .getTransactionsList()
                        .stream()
                        .map(each -> each.getTransaction().getName())
                        .toList());
        assertThat(lists.get()).containsOnly(List.of());

        String mine = name + "mine*";
        AccessRule.Builder rule = rule(ACTION_CONSUME)
                .addTopics(mine)
                .addTopics("__*")
                .addGroups(mine)
                .addProducers(mine);
        allow(policy().addRules(rule));
        assertThat(lists.get()).containsOnly(List.of(name + "mine1", name + "mine2"));
        assertThat(whoIs(caller).getRulesList()).containsExactly(rule.build());
        assertRefused(ERROR_REASON_ACCESS_DENIED, () -> caller.describe(name + "other"));
        assertRefused(ERROR_REASON_ACCESS_DENIED, () -> caller.describe(name + "absent"));
        assertRefused(ERROR_REASON_ACCESS_DENIED, () -> caller.fetch(Stubs.readOf("__consumer_offsets", 0)));
        assertRefused(
                ErrorReason.ERROR_REASON_TOPIC_INTERNAL, () -> admin.fetch(Stubs.readOf("__consumer_offsets", 0)));
    }

    @Test
    void aRevokedRightEndsEveryKindOfStream() throws Throwable {
        allowAll(Quota.newBuilder());
        Stubs caller = as(account);
        var produce = caller.streams().produceStream();
        produce.write(ProduceStreamRequest.newBuilder()
                .setRequest(Stubs.to(name).addRecords(Records.record("a")))
                .build());
        assertThat(produce.read().hasResponse()).isTrue();
        var fetch = caller.streams()
                .fetchStream(FetchStreamRequest.newBuilder().setTopic(name).build());
        assertThat(fetch.read().getRecordsList()).hasSize(1);
        try (StubMember member = StubMember.idle(caller, StubMember.join(name, name))) {
            member.awaitRecords(1);
            admin.access()
                    .deletePolicy(
                            DeletePolicyRequest.newBuilder().setName(account).build());
            assertRefused(ERROR_REASON_ACCESS_DENIED, produce::read);
            assertRefused(ERROR_REASON_ACCESS_DENIED, fetch::read);
            assertRefused(ERROR_REASON_ACCESS_DENIED, member::awaitEnd);
        }
    }

    @Test
    void anExpiredTokenEndsAStream() throws Throwable {
        allowAll(Quota.newBuilder());
        // On a slow machine the token may expire before the stream opens, which is the same refusal.
        Stubs caller = with(SECURITY.tokens()
                .serviceAccount("shop", account)
                .lifetime(Duration.ofSeconds(2))
                .signed());
        var fetch = caller.streams()
                .fetchStream(FetchStreamRequest.newBuilder().setTopic(name).build());
        assertRefused(ErrorReason.ERROR_REASON_IDENTITY_EXPIRED, () -> {
            while (true) {
                assertThat(fetch.read()).isNotNull();
            }
        });
    }

    @Test
    void aMemberGetsNothingOfATopicThatOnlyItsGroupNames() throws Throwable {
        allowAll(Quota.newBuilder());
        String secret = admin.newTopic();
        admin.produce(secret, "secret");
        admin.groups()
                .applyGroup(ApplyGroupRequest.newBuilder()
                        .setGroup(name)
                        .setSpec(GroupSpec.newBuilder().addTopics(secret))
                        .build());
        try (StubMember member =
                StubMember.idle(as(account), StubMember.join(name).setAutoAck(true))) {
            assertRefused(ERROR_REASON_ACCESS_DENIED, member::awaitEnd);
            assertThat(member.deliveries()).isEmpty();
        }
        try (StubMember rightful = StubMember.idle(admin, StubMember.join(name))) {
            rightful.awaitRecords(1);
        }
    }

    @Test
    void aPatternMatchesOnlyWhatItsMemberMayConsume() {
        allowAll(Quota.newBuilder());
        admin.newTopic();
        try (StubMember member =
                StubMember.idle(as(account), StubMember.join(name).setTopicPattern(".*"))) {
            Eventually.holds(() -> assertThat(member.assignment().getPartitionsList())
                    .extracting(AssignedPartition::getTopic)
                    .containsExactly(name));
        }
    }

    @Test
    void theRightToOneNameDoesNotReachIntoTheTransactionOfAnother() {
        allowAll(Quota.newBuilder());
        allow(policy().addRules(everything().addProducers(name + "mine")));
        Stubs caller = as(account);
        Transaction theirs = begin(admin, name + "theirs");
        admin.produce(within(theirs, 0));
        Transaction mine = begin(caller, name + "mine");
        assertRefused(
                ErrorReason.ERROR_REASON_PRODUCER_NOT_FOUND,
                () -> caller.produce(
                        within(theirs.toBuilder().setName(mine.getName()).build(), 1)));
        caller.produce(within(mine, 0));
        assertThat(admin.appended(name)).isEqualTo(2);
    }

    @Test
    void onlyTheBrokersOwnServicesCanBeWatched() {
        var health = HealthGrpc.newBlockingStub(as(account).channel).withDeadlineAfter(Duration.ofMinutes(1));
        assertThat(health.watch(HealthCheckRequest.getDefaultInstance()).next().getStatus())
                .isEqualTo(HealthCheckResponse.ServingStatus.SERVING);
        assertThatThrownBy(() -> health.watch(
                                HealthCheckRequest.newBuilder().setService(name).build())
                        .next())
                .hasMessageStartingWith("NOT_FOUND");
    }

    @Test
    void administrationAndRefusalsAreAudited() {
        allowAll(Quota.newBuilder());
        Stubs caller = as(account);
        caller.delete(name);
        String who =
                "identity=\"serviceaccount:shop/" + account + "\" address=\"127.0.0.1\" door=grpc call=\"DeleteTopic\"";
        // Other tests' refusals may have used up this second's lines.
        Eventually.holds(() -> {
            assertRefused(ERROR_REASON_ACCESS_DENIED, () -> caller.delete("not-mine"));
            assertThat(SecureServer.process().log())
                    .contains("audit=allowed " + who + " topic=\"" + name + "\"")
                    .contains("audit=refused " + who + " reason=ACCESS_DENIED")
                    .contains("call=\"ApplyPolicy\" policy=\"" + account + "\"");
        });
    }

    @Test
    void thePoliciesOfResourcesAreOutOfTheApisReach() {
        assertRefused(ErrorReason.ERROR_REASON_POLICY_MANAGED, () -> SecureServer.apply("shop/billing", policy()));
        assertRefused(
                ErrorReason.ERROR_REASON_POLICY_MANAGED,
                () -> admin.access()
                        .deletePolicy(DeletePolicyRequest.newBuilder()
                                .setName("shop/billing")
                                .build()));
    }

    private static Transaction begin(Stubs caller, String producer) {
        return TransactionServiceGrpc.newBlockingStub(caller.channel)
                .initTransactions(
                        InitTransactionsRequest.newBuilder().setName(producer).build())
                .getTransaction();
    }

    private ProduceRequest.Builder within(Transaction transaction, int sequence) {
        RecordBatch batch =
                Records.batch(Compression.NONE, List.of(Records.record("a"))).build();
        batch.stampTransaction(transaction.getProducerId(), (short) transaction.getProducerEpoch(), sequence);
        return Stubs.to(name).setTransaction(transaction).addBatches(Records.packed(batch));
    }
}
