package io.millrace.broker.s3;

import java.net.URI;
import org.jspecify.annotations.Nullable;

/**
 * Where a bucket is. Credentials come from the SDK's usual sources.
 *
 * @param prefix what every key begins with: empty, or ending in a slash
 * @param endpoint null for AWS
 * @param region null to let the SDK find it
 * @param timeoutMs how long one request may take, with its retries
 */
public record S3Settings(
        String bucket,
        String prefix,
        @Nullable URI endpoint,
        @Nullable String region,
        boolean pathStyle,
        long timeoutMs) {
    /** Leaves the endpoint out, since brokers may reach one store by different addresses. */
    public String name() {
        return "s3://" + bucket + "/" + prefix;
    }
}
