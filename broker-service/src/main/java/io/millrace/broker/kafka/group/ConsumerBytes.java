package io.millrace.broker.kafka.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.internal.v1.NamedPartitions;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * Reads what classic consumers tell each other, so that lag and owners can be shown. Every version of a subscription or
 * an assignment begins alike. Bytes that are neither say nothing, and are passed on all the same.
 */
final class ConsumerBytes {
    /** In one request. An element takes many times more heap than bytes, so the rest is left unread. */
    private static final int MAX_ELEMENTS = 300_000;

    private int elementsLeft = MAX_ELEMENTS;

    List<String> topicsIn(byte[] subscription) {
        return read(subscription, ConsumerBytes::text);
    }

    List<NamedPartitions> partitionsIn(byte[] assignment) {
        return read(
                assignment,
                bytes -> NamedPartitions.newBuilder()
                        .setTopic(text(bytes))
                        .addAllPartitions(array(bytes, ByteBuffer::getInt))
                        .build());
    }

    private <T> List<T> read(byte[] message, Function<ByteBuffer, T> element) {
        try {
            ByteBuffer bytes = ByteBuffer.wrap(message);
            return bytes.getShort() < 0 ? List.of() : array(bytes, element);
        } catch (BufferUnderflowException other) {
            return List.of();
        }
    }

    private <T> List<T> array(ByteBuffer bytes, Function<ByteBuffer, T> element) {
        List<T> elements = new ArrayList<>();
        for (int left = bytes.getInt(); left > 0; left--) {
            if (elementsLeft-- <= 0) {
                throw new BufferUnderflowException();
            }
            elements.add(element.apply(bytes));
        }
        return elements;
    }

    private static String text(ByteBuffer bytes) {
        short length = bytes.getShort();
        if (length <= 0) {
            throw new BufferUnderflowException();
        }
        byte[] text = new byte[length];
        bytes.get(text);
        return new String(text, UTF_8);
    }
}
