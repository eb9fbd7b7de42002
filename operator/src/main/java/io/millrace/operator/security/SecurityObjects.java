package io.millrace.operator.security;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.millrace.operator.SecuritySettings;
import io.millrace.operator.resources.Installation;
import java.util.Map;
import java.util.Optional;

/**
 * The Secrets and ConfigMaps that the operator keeps for security. Like the metadata they outlive the chart, so that a
 * reinstallation keeps the authority that clients know.
 */
record SecurityObjects(KubernetesClient client, Installation installation, SecuritySettings settings) {
    // Not app.kubernetes.io/instance, by which GitOps tools find objects to prune.
    private static final String LABEL = "millrace.io/kept-by";

    String authorityName() {
        return installation.name() + "-authority";
    }

    String peerName() {
        return settings.peerSecret().isEmpty() ? installation.name() + "-peer" : settings.peerSecret();
    }

    String serverName() {
        return settings.serverSecret().isEmpty() ? installation.name() + "-server" : settings.serverSecret();
    }

    Optional<Secret> secret(String name) {
        return Optional.ofNullable(client.secrets()
                .inNamespace(installation.namespace())
                .withName(name)
                .get());
    }

    /** Creates a Secret, or replaces the very version that was read. Throws if there is another by now. */
    Secret swap(String name, Optional<Secret> before, Map<String, String> data) {
        if (before.isEmpty()) {
            return client.resource(new SecretBuilder()
                            .withMetadata(metadata(installation.namespace(), name))
                            .withData(data)
                            .build())
                    .create();
        }
        if (before.get().getData().equals(data)) {
            return before.get();
        }
        // Someone may have created it empty, and an uninstallation finds it by the label.
        return client.resource(new SecretBuilder(before.get())
                        .editMetadata()
                        .addToLabels(LABEL, installation.name())
                        .addToAnnotations(LABEL, installation.path())
                        .endMetadata()
                        .withData(data)
                        .build())
                .update();
    }

    Optional<ConfigMap> configMap(String namespace, String name) {
        return Optional.ofNullable(
                client.configMaps().inNamespace(namespace).withName(name).get());
    }

    /** Replaces the very version that was read. It applies, since only then can RBAC limit a creation to a name. */
    void publish(String namespace, String name, Optional<ConfigMap> before, Map<String, String> data) {
        ObjectMeta metadata = metadata(namespace, name);
        before.ifPresent(old -> metadata.setResourceVersion(old.getMetadata().getResourceVersion()));
        client.resource(new ConfigMapBuilder()
                        .withMetadata(metadata)
                        .withData(data)
                        .build())
                .fieldManager("millrace-operator")
                .forceConflicts()
                .serverSideApply();
    }

    boolean isOurs(HasMetadata object) {
        return installation.path().equals(object.getMetadata().getAnnotations().get(LABEL));
    }

    private ObjectMeta metadata(String namespace, String name) {
        return new ObjectMetaBuilder()
                .withNamespace(namespace)
                .withName(name)
                .addToLabels(LABEL, installation.name())
                .addToAnnotations(LABEL, installation.path())
                .build();
    }
}
