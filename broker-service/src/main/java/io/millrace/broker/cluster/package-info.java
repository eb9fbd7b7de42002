/** This broker's dealings with the controller. */
@NullMarked
package io.millrace.broker.cluster;

import org.jspecify.annotations.NullMarked;
