/** The dump command: what is on a volume, offline. */
@NullMarked
package io.millrace.cli.dump;

import org.jspecify.annotations.NullMarked;
