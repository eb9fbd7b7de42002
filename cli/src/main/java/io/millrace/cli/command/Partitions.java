package io.millrace.cli.command;

import io.millrace.api.Text;
import io.millrace.cli.console.CommandFailure;
import io.millrace.v1.DescribeTopicResponse;
import io.millrace.v1.PartitionDescription;

/** Checks the value of {@code --partition}. */
public final class Partitions {
    private Partitions() {}

    /** Returns a partition of the topic, or throws a failure that names the ones it has. */
    public static PartitionDescription require(DescribeTopicResponse topic, int partition) {
        int count = topic.getPartitionsCount();
        if (partition < 0 || partition >= count) {
            throw CommandFailure.invalid("topic " + Text.quote(topic.getTopic().getName()) + " has no partition "
                    + partition + "; it has " + (count == 1 ? "only partition 0" : "partitions 0 to " + (count - 1)));
        }
        return topic.getPartitions(partition);
    }
}
