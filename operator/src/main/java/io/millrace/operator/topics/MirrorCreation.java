package io.millrace.operator.topics;

import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.millrace.api.TopicNames;
import io.millrace.controller.image.ClusterImage;
import io.millrace.controller.image.TopicImage;
import io.millrace.crd.TopicResource;
import io.millrace.operator.hosting.ActiveController;
import io.millrace.operator.resources.Claims;
import java.net.HttpURLConnection;

/** Gives a resource to each topic that was made through the API. */
record MirrorCreation(
        KubernetesClient client, ActiveController controller, Claims<TopicResource> claims, Mirrors mirrors) {
    void sweep() {
        if (controller.isHalted() || !controller.isConfirmed()) {
            return;
        }
        ClusterImage image = controller.image();
        for (TopicImage topic : image.liveTopics()) {
            if (!topic.record().hasOwner()
                    && !TopicNames.isReserved(topic.name())
                    && claims.on(topic.name()).isEmpty()) {
                create(image, topic);
            }
        }
    }

    private void create(ClusterImage image, TopicImage topic) {
        for (String name : Mirrors.names(topic.name())) {
            var mirror = client.resource(mirrors.create(name, image, topic));
            try {
                mirror.create();
                return;
            } catch (KubernetesClientException e) {
                if (e.getCode() != HttpURLConnection.HTTP_CONFLICT) {
                    throw e;
                }
            }
            // Either the watch has yet to show a claim, or the name is that of another topic's resource.
            TopicResource taken = mirror.get();
            if (taken == null
                    || (taken.claimedName().equals(topic.name())
                            && mirrors.installation().looksAfter(taken))) {
                return;
            }
        }
    }
}
