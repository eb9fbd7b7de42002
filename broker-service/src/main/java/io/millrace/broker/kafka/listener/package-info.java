/** The Kafka door's sockets: frames, their order, and the limits on memory, time and connections. */
@NullMarked
package io.millrace.broker.kafka.listener;

import org.jspecify.annotations.NullMarked;
