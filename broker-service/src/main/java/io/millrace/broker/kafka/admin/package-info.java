/** The Kafka door's calls about topics, their configs and the cluster. */
@NullMarked
package io.millrace.broker.kafka.admin;

import org.jspecify.annotations.NullMarked;
