/** One partition's files: segments, their indexes, checkpoints, recovery and retention. */
@NullMarked
package io.millrace.broker.log;

import org.jspecify.annotations.NullMarked;
