package io.millrace.controller;

import io.millrace.api.MillraceException;
import io.millrace.internal.v1.SessionResponse;

/** The controller's end of one broker's stream. Neither method blocks. */
public interface BrokerLink {
    void send(SessionResponse message);

    void close(MillraceException why);
}
