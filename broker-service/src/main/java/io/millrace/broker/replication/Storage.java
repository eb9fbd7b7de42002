package io.millrace.broker.replication;

import io.millrace.base.Clock;
import io.millrace.broker.log.DiskSpace;
import io.millrace.broker.log.OpenFiles;
import java.util.concurrent.Executor;

/**
 * What all the logs on a volume share.
 *
 * @param flushWorkers runs fsyncs, checkpoints, truncations and deletions
 * @param catchUpWorkers reads for followers that are behind, for repairs and for compaction
 */
public record Storage(
        OpenFiles files,
        DiskSpace space,
        Clock clock,
        Executor flushWorkers,
        Executor catchUpWorkers,
        CompactionBudget compaction) {}
