/** Reads what is on a volume without a server, a lock or a write. */
@NullMarked
package io.millrace.broker.inspect;

import org.jspecify.annotations.NullMarked;
