/** The core behind every door: takes a request by topic name, checks it, and brings it to the partitions. */
@NullMarked
package io.millrace.broker.routing;

import org.jspecify.annotations.NullMarked;
