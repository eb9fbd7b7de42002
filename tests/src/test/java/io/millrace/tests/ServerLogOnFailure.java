package io.millrace.tests;

import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.TestWatcher;

/** Prints the logs of the servers that a failed test may have used. It applies to every test of this module. */
public final class ServerLogOnFailure implements BeforeEachCallback, TestWatcher {
    @Override
    public void beforeEach(ExtensionContext context) {
        ServerProcess.forgetClosed();
    }

    @Override
    public void testFailed(ExtensionContext context, Throwable cause) {
        System.err.println("--- " + context.getRequiredTestMethod().getName() + " failed");
        ServerProcess.recentLogs().forEach(System.err::println);
    }
}
