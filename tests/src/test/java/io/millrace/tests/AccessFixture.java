package io.millrace.tests;

import static io.millrace.tests.SecureServer.SECURITY;
import static io.millrace.v1.Action.ACTION_ADMINISTER;
import static io.millrace.v1.Action.ACTION_CONSUME;
import static io.millrace.v1.Action.ACTION_PRODUCE;

import io.millrace.v1.AccessPolicySpec;
import io.millrace.v1.AccessRule;
import io.millrace.v1.Action;
import io.millrace.v1.ApplyTopicRequest;
import io.millrace.v1.DescribeIdentityRequest;
import io.millrace.v1.DescribeIdentityResponse;
import io.millrace.v1.Quota;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;

/** A test's own account, policy and names on the secure server. */
abstract class AccessFixture {
    private static final AtomicInteger NAMES = new AtomicInteger();

    // The name of this test's account, policy, topic and group, and the start of any others.
    final String name = "access-" + NAMES.incrementAndGet() + "-";
    final String account = name + "a";
    final Stubs admin = new Stubs(SecureServer.administrator());
    private final List<Stubs> opened = new ArrayList<>();

    @AfterEach
    void close() {
        opened.forEach(Stubs::close);
    }

    /** Makes the test's topic, and gives its account every right on the test's names. */
    void allowAll(Quota.Builder quota) {
        admin.admin().applyTopic(ApplyTopicRequest.newBuilder().setName(name).build());
        allow(policy().addRules(everything()).setQuota(quota));
    }

    AccessRule.Builder everything() {
        return rule(ACTION_PRODUCE)
                .addAllow(ACTION_CONSUME)
                .addAllow(ACTION_ADMINISTER)
                .addTopics(name + "*")
                .addGroups(name + "*");
    }

    void allow(AccessPolicySpec.Builder policy) {
        SecureServer.apply(account, policy);
    }

    AccessPolicySpec.Builder policy() {
        return AccessPolicySpec.newBuilder().addIdentities("serviceaccount:shop/" + account);
    }

    static AccessRule.Builder rule(Action action) {
        return AccessRule.newBuilder().addAllow(action);
    }

    static DescribeIdentityResponse whoIs(Stubs caller) {
        return caller.access().describeIdentity(DescribeIdentityRequest.getDefaultInstance());
    }

    Stubs as(String serviceAccount) {
        return with(SECURITY.tokens().serviceAccount("shop", serviceAccount).signed());
    }

    Stubs with(String token) {
        opened.add(new Stubs(SECURITY.channel(SecureServer.process().address(), token)));
        return opened.getLast();
    }
}
