package io.millrace.tests;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.api.MillraceException;
import io.millrace.v1.ErrorReason;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** error.proto is the reference for errors, and keeps up with the code that makes them. */
class ErrorReferenceTest {
    private static final Path REFERENCE = Checkout.root().resolve("proto/src/main/proto/millrace/v1/error.proto");
    private static final Pattern REASON =
            Pattern.compile("// ([A-Z_]{5,})[.;].*\\s+(?://.*\\s+)*(ERROR_REASON_\\w+) =");
    private static final Pattern KEY = Pattern.compile("\\.with\\(\\s*\"(\\w+)\",");

    @Test
    void everyReasonHasTheStatusCodeThatItsCommentGives() throws IOException {
        List<MatchResult> comments =
                REASON.matcher(Files.readString(REFERENCE)).results().toList();

        assertThat(comments).hasSize(ErrorReason.getDescriptor().getValues().size() - 1);
        for (MatchResult comment : comments) {
            assertThat(new MillraceException(ErrorReason.valueOf(comment.group(2)), "").code())
                    .as(comment.group(2))
                    .hasToString(comment.group(1));
        }
    }

    @Test
    void everyKeyThatAServerAddsIsNamed() throws IOException {
        Set<String> keys = new TreeSet<>();
        for (String module : List.of("proto", "controller", "broker-service")) {
            for (Path file : CheckoutCopy.sources(Checkout.root().resolve(module + "/src/main/java"))) {
                KEY.matcher(Files.readString(file)).results().forEach(key -> keys.add(key.group(1)));
            }
        }

        assertThat(keys).contains("limit");
        assertThat(Files.readString(REFERENCE).split("\\W+")).containsAll(keys);
    }
}
