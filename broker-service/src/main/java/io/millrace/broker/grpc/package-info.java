/** The gRPC door, and the gRPC way to the controller. It translates and applies flow control, and holds no rules. */
@NullMarked
package io.millrace.broker.grpc;

import org.jspecify.annotations.NullMarked;
