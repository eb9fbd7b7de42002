/** {@code millrace group} and its commands. */
@NullMarked
package io.millrace.cli.group;

import org.jspecify.annotations.NullMarked;
