package io.millrace.crd;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A ConsumerGroup's status. The figures are absent unless the resource is the one that its group follows. */
@JsonClassDescription("What the operator last saw. It trails the cluster by some seconds.")
@JsonInclude(JsonInclude.Include.NON_NULL)
@JsonIgnoreProperties(ignoreUnknown = true)
public record GroupStatus(
        @JsonPropertyDescription("The metadata.generation that this status describes.") @Nullable
        Long observedGeneration,

        @JsonPropertyDescription("The namespace/name of the installation that looks after this resource.") @Nullable
        String cluster,

        @JsonPropertyDescription("Empty, Stable, Rebalancing or Paused.") @Nullable
        String state,

        @JsonPropertyDescription("How many members the group has.") @Nullable
        Integer members,

        @JsonPropertyDescription("How many offsets the group has yet to read. Absent while that is unknown.") @Nullable
        Long lag,

        @JsonPropertyDescription("The last numbered reset that ran.") @Nullable
        LastReset lastReset,

        @JsonPropertyDescription("Ready: the spec is in force, and its reset has run.") @Nullable
        List<Condition> conditions) {

    public static final GroupStatus NONE = new GroupStatus(null, null, null, null, null, null, null);

    /** Only the number is stored with the group, so the rest is absent if the operator did not see the reset run. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record LastReset(
            @JsonPropertyDescription("Its number. Only a higher one runs.")
            long number,

            @JsonPropertyDescription("When it ran.") @Nullable
            String time,

            @JsonPropertyDescription("How many partitions it set.") @Nullable
            Integer partitions,

            @JsonPropertyDescription("The first " + MAX_CHANGES + " of them.") @Nullable
            List<Change> changes) {
        public static final int MAX_CHANGES = 20;
    }

    @JsonInclude(JsonInclude.Include.NON_NULL)
    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Change(
            @JsonPropertyDescription("The topic's name.") String topic,

            @JsonPropertyDescription("The partition's number.")
            int partition,

            @JsonPropertyDescription("Absent where nothing was committed.") @Nullable
            Long oldOffset,

            @JsonPropertyDescription("Where the group went on.")
            long newOffset) {}
}
