package io.millrace.broker.kafka.listener;

import io.millrace.api.Text;
import io.millrace.base.Clock;
import io.millrace.broker.kafka.protocol.KafkaErrors;
import io.millrace.broker.routing.Failures;
import java.nio.ByteBuffer;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractRequest;
import org.jspecify.annotations.Nullable;

/**
 * A decoded frame.
 *
 * @param bytes what follows the header
 * @param fields how many were decoded, as a measure of the memory that they take
 */
record Request(FrameHead head, RequestHeaderData header, ApiMessage body, ByteBuffer bytes, int fields) {
    private static final int MAX_SMALL_FIELDS = 2_000;
    // A fetch from 100,000 partitions fits.
    private static final int MAX_FIELDS = 1_000_000;

    /** Returns null if the request is too much work for a network thread. */
    static @Nullable Request decodeIfSmall(FrameHead head, ByteBuffer frame, Clock clock) {
        CountedFields fields = new CountedFields(frame.duplicate(), MAX_SMALL_FIELDS, clock);
        try {
            return decode(head, fields);
        } catch (BadRequestException e) {
            if (fields.isOverLimit()) {
                return null;
            }
            throw e;
        }
    }

    static Request decode(FrameHead head, ByteBuffer frame, Clock clock) {
        return decode(head, new CountedFields(frame.duplicate(), MAX_FIELDS, clock));
    }

    private static Request decode(FrameHead head, CountedFields fields) {
        ApiKeys key = head.api().key();
        short version = versionOf(head);
        try {
            RequestHeaderData header = new RequestHeaderData(fields, key.requestHeaderVersion(version));
            ByteBuffer bytes = fields.buffer().slice();
            ApiMessage body = key.messageType.newRequest();
            body.read(fields, version);
            return new Request(head, header, body, bytes, fields.count());
        } catch (RuntimeException e) {
            String problem = e.getMessage() == null ? "it ends too early" : e.getMessage();
            throw new BadRequestException("its " + key.name + " request is refused: " + Text.escape(problem));
        }
    }

    private static short versionOf(FrameHead head) {
        return head.isNewerGreeting() ? 0 : head.version();
    }

    short replyVersion() {
        return versionOf(head);
    }

    boolean wantsReply() {
        return !(body instanceof ProduceRequestData produce && produce.acks() == 0);
    }

    /** Closing the connection is the only way to make a producer that takes no replies look at the metadata again. */
    static void requireSuccess(ApiMessage response, @Nullable Throwable failure) {
        if (failure != null) {
            throw lostWrite(KafkaErrors.of(failure));
        }
        for (var topic : ((ProduceResponseData) response).responses()) {
            for (var partition : topic.partitionResponses()) {
                if (partition.errorCode() != Errors.NONE.code()) {
                    throw lostWrite(Errors.forCode(partition.errorCode()));
                }
            }
        }
    }

    private static BadRequestException lostWrite(Errors error) {
        return new BadRequestException("its write with acks=0 failed with " + error);
    }

    /** The response that gives every part of the request the same error. */
    ApiMessage refusal(Throwable thrown) {
        Throwable cause = KafkaErrors.unwrap(thrown);
        Throwable known = cause instanceof ApiException ? cause : Failures.explain(cause);
        try {
            return AbstractRequest.parseRequest(
                            head.api().key(), replyVersion(), new ByteBufferAccessor(bytes.duplicate()))
                    .request
                    .getErrorResponse(KafkaErrors.of(known).exception(known.getMessage()))
                    .data();
        } catch (RuntimeException _) {
            throw new BadRequestException("its " + head.api().key().name + " request is refused: "
                    + Text.escape(String.valueOf(known.getMessage())));
        }
    }
}
