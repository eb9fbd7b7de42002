package io.millrace.tests;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** The commands that a document tells its reader to type. */
final class Markdown {
    private Markdown() {}

    /** Returns the text of each {@code sh} code block after the first occurrence of {@code start}. */
    static List<String> shellBlocks(Path document, String start) throws IOException {
        String text = Files.readString(document);
        assertThat(text).contains(start);
        return Pattern.compile("(?s)```sh\n(.*?)```")
                .matcher(text.substring(text.indexOf(start)))
                .results()
                .map(block -> block.group(1))
                .toList();
    }
}
