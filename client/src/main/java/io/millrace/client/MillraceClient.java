package io.millrace.client;

import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.millrace.api.Limits;
import io.millrace.api.MillraceException;
import java.time.Duration;

/** A connection to a Millrace cluster. It is thread-safe, and one is enough for a process. */
public final class MillraceClient implements AutoCloseable {
    private final ManagedChannel channel;
    private final Duration callTimeout;

    private MillraceClient(Builder builder) {
        this.callTimeout = builder.callTimeout;
        this.channel = Grpc.newChannelBuilderForAddress(
                        builder.address.host(), builder.address.port(), InsecureChannelCredentials.create())
                .proxyDetector(target -> null)
                .disableServiceConfigLookUp()
                .disableRetry()
                .maxInboundMessageSize(Limits.MAX_MESSAGE_BYTES)
                .build();
    }

    /** Returns a client with the default settings. It connects on first use. */
    public static MillraceClient connect(String hostPort) {
        return builder(hostPort).build();
    }

    /** Starts a client with other settings. */
    public static Builder builder(String hostPort) {
        return new Builder(ServerAddress.parse(hostPort));
    }

    /** Returns the calls that manage topics and describe the cluster. */
    public Admin admin() {
        return new Admin(this);
    }

    @Override
    public void close() {
        channel.shutdownNow();
    }

    ManagedChannel channel() {
        return channel;
    }

    Duration callTimeout() {
        return callTimeout;
    }

    /** The settings of a client. */
    public static final class Builder {
        private final ServerAddress address;
        private Duration callTimeout = Duration.ofSeconds(30);

        private Builder(ServerAddress address) {
            this.address = address;
        }

        /** Sets how long one call may take; default 30 s. */
        public Builder callTimeout(Duration callTimeout) {
            if (callTimeout.isNegative() || callTimeout.isZero()) {
                throw MillraceException.invalidField("callTimeout", "must be positive");
            }
            this.callTimeout = callTimeout;
            return this;
        }

        /** Returns the client. It connects on first use. */
        public MillraceClient build() {
            return new MillraceClient(this);
        }
    }
}
