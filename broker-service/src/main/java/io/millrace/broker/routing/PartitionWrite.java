package io.millrace.broker.routing;

import io.millrace.batch.RecordBatch;
import io.millrace.internal.v1.Enlisting;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Valid batches for one partition, in order. A batch with a producer id comes alone.
 *
 * @param enlisting set for a transactional batch
 */
public record PartitionWrite(
        int partition, List<RecordBatch> batches, @Nullable Enlisting enlisting) {
    public PartitionWrite(int partition, List<RecordBatch> batches) {
        this(partition, batches, null);
    }
}
