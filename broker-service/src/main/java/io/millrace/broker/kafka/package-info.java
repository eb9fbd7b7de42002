/** The Kafka door: a listener that speaks Kafka's protocol, and translates it onto the core. */
@NullMarked
package io.millrace.broker.kafka;

import org.jspecify.annotations.NullMarked;
