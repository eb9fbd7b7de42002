/** The edge: flags, threads, sockets and Quarkus. It puts the other packages together and holds no rules. */
@NullMarked
package io.millrace.broker.server;

import org.jspecify.annotations.NullMarked;
