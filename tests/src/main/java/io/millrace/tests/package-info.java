/** Runs real servers and commands as processes, for the system tests and the benchmarks. */
@NullMarked
package io.millrace.tests;

import org.jspecify.annotations.NullMarked;
