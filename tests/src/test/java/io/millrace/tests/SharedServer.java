package io.millrace.tests;

/** One server for all the tests that leave it running and keep to topics of their own. It ends with the JVM. */
public final class SharedServer {
    private static ServerProcess server;
    private static Stubs stubs;

    private SharedServer() {}

    public static synchronized ServerProcess process() {
        if (server == null) {
            server = ServerProcess.start();
        }
        return server;
    }

    static synchronized Stubs stubs() {
        if (stubs == null) {
            stubs = new Stubs(process());
        }
        return stubs;
    }
}
