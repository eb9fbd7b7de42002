/** The broker's data directory: its lock, its identity, and where each thing lies in it. */
@NullMarked
package io.millrace.broker.volume;

import org.jspecify.annotations.NullMarked;
