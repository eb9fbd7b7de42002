/** Group coordinators: the leaders of {@code __consumer_offsets}, and the rules by which they decide. */
@NullMarked
package io.millrace.broker.group;

import org.jspecify.annotations.NullMarked;
