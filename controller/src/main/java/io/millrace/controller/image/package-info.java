/** The cluster's metadata as an immutable value, for the controller and the brokers alike. */
@NullMarked
package io.millrace.controller.image;

import org.jspecify.annotations.NullMarked;
