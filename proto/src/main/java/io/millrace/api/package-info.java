/** What both ends of the API share beyond its messages: errors, limits, names and units. */
@NullMarked
package io.millrace.api;

import org.jspecify.annotations.NullMarked;
