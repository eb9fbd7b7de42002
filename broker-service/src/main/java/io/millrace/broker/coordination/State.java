package io.millrace.broker.coordination;

/**
 * What the records of a {@link StateLog} add up to. It never changes in place.
 *
 * @param <S> the implementing type
 * @param <R> its records
 */
public interface State<S, R> {
    S apply(R record);
}
