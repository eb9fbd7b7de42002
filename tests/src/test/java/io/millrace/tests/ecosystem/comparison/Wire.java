package io.millrace.tests.ecosystem.comparison;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.function.Supplier;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;

/** Single requests, each on a connection of its own. A real client would hide error codes, and send nothing wrong. */
final class Wire {
    private Wire() {}

    /** Sends a request, and returns what waits for its reply. */
    static Supplier<Reply> send(InetSocketAddress broker, int version, ApiMessage request) {
        var header = new RequestHeader(ApiKeys.forId(request.apiKey()), (short) version, "comparison", 1);
        ByteBuffer bytes = RequestUtils.serialize(header.data(), header.headerVersion(), request, (short) version);
        try {
            var socket = new Socket(broker.getAddress(), broker.getPort());
            socket.setSoTimeout(90_000);
            socket.setTcpNoDelay(true);
            var out = new DataOutputStream(socket.getOutputStream());
            out.writeInt(bytes.remaining());
            out.write(bytes.array(), bytes.arrayOffset() + bytes.position(), bytes.remaining());
            return () -> receive(socket, header);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Reply receive(Socket socket, RequestHeader header) {
        try (socket) {
            var in = new DataInputStream(socket.getInputStream());
            ByteBuffer bytes = ByteBuffer.wrap(in.readNBytes(in.readInt()));
            return Reply.of(AbstractResponse.parseResponse(bytes, header).data(), header.apiVersion());
        } catch (IOException e) {
            throw new UncheckedIOException("no reply to " + header, e);
        }
    }
}
