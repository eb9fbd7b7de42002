/** What rules are given in place of a thread, a clock and a file system, so that a simulation can run them. */
@NullMarked
package io.millrace.base;

import org.jspecify.annotations.NullMarked;
