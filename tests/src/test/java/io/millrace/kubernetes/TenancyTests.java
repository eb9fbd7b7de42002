package io.millrace.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.crd.TopicResource;
import io.millrace.tests.CommandResult;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * What a tenant may and may not do. They need no cluster of their own, only one that serves the namespace "bank" with
 * the default prefix and at most 8 partitions, beside a tenant "shop" that has the topic name "payments".
 */
interface TenancyTests {
    @Test
    default void aTenantsResourcesReachNoNameOfAnothers(TestCluster cluster) {
        TopicResources topics = new TopicResources(cluster);
        GroupResources groups = new GroupResources(cluster, "bank");
        PolicyResources policies = new PolicyResources(cluster);

        topics.apply("bank/grab", "{topicName: payments-eu}");
        groups.apply("spy", "{groupId: bank.spy, topics: [payments-eu]}");
        policies.apply("bank/spy", "{identities: ['*'], rules: [{allow: [Consume], topics: ['pay*']}]}");

        assertThat(topics.await("bank/grab", "BeyondTenant")).contains("\"payments-eu\"", "start with \"bank.\"");
        assertThat(groups.await("spy", "BeyondTenant")).contains("spec.topics");
        assertThat(policies.await("bank/spy", "BeyondTenant")).contains("grants nothing", "\"pay*\"");
        policies.awaitHeld("bank/spy", false);

        // The older resource neither wins the name nor keeps the topic from being deleted.
        topics.applyReady("shop/payments-eu", "{}");
        topics.delete("shop/payments-eu");
        topics.awaitEvent("TopicDeleted", "\"payments-eu\"");

        topics.applyReady("bank/bank.large", "{partitions: 6, replicas: 1}");
        topics.apply("bank/bank.more", "{partitions: 3, replicas: 1}");
        assertThat(topics.await("bank/bank.more", "TooManyPartitions")).contains("may have 8");
        // The identity's own quota would allow it.
        policies.grant("bank/builder", "[{allow: [Administer], topics: ['bank.new*']}]");
        assertThat(cluster.caller("bank", "builder")
                        .grpcurl(
                                "millrace.v1.AdminService/CreateTopic",
                                "{\"name\": \"bank.new\", \"spec\": {\"partitions\": 3}}")
                        .run()
                        .stderr())
                .contains("may have 8");
        topics.delete("bank/bank.large");
        topics.await("bank/bank.more", "Available");
    }

    @Test
    default void aTenantsHugeResourceIsRefusedAndLeftAsItIs(TestCluster cluster) {
        TopicResources topics = new TopicResources(cluster);
        PolicyResources policies = new PolicyResources(cluster);
        String huge = "x".repeat(200_000);

        topics.apply("bank/bank.huge", "{kafkaConfigs: {a: " + huge + "}}");
        policies.apply("bank/huge", "{identities: ['*'], rules: [{allow: [Consume], topics: [bank." + huge + "]}]}");

        assertThat(topics.await("bank/bank.huge", "BeyondTenant")).contains("may take 128");
        assertThat(policies.await("bank/huge", "BeyondTenant")).contains("grants nothing", "may take 128");
        TopicResource stored = topics.at("bank/bank.huge").get();
        assertThat(stored.settings().kafkaConfigs()).containsEntry("a", huge);
        assertThat(stored.getMetadata().getAnnotations()).doesNotContainKey("millrace.io/too-large");
        assertThat(stored.getMetadata().getManagedFields()).anyMatch(entry -> entry.getSubresource() == null);
        topics.delete("bank/bank.huge");
        policies.at("bank/huge").delete();
    }

    @Test
    default void aTenantsPodHasWhatItsPolicyGrantsForAsLongAsThatIsValid(TestCluster cluster) {
        PolicyResources policies = new PolicyResources(cluster);
        new TopicResources(cluster).applyReady("bank/bank.ledger", "{}");
        Caller teller = cluster.caller("bank", "teller");
        String rules = "[{allow: [Produce, Consume], topics: ['bank.*']}]";
        assertThat(produce(teller, "bank.ledger").stderr()).contains("PermissionDenied", "serviceaccount:bank/teller");

        policies.grant("bank/teller", rules);

        produce(teller, "bank.ledger").succeeded();
        assertThat(produce(teller, "payments").stderr()).contains("PermissionDenied", "\"payments\"");
        assertThat(cluster.kubectl("-n", "bank", "get", "accesspolicy", "teller")
                        .run()
                        .stdout())
                .containsPattern("NAME +IDENTITIES +ALLOWS +READY +REASON +AGE\n"
                        + "teller +serviceaccount:bank/teller +Produce,Consume +True +Available");
        assertThat(produce(cluster.caller("bank", "teller", "https://kubernetes.default.svc"), "bank.ledger")
                        .stderr())
                .contains("Unauthenticated", "audience");

        // What a refused edit keeps of the old policy goes too.
        for (String more : List.of("cluster: true", "topics: [bank.a/b]")) {
            policies.grant("bank/teller", rules);
            policies.apply(
                    "bank/teller",
                    "{identities: ['serviceaccount:bank/teller'], rules: [{allow: [Produce], topics: ['bank.*']},"
                            + " {allow: [Describe], " + more + "}]}");
            policies.awaitHeld("bank/teller", false);
            assertThat(produce(teller, "bank.ledger").stderr()).contains("PermissionDenied");
        }
        policies.grant("bank/teller", rules);
        policies.at("bank/teller").delete();
        policies.awaitHeld("bank/teller", false);
    }

    private static CommandResult produce(Caller caller, String topic) {
        return caller.grpcurl("millrace.v1.BrokerService/Produce", "{\"topic\": \"" + topic + "\", \"records\": [{}]}")
                .run();
    }
}
