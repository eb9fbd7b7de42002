/** The commands that manage topics and describe the cluster. */
@NullMarked
package io.millrace.cli.admin;

import org.jspecify.annotations.NullMarked;
