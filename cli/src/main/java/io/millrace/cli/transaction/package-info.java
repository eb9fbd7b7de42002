/** The commands of {@code millrace transaction}. */
@NullMarked
package io.millrace.cli.transaction;

import org.jspecify.annotations.NullMarked;
