/** The base of every command: the options that all take, and the connection to the server. */
@NullMarked
package io.millrace.cli.command;

import org.jspecify.annotations.NullMarked;
