package io.millrace.cli.admin;

import io.millrace.api.MillraceException;
import io.millrace.cli.command.Subcommand;
import io.millrace.cli.console.CommandFailure;
import io.millrace.cli.console.Json;
import io.millrace.cli.console.OutputClosed;
import io.millrace.cli.manifest.Manifests;
import io.millrace.cli.manifest.TopicResource;
import io.millrace.client.Admin;
import io.millrace.v1.ApplyTopicRequest;
import io.millrace.v1.ApplyTopicResponse;
import io.millrace.v1.ErrorReason;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code millrace apply}. */
@Command(
        name = "apply",
        description = {
            "Create or change topics to match Topic resources in YAML or JSON.",
            "Every resource is checked, here and by the server, before anything is changed. A setting that a resource"
                    + " leaves out returns to its default, except partitions and replicas."
        },
        footer = {"  millrace apply -f orders.yaml", "  millrace apply -f topics/ --dry-run"})
public final class ApplyCommand extends Subcommand {
    @Option(
            names = {"-f", "--filename"},
            paramLabel = "FILE|DIR|-",
            required = true,
            description = "A file, a directory of .yaml, .yml and .json files, or - for stdin; repeatable.")
    List<File> sources = List.of();

    @Option(names = "--dry-run", description = "Check and show what would happen, but change nothing.")
    boolean dryRun;

    @Override
    public void run() {
        List<TopicResource> resources = Manifests.read(
                sources.stream().map(File::getPath).toList(), console().in());
        server().use(client -> {
            List<TopicChange> plan = resources.stream()
                    .map(resource -> rehearse(client.admin(), resource))
                    .toList();
            List<TopicChange> done = new ArrayList<>();
            try {
                for (int i = 0; i < resources.size(); i++) {
                    done.add(dryRun ? plan.get(i) : carryOut(client.admin(), resources, i));
                    report(done.getLast());
                }
            } finally {
                if (wantsJson()) {
                    console()
                            .print(new Json()
                                    .put(
                                            "results",
                                            done.stream().map(TopicChange::json).toList())
                                    .render());
                }
            }
        });
    }

    private TopicChange rehearse(Admin admin, TopicResource resource) {
        try {
            return apply(admin, resource, true);
        } catch (MillraceException e) {
            throw blame(resource, e, "nothing was changed");
        }
    }

    private TopicChange carryOut(Admin admin, List<TopicResource> resources, int index) {
        try {
            return apply(admin, resources.get(index), false);
        } catch (MillraceException e) {
            throw blame(
                    resources.get(index),
                    e,
                    index + " of " + resources.size()
                            + " resources were applied before it, and it is safe to apply again");
        }
    }

    private void report(TopicChange change) {
        try {
            if (wantsJson()) {
                change.warn(console());
            } else {
                change.print(console(), false);
            }
        } catch (OutputClosed expected) {
            // "apply | head" must not stop half-way and exit with 0.
        }
    }

    private static TopicChange apply(Admin admin, TopicResource resource, boolean dryRun) {
        ApplyTopicResponse response = admin.applyTopic(ApplyTopicRequest.newBuilder()
                .setName(resource.name())
                .setSpec(resource.spec())
                .setDryRun(dryRun)
                .build());
        return new TopicChange(
                response.getTopic(),
                response.getCreated(),
                response.getChangesList(),
                response.getWarningsList(),
                dryRun);
    }

    private CommandFailure blame(TopicResource resource, MillraceException refusal, String consequence) {
        String field = refusal.reason() == ErrorReason.ERROR_REASON_NOT_ENOUGH_BROKERS
                ? "replicas"
                : refusal.metadata().getOrDefault("field", "").replaceFirst("^spec\\.", "");
        CommandFailure failure = server().explain(refusal);
        return new CommandFailure(
                failure.exitCode(),
                resource.locationOf(field) + ": topic/" + resource.name() + ": " + failure.getMessage() + " ("
                        + consequence + ")");
    }
}
