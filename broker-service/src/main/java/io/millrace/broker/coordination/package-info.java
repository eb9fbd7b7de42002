/** What every coordinator is built on: a partition of an internal topic, read and written as replicated state. */
@NullMarked
package io.millrace.broker.coordination;

import org.jspecify.annotations.NullMarked;
