/** The consume command: records in, lines out. */
@NullMarked
package io.millrace.cli.consume;

import org.jspecify.annotations.NullMarked;
