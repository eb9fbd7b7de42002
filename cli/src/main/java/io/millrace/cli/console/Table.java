package io.millrace.cli.console;

import io.millrace.api.Text;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Rows of text in aligned columns, as kubectl prints them. */
public final class Table {
    private static final int GAP = 3;

    private final List<List<String>> rows = new ArrayList<>();

    /** Adds a row; the heading is a row like any other. */
    public Table row(Object... cells) {
        return addRow(Arrays.asList(cells));
    }

    /** Adds a row whose cells were collected one by one. */
    public Table addRow(List<?> cells) {
        rows.add(cells.stream().map(cell -> Text.escape(cell.toString())).toList());
        return this;
    }

    /** Returns the rows, each ending in a newline. */
    public String render() {
        int[] widths = new int[rows.stream().mapToInt(List::size).max().orElse(0)];
        for (List<String> row : rows) {
            for (int i = 0; i < row.size(); i++) {
                widths[i] = Math.max(widths[i], row.get(i).length());
            }
        }
        StringBuilder text = new StringBuilder();
        for (List<String> row : rows) {
            StringBuilder line = new StringBuilder();
            for (int i = 0; i < row.size(); i++) {
                line.append(row.get(i)).repeat(' ', widths[i] - row.get(i).length() + GAP);
            }
            text.append(line.toString().stripTrailing()).append('\n');
        }
        return text.toString();
    }
}
