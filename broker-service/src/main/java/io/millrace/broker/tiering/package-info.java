/** Keeps old segments in an object store: uploads, the catalogue of them, reads, expiry and restores. */
@NullMarked
package io.millrace.broker.tiering;

import org.jspecify.annotations.NullMarked;
