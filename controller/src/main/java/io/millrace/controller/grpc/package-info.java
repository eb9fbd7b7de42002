/** The controller's gRPC service. */
@NullMarked
package io.millrace.controller.grpc;

import org.jspecify.annotations.NullMarked;
