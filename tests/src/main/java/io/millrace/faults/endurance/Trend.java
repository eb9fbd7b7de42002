package io.millrace.faults.endurance;

import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * How one measure of one process moved. The first fifth of the samples is warm-up. Of the rest, {@code early} and
 * {@code late} are the medians of the first and last third, so that a peak during a repair decides nothing.
 */
record Trend(Measure measure, double early, double late, double peak) {
    /** With fewer, each median would be of under three samples. */
    static final int FEWEST_SAMPLES = 11;

    /** Several times as many as the logs of the longest run have. */
    private static final int MOST_LOG_FILES = 2_100;

    static Trend of(Measure measure, List<Sample> samples) {
        List<Double> all = samples.stream().map(sample -> sample.get(measure)).toList();
        List<Double> warm = all.subList(all.size() / 5, all.size());
        int third = Math.max(1, warm.size() / 3);
        return new Trend(
                measure,
                median(warm.subList(0, third)),
                median(warm.subList(warm.size() - third, warm.size())),
                Collections.max(all));
    }

    /** Returns what grew in one process, which must have {@link #FEWEST_SAMPLES}. */
    static List<Trend> leaks(List<Sample> samples) {
        return Stream.of(Measure.values())
                .map(measure -> of(measure, samples))
                .filter(Trend::isLeak)
                .toList();
    }

    private boolean isLeak() {
        return late - early > measure.allowance || (measure == Measure.LOG_FILES && peak > MOST_LOG_FILES);
    }

    @Override
    public String toString() {
        String number = measure == Measure.HEAP || measure == Measure.DIRECT ? "%.1f" : "%.0f";
        return String.format(Locale.ROOT, number + " → " + number + " (" + number + ")", early, late, peak);
    }

    private static double median(List<Double> values) {
        return values.stream().sorted().toList().get(values.size() / 2);
    }
}
