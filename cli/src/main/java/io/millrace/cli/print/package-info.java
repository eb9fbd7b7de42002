/** Prints records as text or JSON, for consume and dump. */
@NullMarked
package io.millrace.cli.print;

import org.jspecify.annotations.NullMarked;
