package io.millrace.broker.kafka.group;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConsumerBytesTest {
    @ParameterizedTest
    @CsvSource({
        "0003 00000002 000161 00026263 ffffffff, a bc",
        "0000 7fffffff 000161, ''",
        "0000 00000001 7fff61, ''",
        "0000 00000001 ffff, ''",
        "ffff 00000001 000161, ''",
        "00, ''"
    })
    void aSubscriptionGivesItsTopicsAndOtherBytesNone(String hex, String topics) {
        byte[] bytes = HexFormat.of().parseHex(hex.replace(" ", ""));

        assertThat(String.join(" ", new ConsumerBytes().topicsIn(bytes))).isEqualTo(topics);
    }

    @Test
    void oneRequestMakesOnlySoManyObjects() {
        int count = 200_000;
        ByteBuffer bytes =
                ByteBuffer.allocate(6 + 3 * count).putShort((short) 0).putInt(count);
        while (bytes.hasRemaining()) {
            bytes.putShort((short) 1).put((byte) 'a');
        }
        ConsumerBytes request = new ConsumerBytes();

        assertThat(request.topicsIn(bytes.array())).hasSize(count);
        assertThat(request.topicsIn(bytes.array())).isEmpty();
    }
}
