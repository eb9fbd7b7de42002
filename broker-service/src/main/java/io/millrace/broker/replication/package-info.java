/** The partitions that this broker holds: who may append, what is acknowledged, and what readers may see. */
@NullMarked
package io.millrace.broker.replication;

import org.jspecify.annotations.NullMarked;
