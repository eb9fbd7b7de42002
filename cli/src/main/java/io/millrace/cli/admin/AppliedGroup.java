package io.millrace.cli.admin;

import io.millrace.cli.console.Json;
import io.millrace.v1.ApplyGroupResponse;
import io.millrace.v1.OffsetChange;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;

/**
 * What apply did to a group.
 *
 * @param reset the number of the reset that ran. The response lacks it in a dry run that could not try it.
 */
record AppliedGroup(String name, ApplyGroupResponse response, OptionalLong reset, boolean dryRun) implements Applied {
    @Override
    public String line() {
        List<String> details = new ArrayList<>();
        response.getChangesList()
                .forEach(change -> details.add(
                        change.getField() + ": " + orUnset(change.getBefore()) + " -> " + orUnset(change.getAfter())));
        reset.ifPresent(number -> details.add("reset " + number + partitions()));
        return "group/" + name + " " + result() + (details.isEmpty() ? "" : " (" + String.join(", ", details) + ")")
                + (dryRun ? " (dry run)" : "");
    }

    @Override
    public Json json() {
        Json json = new Json()
                .put("result", result())
                .put("dryRun", dryRun)
                .put("changes", Applied.asJson(response.getChangesList()))
                .put("group", new Json().put("name", name));
        reset.ifPresent(number -> json.child("reset").put("number", number));
        if (response.hasReset()) {
            json.child("reset")
                    .put("partitions", response.getReset().getPartitions())
                    .put(
                            "changes",
                            response.getReset().getChangesList().stream()
                                    .map(AppliedGroup::json)
                                    .toList());
        }
        return json;
    }

    private static Json json(OffsetChange change) {
        return new Json()
                .put("topic", change.getTopic())
                .put("partition", change.getPartition())
                .put("oldOffset", change.hasOldOffset() ? change.getOldOffset() : null)
                .put("newOffset", change.getNewOffset());
    }

    private String partitions() {
        int count = response.getReset().getPartitions();
        return response.hasReset() ? " of " + count + (count == 1 ? " partition" : " partitions") : "";
    }

    private String result() {
        if (response.getCreated()) {
            return "created";
        }
        return response.getChangesCount() == 0 && reset.isEmpty() ? "unchanged" : "configured";
    }

    private static String orUnset(String value) {
        return value.isEmpty() ? "unset" : value;
    }
}
