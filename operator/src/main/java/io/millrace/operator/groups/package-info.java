/** Makes consumer groups match their ConsumerGroup resources, through the brokers. */
@NullMarked
package io.millrace.operator.groups;

import org.jspecify.annotations.NullMarked;
