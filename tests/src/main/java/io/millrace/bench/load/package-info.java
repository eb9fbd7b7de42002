/** What runs in a benchmark's client JVM. */
@NullMarked
package io.millrace.bench.load;

import org.jspecify.annotations.NullMarked;
