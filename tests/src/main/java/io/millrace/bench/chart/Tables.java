package io.millrace.bench.chart;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The benchmarks' tables, as they stand pasted in a Markdown page. */
final class Tables {
    private record Row(String section, String quantity, String variant, String ratio) {}

    private static final int RATIO_COLUMN = 4;

    private final List<Row> rows = new ArrayList<>();

    Tables(String markdown) {
        String section = "";
        for (String line : markdown.lines().toList()) {
            if (line.startsWith("## ")) {
                section = line.substring("## ".length()).strip();
            } else if (line.startsWith("|")) {
                List<String> cells = Stream.of(line.split("\\|", -1))
                        .skip(1)
                        .map(String::strip)
                        .toList();
                if (cells.size() > RATIO_COLUMN) {
                    rows.add(new Row(section, cells.get(0), cells.get(1), cells.get(RATIO_COLUMN)));
                }
            }
        }
    }

    /** Returns Millrace's median divided by Kafka's, and throws unless just one row gives it. */
    double ratio(String section, String quantity, String variant) {
        List<String> ratios = rows.stream()
                .filter(row -> row.equals(new Row(section, quantity, variant, row.ratio())))
                .map(Row::ratio)
                .toList();
        String name = "\"%s | %s\" under \"## %s\"".formatted(quantity, variant, section);
        if (ratios.size() != 1) {
            throw new IllegalArgumentException(
                    "docs/benchmarks.md has %d rows %s, and the chart needs one. Paste the table, or change the list in Headline.java"
                            .formatted(ratios.size(), name));
        }
        String ratio = ratios.getFirst();
        if (!ratio.matches("\\d+\\.\\d+")) {
            throw new IllegalArgumentException("The row %s has no ratio to draw: \"%s\"".formatted(name, ratio));
        }
        return Double.parseDouble(ratio);
    }
}
