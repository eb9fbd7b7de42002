package io.millrace.broker.kafka.listener;

/** Bytes that are no request which the door serves. The protocol has no reply to them, so their connection closes. */
final class BadRequestException extends RuntimeException {
    private static final long serialVersionUID = 1;

    BadRequestException(String problem) {
        super(problem, null, false, false);
    }
}
