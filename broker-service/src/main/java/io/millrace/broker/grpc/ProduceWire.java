package io.millrace.broker.grpc;

import static com.google.protobuf.WireFormat.WIRETYPE_LENGTH_DELIMITED;
import static com.google.protobuf.WireFormat.WIRETYPE_VARINT;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.DiscardUnknownFieldsParser;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import io.millrace.api.Limits;
import io.millrace.api.MillraceException;
import io.millrace.v1.ErrorReason;
import io.millrace.v1.ProduceRequest;
import io.millrace.v1.ProduceStreamRequest;
import io.millrace.v1.Record;
import java.io.IOException;

/**
 * Parses produce requests, whose batches stay views of the received bytes. Two bytes on the wire can stand for an
 * object of fifty, so the entries are counted before any is built.
 */
final class ProduceWire {
    private static final int ID_TAG = ProduceStreamRequest.ID_FIELD_NUMBER << 3 | WIRETYPE_VARINT;
    private static final int REQUEST_TAG = delimited(ProduceStreamRequest.REQUEST_FIELD_NUMBER);
    private static final int RECORD_TAG = delimited(ProduceRequest.RECORDS_FIELD_NUMBER);
    private static final int BATCH_TAG = delimited(ProduceRequest.BATCHES_FIELD_NUMBER);
    private static final int HEADER_TAG = delimited(Record.HEADERS_FIELD_NUMBER);
    private static final Parser<ProduceRequest> PARSER = DiscardUnknownFieldsParser.wrap(ProduceRequest.parser());

    /** A ProduceStreamRequest whose request is not parsed yet, so that its failure can still name the id. */
    record Numbered(long id, ByteString request) {}

    private ProduceWire() {}

    static Numbered split(ByteString message) {
        long id = 0;
        ByteString request = null;
        try {
            CodedInputStream input = aliasing(message);
            for (int tag = input.readTag(); tag != 0; tag = input.readTag()) {
                if (tag == ID_TAG) {
                    id = input.readInt64();
                } else if (tag != REQUEST_TAG) {
                    skip(input, tag);
                } else if (request == null) {
                    request = input.readBytes();
                } else {
                    throw MillraceException.invalidField("request", "is given twice; send one in each message");
                }
            }
        } catch (IOException e) {
            throw malformed(e);
        }
        return new Numbered(id, request == null ? ByteString.EMPTY : request);
    }

    static ProduceRequest parse(ByteString request) {
        try {
            // Too short to pass the lowest limit, at two bytes an entry.
            if (request.size() > 2 * Limits.MAX_TOPIC_PARTITIONS) {
                checkCounts(request.newCodedInput());
            }
            return PARSER.parseFrom(aliasing(request));
        } catch (IOException e) {
            throw malformed(e);
        }
    }

    private static void checkCounts(CodedInputStream input) throws IOException {
        int records = 0;
        int batches = 0;
        int headers = 0;
        for (int tag = input.readTag(); tag != 0; tag = input.readTag()) {
            if (tag == RECORD_TAG) {
                check(++records, Limits.MAX_REQUEST_RECORDS, "records");
                int outer = input.pushLimit(input.readRawVarint32());
                for (int inner = input.readTag(); inner != 0; inner = input.readTag()) {
                    if (inner == HEADER_TAG) {
                        check(++headers, Limits.MAX_REQUEST_HEADERS, "headers");
                    }
                    skip(input, inner);
                }
                input.popLimit(outer);
            } else {
                if (tag == BATCH_TAG) {
                    check(++batches, Limits.MAX_TOPIC_PARTITIONS, "batches");
                }
                skip(input, tag);
            }
        }
    }

    private static void check(int count, int limit, String what) {
        if (count > limit) {
            throw new MillraceException(
                            ErrorReason.ERROR_REASON_REQUEST_TOO_LARGE,
                            "the request holds more than " + limit + " " + what + "; split it")
                    .with("limit", limit);
        }
    }

    private static void skip(CodedInputStream input, int tag) throws IOException {
        if (!input.skipField(tag)) {
            throw new InvalidProtocolBufferException("a group ends that never began");
        }
    }

    private static CodedInputStream aliasing(ByteString bytes) {
        CodedInputStream input = bytes.newCodedInput();
        input.enableAliasing(true);
        return input;
    }

    static MillraceException malformed(IOException cause) {
        return MillraceException.invalidField("request", "is not a valid protobuf message: " + cause.getMessage());
    }

    private static int delimited(int field) {
        return field << 3 | WIRETYPE_LENGTH_DELIMITED;
    }
}
