/** The millrace command: its entry point and its list of subcommands. */
@NullMarked
package io.millrace.cli;

import org.jspecify.annotations.NullMarked;
