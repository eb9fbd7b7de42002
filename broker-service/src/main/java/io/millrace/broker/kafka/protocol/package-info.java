/** What all calls of the Kafka door share: how one is registered, and Kafka's names for errors, topics and brokers. */
@NullMarked
package io.millrace.broker.kafka.protocol;

import org.jspecify.annotations.NullMarked;
