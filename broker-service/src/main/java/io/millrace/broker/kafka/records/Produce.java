package io.millrace.broker.kafka.records;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.millrace.broker.kafka.protocol.Apis;
import io.millrace.broker.kafka.protocol.Backing;
import io.millrace.broker.kafka.protocol.Caller;
import io.millrace.v1.ErrorReason;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.protocol.Errors;

/** Starts produce requests, each on the thread that suits its work. */
final class Produce implements Apis.Handler<ProduceRequestData> {
    // Anything larger, or compressed, could keep a network thread from its other connections for too long.
    private static final int MAX_INLINE_BYTES = 4 << 20;
    private static final int BYTES_PER_PARTITION = 4 << 10;

    private final ProduceCall.Shared shared;

    Produce(Backing backing, Consumer<ErrorReason> failures) {
        Cache<ProduceCall.Writer, Boolean> refusedLately = CacheBuilder.newBuilder()
                .maximumSize(100_000)
                .expireAfterWrite(Duration.ofMinutes(5))
                .build();
        shared = new ProduceCall.Shared(backing, failures, refusedLately);
    }

    @Override
    public CompletableFuture<ProduceResponseData> answer(ProduceRequestData request, Caller caller) {
        if (request.acks() < -1 || request.acks() > 1) {
            throw Errors.INVALID_REQUIRED_ACKS.exception();
        }
        Backing backing = shared.backing();
        return View.knowing(backing, view -> knowsAll(view, request), view -> {
            ProduceCall call = new ProduceCall(shared, view, request, caller);
            return isLight(request)
                    ? call.start()
                    : CompletableFuture.completedFuture(call).thenComposeAsync(ProduceCall::start, backing.workers());
        });
    }

    private static boolean knowsAll(View view, ProduceRequestData request) {
        for (TopicProduceData topic : request.topicData()) {
            if (view.find(topic.name(), topic.topicId()) == null) {
                return false;
            }
        }
        return true;
    }

    private static boolean isLight(ProduceRequestData request) {
        long work = 0;
        for (TopicProduceData topic : request.topicData()) {
            for (PartitionProduceData partition : topic.partitionData()) {
                ByteBuffer bytes = SentBatches.bytesOf(partition);
                work += bytes.remaining() + BYTES_PER_PARTITION;
                if (work > MAX_INLINE_BYTES || SentBatches.isCompressed(bytes)) {
                    return false;
                }
            }
        }
        return true;
    }
}
