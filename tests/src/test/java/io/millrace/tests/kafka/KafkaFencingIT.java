package io.millrace.tests.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.function.BiFunction;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How transactions are cut short, for a client with an epoch for each transaction and for one without. */
class KafkaFencingIT {
    @ParameterizedTest
    @CsvSource({"4.4, 1", "3.9, 0"})
    void aZombieASlowProducerAndAFormerMemberCommitNothing(String client, int epochs) throws Exception {
        ClassLoader usual = Thread.currentThread().getContextClassLoader();
        ClassLoader loader = client.equals("3.9") ? KafkaClientsIT.JAVA_3 : FencingTour.class.getClassLoader();
        String topic = KafkaDoor.topic(1);
        Thread.currentThread().setContextClassLoader(loader);
        try {
            @SuppressWarnings("unchecked") // The class comes from another loader, so only its interface is shared.
            var tour = (BiFunction<String, String, List<String>>) loader.loadClass(FencingTour.class.getName())
                    .getConstructor()
                    .newInstance();

            assertThat(tour.apply(KafkaDoor.bootstrap(), topic))
                    .containsExactly(
                            "Ongoing in 1",
                            "listed 1",
                            "zombie ProducerFencedException",
                            "epochs used " + epochs,
                            "offset [null]",
                            "slow ProducerFencedException",
                            "read [successor]",
                            "offset 1",
                            "former member CommitFailedException",
                            "offset 1");
        } finally {
            Thread.currentThread().setContextClassLoader(usual);
        }
    }
}
