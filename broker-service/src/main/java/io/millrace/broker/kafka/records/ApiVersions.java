package io.millrace.broker.kafka.records;

import io.millrace.base.Invariant;
import io.millrace.broker.kafka.protocol.Apis;
import io.millrace.broker.kafka.protocol.Backing;
import io.millrace.broker.kafka.protocol.Caller;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.ApiVersionsResponseData.ApiVersion;
import org.apache.kafka.common.message.ApiVersionsResponseData.FinalizedFeatureKey;
import org.apache.kafka.common.message.ApiVersionsResponseData.SupportedFeatureKey;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** Tells a client which calls, versions and features the door serves. */
record ApiVersions(Apis apis, Backing backing) implements Apis.Handler<ApiVersionsRequestData> {
    // Clients keep the features of the highest epoch that they have seen, so raise it with any change to them.
    private static final long FEATURES_EPOCH = 1;

    @Override
    public CompletableFuture<ApiVersionsResponseData> answer(ApiVersionsRequestData request, Caller caller) {
        ApiVersionsResponseData response = new ApiVersionsResponseData()
                .setErrorCode(errorOf(request, caller).code())
                .setFinalizedFeaturesEpoch(FEATURES_EPOCH);
        for (Apis.Api api : apis.all()) {
            // librdkafka before 2.11.1 does not compress unless Produce 0 is listed, though it never sends that.
            short oldest = api.key() == ApiKeys.PRODUCE ? 0 : api.oldest();
            response.apiKeys()
                    .add(new ApiVersion()
                            .setApiKey(api.key().id)
                            .setMinVersion(oldest)
                            .setMaxVersion(api.newest()));
        }
        if (serves(ApiKeys.END_TXN, 5)) {
            addFeature(response, "transaction.version", 2);
        }
        if (serves(ApiKeys.CONSUMER_GROUP_HEARTBEAT, 0)) {
            addFeature(response, "group.version", 1);
        }
        return CompletableFuture.completedFuture(response);
    }

    private Errors errorOf(ApiVersionsRequestData request, Caller caller) {
        if (!Invariant.present(apis.find(ApiKeys.API_VERSIONS.id), "call").serves(caller.version())) {
            return Errors.UNSUPPORTED_VERSION;
        }
        if ((request.clusterId() == null) != (request.nodeId() < 0)) {
            return Errors.INVALID_REQUEST;
        }
        boolean meansAnother = request.clusterId() != null
                && (request.nodeId() != backing.brokerId()
                        || !request.clusterId().equals(backing.state().image().clusterId()));
        return meansAnother ? Errors.REBOOTSTRAP_REQUIRED : Errors.NONE;
    }

    private boolean serves(ApiKeys key, int version) {
        Apis.Api api = apis.find(key.id);
        return api != null && api.serves((short) version);
    }

    private static void addFeature(ApiVersionsResponseData response, String name, int level) {
        response.supportedFeatures()
                .add(new SupportedFeatureKey()
                        .setName(name)
                        .setMinVersion((short) level)
                        .setMaxVersion((short) level));
        response.finalizedFeatures()
                .add(new FinalizedFeatureKey()
                        .setName(name)
                        .setMinVersionLevel((short) level)
                        .setMaxVersionLevel((short) level));
    }
}
