/** The produce command: lines in, records out. */
@NullMarked
package io.millrace.cli.produce;

import org.jspecify.annotations.NullMarked;
