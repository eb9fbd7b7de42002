/** The workload of consumer groups, and its checker. */
@NullMarked
package io.millrace.faults.group;

import org.jspecify.annotations.NullMarked;
