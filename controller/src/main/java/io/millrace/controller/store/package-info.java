/** Where the controller commits its decisions. */
@NullMarked
package io.millrace.controller.store;

import org.jspecify.annotations.NullMarked;
