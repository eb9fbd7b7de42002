/** Kafka's calls for groups: finding coordinators, both group protocols, offsets, and what the tools ask. */
@NullMarked
package io.millrace.broker.kafka.group;

import org.jspecify.annotations.NullMarked;
