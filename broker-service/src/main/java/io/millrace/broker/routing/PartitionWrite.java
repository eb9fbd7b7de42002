package io.millrace.broker.routing;

import io.millrace.batch.RecordBatch;
import java.util.List;

/** Valid batches for one partition, which are appended together or not at all. */
public record PartitionWrite(int partition, List<RecordBatch> batches) {}
