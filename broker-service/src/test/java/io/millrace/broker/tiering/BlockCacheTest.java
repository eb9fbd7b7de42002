package io.millrace.broker.tiering;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.base.sim.SimulatedDisk;
import io.millrace.base.sim.SimulatedTime;
import io.millrace.batch.BatchBuilder;
import io.millrace.batch.Compression;
import io.millrace.batch.RecordBatch;
import io.millrace.broker.log.EpochHistory;
import io.millrace.broker.log.ReadResult;
import io.millrace.broker.log.StableRead;
import io.millrace.internal.v1.Manifest;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Reads through the cache from a real format on a simulated disk, with downloads that run when the test says so. */
class BlockCacheTest {
    private static final int BLOCKS = 40;

    private final SimulatedTime time = new SimulatedTime();
    private final ObjectStore store =
            new DirectoryStore(new SimulatedDisk(new SplittableRandom(1)), Path.of("/store"), _ -> true);
    private final TierCounters counters = new TierCounters();
    private final int blockBytes = batchAt(0).sizeInBytes();
    private final long capacityBytes = 100L * blockBytes;
    private final BlockCache cache = new BlockCache(store, time, time, counters, capacityBytes);

    @Test
    void aSequentialReaderWaitsOnlyAtItsStartAndASecondOneDownloadsNothing() throws IOException {
        RemoteReader reader = upload(0);

        for (int pass = 0; pass < 2; pass++) {
            LongStream.range(0, BLOCKS).forEach(offset -> read(reader, offset));
        }

        assertThat(counters.cacheMisses().sum()).isEqualTo(2);
        assertThat(counters.downloadedBytes().sum()).isEqualTo((long) BLOCKS * blockBytes);
    }

    @Test
    void aSingleReadDownloadsOneBlock() throws IOException {
        read(upload(0), 8);

        assertThat(counters.downloadedBytes().sum()).isEqualTo(blockBytes);
    }

    @ParameterizedTest
    @ValueSource(ints = {3, 30, 200})
    void manyReadersInTurnStayWithinTheCacheAndDownloadEachBlockOnce(int count) throws IOException {
        List<RemoteReader> readers = new ArrayList<>();
        for (int partition = 0; partition < count; partition++) {
            readers.add(upload(partition));
        }

        for (long offset = 0; offset < BLOCKS; offset++) {
            for (RemoteReader reader : readers) {
                read(reader, offset);
                assertThat(cache.heldBytes()).isLessThanOrEqualTo(capacityBytes);
            }
        }

        assertThat(counters.downloadedBytes().sum()).isEqualTo((long) count * BLOCKS * blockBytes);
    }

    private void read(RemoteReader reader, long offset) {
        CompletableFuture<ReadResult> result =
                reader.read(offset, BLOCKS, 1 << 20).thenApply(StableRead::result);
        time.settle();
        assertThat(result.resultNow())
                .isEqualTo(new ReadResult.Data(batchAt(offset).buffer(), offset + 1));
    }

    private RemoteReader upload(int partition) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(BLOCKS * blockBytes);
        Manifest.Builder manifest =
                Manifest.newBuilder().setClusterId("c").setTopicId("t").setPartition(partition);
        for (int offset = 0; offset < BLOCKS; offset++) {
            ByteBuffer batch = batchAt(offset).buffer();
            manifest.addBlocksBuilder()
                    .setNextOffset(offset + 1)
                    .setSizeBytes(blockBytes)
                    .setCrc32C(ObjectIndex.checksum(batch));
            bytes.put(batch);
        }
        Upload upload =
                new Upload(new UploadId(Folder.of("c", "t", partition), 0, BLOCKS, 0, "0"), 0, bytes.position(), 0, 0);
        store.put(upload.id().key(), bytes.flip());
        upload.writeManifest(store, manifest.build());
        Lineage lineage = new Lineage(new EpochHistory(List.of()).withBatch(0, 0), BLOCKS, Map.of());
        return new RemoteReader(cache, new Catalogue(new Listing(List.of(upload), List.of(), List.of()), lineage));
    }

    private static RecordBatch batchAt(long offset) {
        BatchBuilder builder = new BatchBuilder(Compression.NONE, 64);
        builder.tryAppend(1, (byte[]) null, new byte[10_000], List.of(), Integer.MAX_VALUE);
        RecordBatch batch = builder.build();
        batch.stamp(offset, 0);
        return batch;
    }
}
