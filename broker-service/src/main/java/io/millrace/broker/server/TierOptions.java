package io.millrace.broker.server;

import io.millrace.api.Text;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The flags of {@code millrace server} that say where old segments go. */
final class TierOptions {
    @Option(
            names = "--s3-bucket",
            paramLabel = "NAME",
            defaultValue = "${env:MILLRACE_S3_BUCKET:-}",
            converter = Bucket.class,
            description = "The bucket for topics with tiering. Credentials come from the AWS SDK's usual sources.")
    String bucket = "";

    @Option(
            names = "--s3-prefix",
            paramLabel = "PREFIX",
            defaultValue = "${env:MILLRACE_S3_PREFIX:-}",
            converter = Prefix.class,
            description = "The folder in the bucket. Default: none.")
    String prefix = "";

    @Option(
            names = "--s3-endpoint",
            paramLabel = "URL",
            defaultValue = "${env:MILLRACE_S3_ENDPOINT:-}",
            converter = Endpoint.class,
            description = "The address of an S3-compatible store. Default: AWS.")
    String endpoint = "";

    @Option(
            names = "--s3-region",
            paramLabel = "REGION",
            defaultValue = "${env:MILLRACE_S3_REGION:-}",
            converter = Region.class,
            description = "The bucket's region. Default: us-east-1 with --s3-endpoint, otherwise the SDK's.")
    String region = "";

    @Option(
            names = "--s3-path-style",
            paramLabel = "true|false",
            arity = "1",
            defaultValue = "${env:MILLRACE_S3_PATH_STYLE}",
            description = "Put the bucket in the path, not the host's name. Default: true with --s3-endpoint.")
    @Nullable
    Boolean pathStyle;

    @Option(
            names = "--s3-timeout",
            paramLabel = "DURATION",
            defaultValue = "${env:MILLRACE_S3_TIMEOUT:-30s}",
            converter = Timeout.class,
            description = "How long a request may take with its retries. It carries 8Mi or one batch. Default: 30s.")
    long timeoutMs;

    @Option(
            names = "--tier-dir",
            paramLabel = "DIR",
            defaultValue = "${env:MILLRACE_TIER_DIR:-}",
            description = "A directory that all brokers share, in place of a bucket. Default: tiered in --data, for a"
                    + " server without --controller.")
    String directory = "";

    @Option(
            names = "--tier-cache",
            paramLabel = "SIZE",
            defaultValue = "${env:MILLRACE_TIER_CACHE:-128Mi}",
            converter = ServerOptions.Memory.class,
            description = "The memory for records read from the store, up to a quarter of the heap. Default: 128Mi.")
    long cacheBytes;

    /** Returns what is wrong with the flags taken together, if anything. */
    Optional<String> conflict() {
        if (!bucket.isEmpty() && !directory.isEmpty()) {
            return Optional.of("--s3-bucket and --tier-dir name two object stores; leave one out");
        }
        // Tiering to the volume instead would go unnoticed until the volume is lost.
        if (bucket.isEmpty() && !(endpoint.isEmpty() && prefix.isEmpty())) {
            return Optional.of("--s3-endpoint and --s3-prefix need --s3-bucket");
        }
        return Optional.empty();
    }

    private static String matching(String text, String pattern, String expected) {
        if (!text.isEmpty() && !text.matches(pattern)) {
            throw new TypeConversionException(Text.quote(text) + " is not " + expected);
        }
        return text;
    }

    static final class Bucket implements ITypeConverter<String> {
        @Override
        public String convert(String text) {
            return matching(text, "[\\w.-]{3,255}", "a bucket's name, without s3:// or a folder");
        }
    }

    static final class Region implements ITypeConverter<String> {
        @Override
        public String convert(String text) {
            return matching(text, "[\\w-]{1,63}", "a region, such as eu-west-1");
        }
    }

    /** Gives it a slash at its end and none at its start, however it was written. */
    static final class Prefix implements ITypeConverter<String> {
        @Override
        public String convert(String text) {
            String bare = text.replaceAll("^/|/$", "");
            matching(
                    bare,
                    "(?=.{1,400}$)\\w[\\w.=-]*+(/\\w[\\w.=-]*+)*+",
                    "a folder of at most 400 letters, digits and . _ - = with / between its parts");
            return bare.isEmpty() ? "" : bare + "/";
        }
    }

    static final class Endpoint implements ITypeConverter<String> {
        @Override
        public String convert(String text) {
            try {
                URI url = new URI(text);
                boolean isHttp = "http".equals(url.getScheme()) || "https".equals(url.getScheme());
                if (text.isEmpty() || (isHttp && url.getHost() != null && url.getUserInfo() == null)) {
                    return text;
                }
            } catch (URISyntaxException _) {
                // The same message serves.
            }
            // The text is not repeated, since it may hold a password.
            throw new TypeConversionException(
                    "it is not a URL such as https://minio.example:9000, without credentials");
        }
    }

    static final class Timeout implements ITypeConverter<Long> {
        @Override
        public Long convert(String text) {
            long ms = new ServerOptions.Duration().convert(text);
            if (ms < 1_000 || ms > 3_600_000) {
                throw new TypeConversionException(Text.quote(text) + " is not from 1s to 1h");
            }
            return ms;
        }
    }
}
