/** The coordinators of {@code __transaction_state}: names that write transactions, and names that number their calls. */
@NullMarked
package io.millrace.broker.transaction;

import org.jspecify.annotations.NullMarked;
