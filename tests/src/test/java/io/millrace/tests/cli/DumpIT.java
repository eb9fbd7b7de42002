package io.millrace.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.batch.BatchBuilder;
import io.millrace.batch.Compression;
import io.millrace.batch.Markers;
import io.millrace.batch.RecordBatch;
import io.millrace.tests.Command;
import io.millrace.tests.CommandResult;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DumpIT extends CliTestBase {
    private static final String COMPRESSIBLE = "1".repeat(500);

    private Path partition;

    @BeforeAll
    void writeRecords() {
        createTopic("dumped", 1);
        output(millrace("produce dumped --key-separator : --header h=1 --compression lz4")
                .stdin("a:" + COMPRESSIBLE + "\nb:\033\n"));
        String id = admin.describeTopic("dumped").getTopic().getId();
        partition = server.dataDirectory().resolve("topics").resolve(id).resolve("0");
    }

    @Test
    void aPartitionIsListedDownToItsRecordsWithoutAServersHelp() {
        List<JsonNode> entries = output(Command.millrace("dump", partition, "--records", "-o", "json")
                        .env("MILLRACE_SERVER", "nonsense"))
                .lines()
                .map(CliTestBase::json)
                .toList();

        assertThat(entries.getFirst().get("topic").asText()).isEqualTo("dumped");
        assertThat(entries.get(1).get("compression").asText()).isEqualTo("lz4");
        assertThat(entries)
                .filteredOn(entry -> entry.get("type").asText().equals("record"))
                .map(record -> record.get("offset") + " " + record.get("key").asText() + " "
                        + record.get("value").asText() + " "
                        + record.at("/headers/0/key").asText())
                .containsExactly("0 a " + COMPRESSIBLE + " h", "1 b \033 h");
        assertThat(entries.getLast().get("problems").asInt()).isZero();
    }

    @Test
    void markersAreShownAndAreNoRecords(@TempDir Path directory) throws IOException {
        BatchBuilder builder = new BatchBuilder(Compression.NONE, 64);
        builder.tryAppend(1, (byte[]) null, new byte[] {'v'}, List.of(), 1_000);
        RecordBatch batch = builder.build();
        batch.stampTransaction(7, (short) 0, 0);
        RecordBatch marker = Markers.build(7, (short) 1, false, 3, new Markers.Span(0, 2), 1);
        marker.stamp(1, 0);
        byte[] both = ByteBuffer.allocate(batch.sizeInBytes() + marker.sizeInBytes())
                .put(batch.buffer())
                .put(marker.buffer())
                .array();

        assertThat(output(Command.millrace("dump", Files.write(directory.resolve("copy.log"), both), "--records")))
                .contains("sequence 0, in a transaction", "abort marker at", "offset 1, from offset 0")
                .contains("producer 7 epoch 1 decision 3", "1 record in 2 batches");
    }

    @Test
    void damageIsFoundAndLeftAsItIs(@TempDir Path directory) throws IOException {
        byte[] segment = Files.readAllBytes(partition.resolve("00000000000000000000.log"));
        segment[segment.length - 1] ^= 1;
        Path copy = Files.write(directory.resolve("copy.log"), segment);

        CommandResult result = Command.millrace("dump", copy).run();

        assertThat(error(1, result)).contains("found 1 problem");
        assertThat(result.stdout()).contains("PROBLEM in copy.log", "checksum");
        assertThat(copy).hasBinaryContent(segment);
    }

    @Test
    void aWholeVolumeNamesItsClusterAndTopics() {
        assertThat(output(Command.millrace("dump", server.dataDirectory(), "--records")))
                .contains(admin.describeCluster().getClusterId(), "partition 0 of dumped", "offsets 0 to 1, 2 records")
                .contains("\tb\th=1\t\\u001b\n");
    }
}
