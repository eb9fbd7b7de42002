package io.millrace.broker.kafka.listener;

import io.millrace.api.Limits;
import io.millrace.api.Sizes;
import io.millrace.broker.kafka.protocol.Apis;
import java.nio.ByteBuffer;
import org.apache.kafka.common.protocol.ApiKeys;

/**
 * The first bytes of a frame, which are checked before any memory is given to the rest.
 *
 * @param size of the frame, without the four bytes that say so
 */
record FrameHead(int size, Apis.Api api, short version) {
    static final int BYTES = 8;

    // A key, a version, a correlation id and the length of a client id.
    private static final int MIN_SIZE = 10;
    private static final int TLS_HANDSHAKE = 0x1603;

    static void checkSize(int size) {
        if (size >= MIN_SIZE && size <= Limits.MAX_MESSAGE_BYTES) {
            return;
        }
        if (size >>> 16 == TLS_HANDSHAKE) {
            throw new BadRequestException("it began a TLS handshake, and this port speaks plain text");
        }
        if (Character.isUpperCase(size >>> 24) && Character.isUpperCase((size >>> 16) & 0xff)) {
            throw new BadRequestException("it sent text, such as HTTP, and this port speaks Kafka's protocol");
        }
        throw new BadRequestException(
                "it announced a request of " + size + " bytes; the limit is " + Sizes.format(Limits.MAX_MESSAGE_BYTES));
    }

    static FrameHead of(ByteBuffer bytes, Apis apis) {
        short key = bytes.getShort(4);
        short version = bytes.getShort(6);
        Apis.Api api = apis.find(key);
        if (api == null) {
            String name = ApiKeys.hasId(key) ? ApiKeys.forId(key).name : "the unknown call " + key;
            throw new BadRequestException("it asked for " + name + ", which is not served");
        }
        FrameHead head = new FrameHead(bytes.getInt(0), api, version);
        if (!api.serves(version) && !head.isNewerGreeting()) {
            throw new BadRequestException("it asked for version " + version + " of " + api.key().name + ", and only "
                    + api.oldest() + " to " + api.newest() + " are served");
        }
        return head;
    }

    /** A client cannot know our versions before it has asked for them, so this one is answered, in version 0. */
    boolean isNewerGreeting() {
        return api.key() == ApiKeys.API_VERSIONS && version > api.newest();
    }

    boolean isProduce() {
        return api.key() == ApiKeys.PRODUCE;
    }
}
