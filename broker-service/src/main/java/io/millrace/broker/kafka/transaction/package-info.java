/** Kafka's calls for producer ids and transactions, with and without an epoch for each transaction. */
@NullMarked
package io.millrace.broker.kafka.transaction;

import org.jspecify.annotations.NullMarked;
