package io.millrace.broker.s3;

import io.millrace.broker.tiering.ObjectStore;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.model.CompletedPart;

/** One put of an object of any size, in the memory of one part. A small object takes a single request. */
final class S3Put {
    private static final int PART_BYTES = 8 << 20;

    private final S3Store store;
    private final String bucket;
    private final String key;
    private final List<CompletedPart> parts = new ArrayList<>();
    private byte[] buffer = new byte[0];
    private int filled;
    private @Nullable String uploadId;

    S3Put(S3Store store, String bucket, String key) {
        this.store = store;
        this.bucket = bucket;
        this.key = key;
    }

    void send(ObjectStore.Content content) throws IOException {
        try {
            for (ByteBuffer piece = content.next(); piece != null; piece = content.next()) {
                append(piece.duplicate());
            }
            if (uploadId == null) {
                String md5 = md5();
                store.call(
                        key,
                        s3 -> s3.putObject(put -> put.bucket(bucket).key(key).contentMD5(md5), body()));
            } else {
                sendPart();
                store.call(
                        key,
                        s3 -> s3.completeMultipartUpload(complete -> complete.bucket(bucket)
                                .key(key)
                                .uploadId(uploadId)
                                .multipartUpload(upload -> upload.parts(parts))));
            }
        } catch (IOException e) {
            abort(e);
            throw e;
        }
    }

    private void append(ByteBuffer piece) throws IOException {
        while (piece.hasRemaining()) {
            if (filled == PART_BYTES) {
                sendPart();
            }
            int count = Math.min(piece.remaining(), PART_BYTES - filled);
            if (filled + count > buffer.length) {
                buffer = Arrays.copyOf(buffer, filled == 0 ? count : PART_BYTES);
            }
            piece.get(buffer, filled, count);
            filled += count;
        }
    }

    private void sendPart() throws IOException {
        if (uploadId == null) {
            uploadId = store.call(
                            key,
                            s3 -> s3.createMultipartUpload(
                                    create -> create.bucket(bucket).key(key)))
                    .uploadId();
        }
        int number = parts.size() + 1;
        String md5 = md5();
        String tag = store.call(
                        key,
                        s3 -> s3.uploadPart(
                                part -> part.bucket(bucket)
                                        .key(key)
                                        .uploadId(uploadId)
                                        .partNumber(number)
                                        .contentMD5(md5),
                                body()))
                .eTag();
        parts.add(CompletedPart.builder().partNumber(number).eTag(tag).build());
        filled = 0;
    }

    /** Unlike the SDK's own byte bodies, this makes no copy. */
    private RequestBody body() {
        return RequestBody.fromContentProvider(
                () -> new ByteArrayInputStream(buffer, 0, filled), filled, "application/octet-stream");
    }

    private String md5() throws IOException {
        try {
            MessageDigest digest = MessageDigest.getInstance("MD5");
            digest.update(buffer, 0, filled);
            return Base64.getEncoder().encodeToString(digest.digest());
        } catch (NoSuchAlgorithmException e) {
            throw new IOException("this JDK has no MD5, with which S3 checks a put", e);
        }
    }

    private void abort(IOException cause) {
        try {
            if (uploadId != null) {
                store.abort(key, uploadId);
            }
        } catch (IOException e) {
            cause.addSuppressed(e);
        }
    }
}
