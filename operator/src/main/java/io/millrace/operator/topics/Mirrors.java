package io.millrace.operator.topics;

import io.fabric8.kubernetes.api.model.ManagedFieldsEntry;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.crd.TopicResource;
import io.millrace.crd.TopicSettings;
import io.millrace.operator.resources.Installation;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;

/**
 * The resources that the operator writes for topics made through the API. A mirror follows its topic, where any other
 * resource leads it; it stops being a mirror when someone else applies it, edits its spec or removes its label.
 */
record Mirrors(Installation installation) {
    static final String LABEL = "millrace.io/origin";
    private static final String ORIGIN = "api";
    private static final String MIRROR_OF = "millrace.io/mirror-of";
    private static final String SPEC_DIGEST = "millrace.io/spec-digest";
    private static final String LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
    private static final KubernetesSerialization JSON = new KubernetesSerialization();
    private static final int MAX_STEM_LENGTH = 200;

    /** Whether it is a mirror, of a topic that this cluster has or once had. */
    boolean isMirror(TopicResource resource, ClusterImage image) {
        ObjectMeta metadata = resource.getMetadata();
        return ORIGIN.equals(metadata.getLabels().get(LABEL))
                && metadata.getNamespace().equals(installation.namespace())
                && metadata.getAnnotations().getOrDefault(MIRROR_OF, "").startsWith(image.clusterId() + "/")
                && digest(resource.settings()).equals(metadata.getAnnotations().get(SPEC_DIGEST))
                && !metadata.getAnnotations().containsKey(LAST_APPLIED)
                && metadata.getManagedFields().stream().noneMatch(Mirrors::appliesSpec);
    }

    /** A topic that is back from the trash gets a new mirror, so that removing the old one cannot delete it again. */
    boolean isOf(TopicResource mirror, ClusterImage image, TopicImage topic) {
        return life(image, topic).equals(mirror.getMetadata().getAnnotations().get(MIRROR_OF));
    }

    /** Whether its topic was created, or undeleted, by a commit that the image has yet to see. */
    boolean isNewerThan(TopicResource mirror, ClusterImage image) {
        String life = mirror.getMetadata().getAnnotations().getOrDefault(MIRROR_OF, "");
        String version = life.substring(life.lastIndexOf('/') + 1);
        return !version.matches("[0-9]{1,18}") || Long.parseLong(version) > image.version();
    }

    boolean isCurrent(TopicResource mirror, TopicImage topic) {
        return digest(settings(mirror.getMetadata().getName(), topic)).equals(digest(mirror.settings()));
    }

    /** The names to try, in order. */
    static List<String> names(String topicName) {
        String stem = topicName
                .substring(0, Math.min(topicName.length(), MAX_STEM_LENGTH))
                .toLowerCase(Locale.ROOT)
                .replaceAll("[^a-z0-9]+", "-")
                .replaceAll("^-|-$", "");
        String derived = (stem.isEmpty() ? "topic" : stem) + "-" + digest(topicName);
        boolean isKubernetesName =
                topicName.matches("[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*");
        return isKubernetesName ? List.of(topicName, derived) : List.of(derived);
    }

    TopicResource create(String name, ClusterImage image, TopicImage topic) {
        return reflect(
                new ObjectMetaBuilder()
                        .withNamespace(installation.namespace())
                        .withName(name)
                        .addToLabels(LABEL, ORIGIN)
                        .addToAnnotations(MIRROR_OF, life(image, topic))
                        .build(),
                topic);
    }

    /** Returns a resource with this metadata and the topic's settings. */
    TopicResource reflect(ObjectMeta metadata, TopicImage topic) {
        TopicSettings settings = settings(metadata.getName(), topic);
        TopicResource mirror = new TopicResource();
        mirror.setMetadata(new ObjectMetaBuilder(metadata)
                .addToAnnotations(SPEC_DIGEST, digest(settings))
                .build());
        mirror.setSpec(settings);
        return mirror;
    }

    private TopicSettings settings(String resourceName, TopicImage topic) {
        return Specs.spell(
                installation.path(),
                resourceName.equals(topic.name()) ? null : topic.name(),
                topic.record().getWanted());
    }

    private static String life(ClusterImage image, TopicImage topic) {
        return image.clusterId() + "/" + topic.id() + "/" + topic.record().getStateVersion();
    }

    private static boolean appliesSpec(ManagedFieldsEntry entry) {
        return "Apply".equals(entry.getOperation())
                && entry.getFieldsV1() != null
                && entry.getFieldsV1().getAdditionalProperties().containsKey("f:spec");
    }

    private static String digest(TopicSettings settings) {
        return digest(JSON.asJson(settings));
    }

    private static String digest(String text) {
        try {
            byte[] hash = MessageDigest.getInstance("SHA-256").digest(text.getBytes(StandardCharsets.UTF_8));
            return HexFormat.of().formatHex(hash, 0, 6);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has SHA-256", e);
        }
    }
}
