package io.millrace.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapList;
import io.fabric8.kubernetes.api.model.ConfigMapListBuilder;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.millrace.base.SystemDisk;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.store.FileMetadataStore;
import io.millrace.controller.store.MetadataStore;
import io.millrace.internal.v1.Commit;
import io.millrace.operator.OperatorSettings;
import io.millrace.operator.store.KubernetesMetadataStore;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/**
 * The operator's ConfigMaps, with the commits of the crashed sample's file store. What users see of those is checked
 * there, so here it is enough that both stores give the same.
 */
public record KubernetesSample(Release release) {
    private static final String NAMESPACE = "default";
    private static final KubernetesSerialization JSON = new KubernetesSerialization();

    /** Restores the ConfigMaps, as from a backup, and takes the store over. */
    public void assertOpens(KubernetesClient client) throws IOException {
        for (ConfigMap object : objects()) {
            client.resource(object).create();
        }
        ClusterImage opened = imageOf(store(client).takeOver());
        assertThat(opened.liveTopics()).isNotEmpty();
        assertThat(opened.toSnapshot()).isEqualTo(imageOf(fileStore()).toSnapshot());
    }

    void write(KubernetesClient client) throws IOException {
        MetadataStore.Contents contents = fileStore();
        MetadataStore store = store(client);
        store.takeOver();
        // A commit that skips versions becomes a snapshot.
        store.commit(
                Commit.newBuilder().setVersion(contents.snapshot().getVersion()).build(), contents::snapshot);
        ClusterImage image = ClusterImage.of(contents.snapshot());
        for (Commit commit : contents.commits()) {
            image = image.apply(commit);
            store.commit(commit, image::toSnapshot);
        }
        List<ConfigMap> objects = client.configMaps()
                .inNamespace(NAMESPACE)
                .withLabel("millrace.io/metadata-of")
                .list()
                .getItems();
        objects.forEach(object -> object.setMetadata(new ObjectMetaBuilder()
                .withNamespace(NAMESPACE)
                .withName(object.getMetadata().getName())
                .withLabels(object.getMetadata().getLabels())
                .build()));
        try (OutputStream out = new GZIPOutputStream(Files.newOutputStream(file()))) {
            out.write(JSON.asJson(new ConfigMapListBuilder().withItems(objects).build())
                    .getBytes(StandardCharsets.UTF_8));
        }
    }

    List<ConfigMap> objects() throws IOException {
        try (InputStream in = new GZIPInputStream(Files.newInputStream(file()))) {
            return JSON.unmarshal(in, ConfigMapList.class).getItems();
        }
    }

    MetadataStore.Contents fileStore() throws IOException {
        Path volume = release.sample(Sample.Kind.CRASHED).unpack().resolve(Sample.VOLUME);
        return new FileMetadataStore(new SystemDisk(), volume.resolve("controller")).takeOver();
    }

    private Path file() {
        return release.file("kubernetes.json.gz");
    }

    private MetadataStore store(KubernetesClient client) {
        String name = "release-" + release.toString().replaceAll("[^a-z0-9]", "-") + "-sample";
        OperatorSettings settings = OperatorSettings.from(
                Map.of("MILLRACE_NAME", name, "MILLRACE_NAMESPACE", NAMESPACE, "MILLRACE_POD_NAME", "operator"));
        return new KubernetesMetadataStore(client, settings, () -> true, Runnable::run);
    }

    private static ClusterImage imageOf(MetadataStore.Contents contents) {
        ClusterImage image = ClusterImage.of(contents.snapshot());
        for (Commit commit : contents.commits()) {
            image = image.apply(commit);
        }
        return image;
    }
}
