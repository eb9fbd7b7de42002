package io.millrace.faults.run;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class NemesisTest {
    private static final String UNBORN = "Error occurred during initialization of VM\njava.lang.InternalError\n";
    private static final String LOGGED = "2027-01-02T03:04:05.678Z INFO  Broker 0 is ready on 127.0.0.1:7070\n";

    @Test
    void onlyAJvmThatNeverCameToTheServerMayAnswerSigtermWithCodeOne() {
        assertThat(Nemesis.isAnswerToSigterm(143, LOGGED)).isTrue();
        assertThat(Nemesis.isAnswerToSigterm(1, UNBORN)).isTrue();

        assertThat(Nemesis.isAnswerToSigterm(1, "")).isFalse();
        assertThat(Nemesis.isAnswerToSigterm(1, LOGGED + UNBORN)).isFalse();
        assertThat(Nemesis.isAnswerToSigterm(134, UNBORN)).isFalse();
    }
}
