/** The Kafka door's calls for records: finding their partitions, writing, reading and deleting them. */
@NullMarked
package io.millrace.broker.kafka.records;

import org.jspecify.annotations.NullMarked;
