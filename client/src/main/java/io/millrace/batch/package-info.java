/** Record batches in Kafka's format v2: the bytes that clients send, brokers store and readers decode. */
@NullMarked
package io.millrace.batch;

import org.jspecify.annotations.NullMarked;
