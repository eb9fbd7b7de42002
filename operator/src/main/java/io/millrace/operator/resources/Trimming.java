package io.millrace.operator.resources;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.BeanDescription;
import com.fasterxml.jackson.databind.DeserializationConfig;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.deser.BeanDeserializerModifier;
import com.fasterxml.jackson.databind.deser.std.DelegatingDeserializer;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.millrace.api.Sizes;
import io.millrace.crd.Claimant;
import io.millrace.operator.Tenants;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Bounds the heap that a tenant's resource takes. Kubernetes admits over a megabyte, in labels and managed fields too,
 * which no schema can limit. So each is cut down as it is parsed, before any cache, list or event holds it. The operator
 * writes only the status of a tenant's resource, and the API server then ignores all else.
 */
public final class Trimming {
    static final int MAX_BYTES = 128 << 10;
    // About what a string or a map's entry takes besides its text.
    private static final int BYTES_PER_VALUE = 50;
    private static final int MAX_NAME_LENGTH = 255;
    private static final String OWN_ANNOTATIONS = "millrace.io/";
    private static final String TOO_LARGE = OWN_ANNOTATIONS + "too-large";
    private static final List<String> METADATA = List.of(
            "namespace",
            "name",
            "uid",
            "resourceVersion",
            "generation",
            "creationTimestamp",
            "deletionTimestamp",
            "annotations");

    private Trimming() {}

    /** For the client that reads resources. */
    public static KubernetesSerialization serialization(Tenants tenants) {
        SimpleModule module = new SimpleModule().setDeserializerModifier(new BeanDeserializerModifier() {
            @Override
            public JsonDeserializer<?> modifyDeserializer(
                    DeserializationConfig config, BeanDescription bean, JsonDeserializer<?> plain) {
                return Claimant.class.isAssignableFrom(bean.getBeanClass()) ? new Parser(plain, tenants) : plain;
            }
        });
        return new KubernetesSerialization(new ObjectMapper().registerModule(module), true);
    }

    /** Returns the verdict on a resource that has lost part of its spec, which must then not be acted on. */
    public static Optional<Verdict> refusal(Claimant resource) {
        return resource.getMetadata().getAnnotations().containsKey(TOO_LARGE)
                ? Optional.of(Verdict.no(
                        Verdict.BEYOND_TENANT,
                        "a tenant's spec may take " + Sizes.format(MAX_BYTES) + ", where each value counts "
                                + BYTES_PER_VALUE + " bytes besides its text; shorten its lists"))
                : Optional.empty();
    }

    private static void trim(ObjectNode resource) {
        ObjectNode annotations =
                resource.withObjectProperty("metadata").retain(METADATA).withObjectProperty("annotations");
        annotations.properties().removeIf(annotation -> !annotation.getKey().startsWith(OWN_ANNOTATIONS));
        if (weight(annotations) + weight(resource.path("spec")) > MAX_BYTES) {
            annotations.removeAll().put(TOO_LARGE, "true");
            keepNames(resource.path("spec"));
        }
        if (weight(resource.path("status")) > MAX_BYTES) {
            keepNames(resource.path("status"));
        }
    }

    /** What it claims, at which installation, and what deleting it does must stay known. */
    private static void keepNames(JsonNode part) {
        part.properties()
                .removeIf(field -> field.getValue().isContainerNode()
                        || field.getValue().asText().codePoints().count() > MAX_NAME_LENGTH);
    }

    private static long weight(JsonNode node) {
        long bytes = (long) BYTES_PER_VALUE + node.asText().length();
        for (Map.Entry<String, JsonNode> field : node.properties()) {
            bytes += field.getKey().length();
        }
        for (JsonNode child : node) {
            bytes += weight(child);
        }
        return bytes;
    }

    @SuppressWarnings("serial")
    private static final class Parser extends DelegatingDeserializer {
        private final Tenants tenants;

        Parser(JsonDeserializer<?> plain, Tenants tenants) {
            super(plain);
            this.tenants = tenants;
        }

        @Override
        protected JsonDeserializer<?> newDelegatingInstance(JsonDeserializer<?> plain) {
            return new Parser(plain, tenants);
        }

        @Override
        public Object deserialize(JsonParser input, DeserializationContext context) throws IOException {
            JsonNode tree = context.readTree(input);
            if (tree instanceof ObjectNode resource
                    && tenants.isTenant(tree.path("metadata").path("namespace").asText())) {
                trim(resource);
            }
            try (JsonParser trimmed = tree.traverse(input.getCodec())) {
                trimmed.nextToken();
                return super.deserialize(trimmed, context);
            }
        }
    }
}
