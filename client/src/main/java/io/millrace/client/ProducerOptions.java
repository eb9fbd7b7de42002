package io.millrace.client;

import io.millrace.api.Limits;
import io.millrace.api.MillraceException;
import io.millrace.batch.Compression;
import io.millrace.v1.Acks;
import java.time.Duration;
import java.util.Objects;

/** A producer's settings. The defaults are safe and fast. A setting out of range is an {@code INVALID_FIELD} error. */
public final class ProducerOptions {
    private static final int MIN_BUFFER_BYTES = 1 << 10;
    // A partition forgets a producer after a day, and would then take a resent first batch for a new one.
    private static final Duration MAX_DELIVERY_TIMEOUT = Duration.ofHours(12);

    final Acks acks;
    final long lingerNanos;
    final int batchBytes;
    final Compression compression;
    final long bufferBytes;
    final long deliveryTimeoutNanos;
    final long requestTimeoutNanos;
    final long maxBlockNanos;
    final boolean stopOnFailure;
    final long routeRefreshNanos;

    private ProducerOptions(Builder builder) {
        acks = builder.acks;
        lingerNanos = builder.lingerNanos;
        batchBytes = builder.batchBytes;
        compression = builder.compression;
        bufferBytes = builder.bufferBytes;
        deliveryTimeoutNanos = builder.deliveryTimeoutNanos;
        requestTimeoutNanos = builder.requestTimeoutNanos;
        maxBlockNanos = builder.maxBlockNanos;
        stopOnFailure = builder.stopOnFailure;
        routeRefreshNanos = builder.routeRefreshNanos;
    }

    /** Starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** Collects a producer's settings. */
    public static final class Builder {
        private Acks acks = Acks.ACKS_ALL;
        private long lingerNanos;
        private int batchBytes = 256 << 10;
        private Compression compression = Compression.NONE;
        private long bufferBytes = 32 << 20;
        private long deliveryTimeoutNanos = 120 * Nanos.SECOND;
        private long requestTimeoutNanos = 30 * Nanos.SECOND;
        private long maxBlockNanos = 60 * Nanos.SECOND;
        private boolean stopOnFailure;
        private long routeRefreshNanos = 5 * Nanos.SECOND;

        private Builder() {}

        /**
         * Sets when a record counts as written; default {@code ACKS_ALL}. With {@code ACKS_NONE} a record is sent once,
         * and may be lost without a failure.
         */
        public Builder acks(Acks acks) {
            if (Objects.requireNonNull(acks, "acks") == Acks.UNRECOGNIZED) {
                throw MillraceException.invalidField("acks", "must be ACKS_ALL, ACKS_LEADER or ACKS_NONE");
            }
            this.acks = acks;
            return this;
        }

        /**
         * Sets how long a batch that is not full waits for more records; default 0. Batches grow under load even then,
         * since they wait up to 5 ms for earlier requests to be answered.
         */
        public Builder linger(Duration linger) {
            this.lingerNanos = Nanos.notNegative("linger", linger);
            return this;
        }

        /**
         * Sets the size, before compression, at which a batch is full: 1 to 32 MiB, default 256 KiB. The topic's
         * {@code maxBatchBytes} applies if it is lower. A larger record gets a batch of its own.
         */
        public Builder batchBytes(int batchBytes) {
            if (batchBytes < 1 || batchBytes > Limits.MAX_BATCH_BYTES) {
                throw MillraceException.invalidField(
                        "batchBytes", "is " + batchBytes + ", and must be from 1 to " + Limits.MAX_BATCH_BYTES);
            }
            this.batchBytes = batchBytes;
            return this;
        }

        /** Sets how batches are compressed; default {@link Compression#NONE}. */
        public Builder compression(Compression compression) {
            this.compression = Objects.requireNonNull(compression, "compression");
            return this;
        }

        /**
         * Sets the memory for unacknowledged records, their futures included: at least 1 KiB, default 32 MiB. A record
         * that is larger than this waits until it has the buffer to itself.
         */
        public Builder bufferBytes(long bufferBytes) {
            if (bufferBytes < MIN_BUFFER_BYTES) {
                throw MillraceException.invalidField(
                        "bufferBytes", "is " + bufferBytes + ", and must be at least " + MIN_BUFFER_BYTES);
            }
            this.bufferBytes = bufferBytes;
            return this;
        }

        /** Sets how long a batch is retried, from its first record's send: default 2 minutes, at most 12 hours. */
        public Builder deliveryTimeout(Duration deliveryTimeout) {
            if (deliveryTimeout.compareTo(MAX_DELIVERY_TIMEOUT) > 0) {
                throw MillraceException.invalidField("deliveryTimeout", "must be at most 12 hours");
            }
            this.deliveryTimeoutNanos = Nanos.positive("deliveryTimeout", deliveryTimeout);
            return this;
        }

        /** Sets how long a broker may leave all requests unanswered before the producer reconnects; default 30 s. */
        public Builder requestTimeout(Duration requestTimeout) {
            this.requestTimeoutNanos = Nanos.positive("requestTimeout", requestTimeout);
            return this;
        }

        /** Sets how long {@link Producer#send} waits for memory or for a topic's partitions; default 60 s. */
        public Builder maxBlock(Duration maxBlock) {
            this.maxBlockNanos = Nanos.notNegative("maxBlock", maxBlock);
            return this;
        }

        /**
         * Sets whether the first failed record stops the producer; default false. If so, no later record of its
         * partition is written without it, and {@link Producer#send} refuses new records. Each partition then holds an
         * unbroken prefix of what was sent to it.
         */
        public Builder stopOnFailure(boolean stopOnFailure) {
            this.stopOnFailure = stopOnFailure;
            return this;
        }

        Builder routeRefresh(Duration interval) {
            this.routeRefreshNanos = Nanos.positive("routeRefresh", interval);
            return this;
        }

        /** Returns the settings, after checking that they agree with each other. */
        public ProducerOptions build() {
            if (lingerNanos >= deliveryTimeoutNanos) {
                throw MillraceException.invalidField("linger", "must be shorter than deliveryTimeout");
            }
            if (stopOnFailure && acks == Acks.ACKS_NONE) {
                throw MillraceException.invalidField(
                        "stopOnFailure", "cannot be used with ACKS_NONE, which does not report every failure");
            }
            return new ProducerOptions(this);
        }
    }
}
