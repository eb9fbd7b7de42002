/** Acts for the members of groups whose streams this broker holds: keeps them in their groups, feeds them, and commits. */
@NullMarked
package io.millrace.broker.consume;

import org.jspecify.annotations.NullMarked;
