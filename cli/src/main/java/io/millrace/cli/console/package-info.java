/** What all commands share: the standard streams, tables, JSON, progress and failures. */
@NullMarked
package io.millrace.cli.console;

import org.jspecify.annotations.NullMarked;
