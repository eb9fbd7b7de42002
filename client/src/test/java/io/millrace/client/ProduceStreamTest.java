package io.millrace.client;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.v1.PackedBatch;
import io.millrace.v1.ProduceRequest;
import java.util.Collections;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProduceStreamTest {
    @ParameterizedTest(name = "{0} batches")
    @CsvSource({"99, 0", "1000, 500", "100000, 2000"})
    void aBrokerThatForwardsGetsTimeInProportionToTheBatchesThatItHolds(int batches, long patienceMs) {
        try (Relay nowhere = new Relay(0)) {
            nowhere.kill();
            Connection connection = new Connection(
                    new ServerAddress("127.0.0.1", nowhere.port()), new ChannelSecurity(Credentials.NONE));
            try {
                ProduceStream stream = new ProduceStream(1, connection, Nanos.SECOND, () -> {});
                stream.open(0);
                stream.send(
                        ProduceRequest.newBuilder()
                                .addAllBatches(Collections.nCopies(batches, PackedBatch.getDefaultInstance()))
                                .build(),
                        0,
                        results -> {});

                long newsAt = 3 * Nanos.SECOND;
                long until = newsAt + patienceMs * Nanos.MILLISECOND;
                assertThat(stream.isPassingOn(newsAt)).isEqualTo(patienceMs > 0);
                assertThat(stream.isPassingOn(until - 1)).isTrue();
                assertThat(stream.isPassingOn(until)).isFalse();
            } finally {
                connection.close();
            }
        }
    }
}
