package io.millrace.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.millrace.api.MillraceException;
import io.millrace.v1.Acks;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
    @ParameterizedTest
    @ValueSource(strings = {"localhost:7070", "127.0.0.1:1", "[::1]:65535", "broker-0.local.:7070"})
    void anAddressIsAcceptedWithoutConnecting(String address) {
        MillraceClient.connect(address).close();

        assertThat(ServerAddress.parse(address)).hasToString(address);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "localhost",
                ":7070",
                "localhost:",
                "localhost:0",
                "localhost:65536",
                "::1:7070",
                "[zz]:7070",
                "broker_0:7070",
                "a..b:7070",
                "http://localhost:7070",
                "localhost:1,localhost:2",
                "local host:7070"
            })
    void aMalformedAddressIsQuoted(String address) {
        assertThatThrownBy(() -> MillraceClient.connect(address))
                .isInstanceOf(MillraceException.class)
                .hasMessageStartingWith("server address \"" + address + "\" ");
    }

    @Test
    void aBadSettingIsNamed() {
        assertNames("batchBytes", () -> ProducerOptions.builder().batchBytes(0));
        assertNames("bufferBytes", () -> ProducerOptions.builder().bufferBytes(1_023));
        assertNames("deliveryTimeout", () -> ProducerOptions.builder().deliveryTimeout(Duration.ofDays(1)));
        assertNames("maxBlock", () -> ProducerOptions.builder().maxBlock(Duration.ofMillis(-1)));
        assertNames("linger", ProducerOptions.builder().linger(Duration.ofMinutes(2))::build);
        assertNames(
                "stopOnFailure", ProducerOptions.builder().stopOnFailure(true).acks(Acks.ACKS_NONE)::build);
        assertNames("partitions", () -> ReaderOptions.builder().partitions(-1));
        assertNames("timestamp", () -> ProducerRecord.of("t", null, null).withTimestamp(-1));
        assertNames("offset", () -> StartPosition.offset(-1));
    }

    private static void assertNames(String field, Executable action) {
        assertThat(assertThrows(MillraceException.class, action).metadata()).containsEntry("field", field);
    }
}
