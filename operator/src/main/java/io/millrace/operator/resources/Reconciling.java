package io.millrace.operator.resources;

import io.fabric8.kubernetes.client.KubernetesClientException;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.millrace.api.MillraceException;
import io.millrace.api.Text;
import io.millrace.controller.image.ResourcePaths;
import io.millrace.crd.Claimant;
import io.millrace.operator.Failures;
import io.millrace.v1.FieldChange;
import java.lang.System.Logger;
import java.net.HttpURLConnection;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;

/** The frame around a reconciler's steps. */
public final class Reconciling {
    public static final long RETRY_MS = 2_000;
    private static final Logger LOG = System.getLogger(Reconciling.class.getName());

    private Reconciling() {}

    /** {@code namespaces} is empty for all. */
    public static <R extends Claimant> void register(
            Operator operator, Reconciler<R> reconciler, Set<String> namespaces) {
        operator.register(reconciler, configuration -> {
            configuration.withInformerListLimit(Pages.SIZE);
            if (namespaces.isEmpty()) {
                configuration.watchingAllNamespaces();
            } else {
                configuration.settingNamespaces(namespaces);
            }
        });
    }

    /** Takes a step, which returns 0 or after how many milliseconds to go on. One that fails is tried again. */
    public static <R extends Claimant> UpdateControl<R> attempt(R resource, LongSupplier step) {
        long againInMs;
        try {
            againInMs = step.getAsLong();
        } catch (KubernetesClientException | MillraceException e) {
            againInMs = RETRY_MS;
            if (e instanceof KubernetesClientException failure && !isOvertaken(failure)) {
                complain(resource, e);
            }
        }
        UpdateControl<R> done = UpdateControl.noUpdate();
        return againInMs == 0 ? done : done.rescheduleAfter(againInMs);
    }

    public static void complain(Claimant resource, RuntimeException failure) {
        LOG.log(
                Logger.Level.WARNING,
                "Cannot reconcile " + resource.getKind() + " "
                        + ResourcePaths.of(
                                resource.getMetadata().getNamespace(),
                                resource.getMetadata().getName()) + ": " + Text.escape(Failures.describe(failure)));
    }

    /** Returns the message of a Configured Event. */
    public static String describe(List<FieldChange> changes) {
        return changes.stream()
                .map(field -> field.getField() + ": " + orUnset(field.getBefore()) + " -> " + orUnset(field.getAfter()))
                .collect(Collectors.joining(", "));
    }

    private static String orUnset(String value) {
        return value.isEmpty() ? "unset" : value;
    }

    /** Whether the object has changed or gone since it was read. */
    public static boolean isOvertaken(KubernetesClientException failure) {
        return failure.getCode() == HttpURLConnection.HTTP_CONFLICT
                || failure.getCode() == HttpURLConnection.HTTP_NOT_FOUND;
    }
}
