package io.millrace.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.client.dsl.Resource;
import io.millrace.base.DamagedFileException;
import io.millrace.base.Envelope;
import io.millrace.base.NewerFormatException;
import io.millrace.compatibility.KubernetesSample;
import io.millrace.compatibility.Release;
import io.millrace.controller.store.MetadataStore;
import io.millrace.internal.v1.Commit;
import io.millrace.kubernetes.ControlPlane;
import io.millrace.operator.OperatorSettings;
import io.millrace.operator.store.KubernetesMetadataStore;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The contract on the real API server, and what only this store can suffer. */
class KubernetesStoreIT extends MetadataStoreContract {
    private static final String NAMESPACE = "default";
    private static final AtomicInteger INSTALLATIONS = new AtomicInteger();
    private static ControlPlane plane;
    private static ApiProxy proxy;

    private final OperatorSettings settings = OperatorSettings.from(Map.of(
            "MILLRACE_NAME",
            "store" + INSTALLATIONS.incrementAndGet(),
            "MILLRACE_NAMESPACE",
            NAMESPACE,
            "MILLRACE_POD_NAME",
            "operator"));
    private AtomicBoolean newestIsActive;
    private Executor cleaner = Runnable::run;

    @BeforeAll
    static void start() throws IOException {
        plane = ControlPlane.startApiServerOnly();
        proxy = new ApiProxy(plane.client());
    }

    @AfterAll
    static void stop() {
        proxy.close();
        plane.close();
    }

    @AfterEach
    void everyFaultHappened() {
        assertThat(proxy.isWaitingToIntercept()).isFalse();
    }

    @Override
    MetadataStore open() {
        newestIsActive = new AtomicBoolean(true);
        return new KubernetesMetadataStore(proxy.client(), settings, newestIsActive::get, cleaner);
    }

    /** The store would repeat the write for ever, so its operator also loses the Lease. */
    @Override
    Runnable delayNextHeadWrite() {
        CompletableFuture<ApiProxy.Request> held = new CompletableFuture<>();
        AtomicBoolean active = newestIsActive;
        onHeadWrite(request -> {
            active.set(false);
            held.complete(request);
        });
        return () -> held.resultNow().deliver();
    }

    @Override
    byte[] copyHead() {
        return Base64.getDecoder().decode(head().get().getBinaryData().get("data"));
    }

    @Override
    void restoreHead(byte[] copy) {
        ConfigMap head = head().get();
        head.setBinaryData(Map.of("data", Base64.getEncoder().encodeToString(copy)));
        plane.client().resource(head).update();
    }

    @Override
    void deleteHead() {
        head().delete();
    }

    @ParameterizedTest
    @MethodSource("io.millrace.compatibility.Release#all")
    void whatAnyReleaseHasStoredOpens(Release release) throws IOException {
        new KubernetesSample(release).assertOpens(plane.client());
    }

    @Test
    void aWriteWhoseAnswerIsLostCountsOnce() throws IOException {
        proxy.intercept(request -> request.method.equals("POST"), ApiProxy.Request::deliver);
        Writer writer = new Writer();
        assertThat(writer.epoch).isEqualTo(1);
        onHeadWrite(ApiProxy.Request::deliver);
        writer.commit(SMALL);
        proxy.intercept(request -> request.method.equals("POST"), ApiProxy.Request::deliver);
        writer.commit(LARGE);
        assertThat(new Writer().state()).hasSize(2).isEqualTo(writer.state());
    }

    @Test
    void aWriteThatArrivesAfterItsOwnRepeatChangesNothing() throws IOException {
        Writer writer = new Writer();
        CompletableFuture<ApiProxy.Request> held = new CompletableFuture<>();
        onHeadWrite(held::complete);
        writer.commit(SMALL);
        writer.commit(SMALL);
        assertThat(held.resultNow().deliver().code()).isEqualTo(409);
        assertThat(new Writer().state()).hasSize(2).isEqualTo(writer.state());
    }

    @Test
    void aTakeOverThatALateWriteOvertakesReadsAgain() throws IOException {
        Writer writer = new Writer();
        Runnable late = delayNextHeadWrite();
        assertThatThrownBy(() -> writer.commit(SMALL)).hasMessageContaining("no longer the active one");
        onHeadWrite(takeOver -> {
            late.run();
            takeOver.passOn();
        });
        assertThat(new Writer().state()).hasSize(1).isEqualTo(writer.state());
    }

    @Test
    void ofTwoThatTakeOverAtOnceEachGetsItsOwnEpoch() throws IOException {
        new Writer().commit(SMALL);
        CompletableFuture<Writer> rival = new CompletableFuture<>();
        onHeadWrite(takeOver -> {
            rival.complete(unchecked(Writer::new));
            takeOver.passOn();
        });
        Writer writer = new Writer();
        assertThat(List.of(rival.join().epoch, writer.epoch)).containsExactlyInAnyOrder(2L, 3L);
    }

    @Test
    void aTakeOverFollowsASnapshotThatIsReplacedWhileItReads() throws IOException {
        Writer writer = new Writer();
        snapshot(writer);
        proxy.intercept(request -> request.path.contains(settings.headName() + "-"), read -> {
            unchecked(() -> snapshot(writer));
            read.passOn();
        });
        assertThat(new Writer().state()).hasSize(2).isEqualTo(writer.state());
    }

    @Test
    void aLabelOnTheHeadDeposesNobodyAndStays() throws IOException {
        Writer writer = new Writer();
        head().edit(head -> new ConfigMapBuilder(head)
                .editMetadata()
                .addToLabels("backup", "nightly")
                .endMetadata()
                .build());
        writer.commit(SMALL);
        assertThat(new Writer().state()).hasSize(1);
        assertThat(head().get().getMetadata().getLabels()).containsEntry("backup", "nightly");
    }

    @Test
    void theHeadStaysSmallAndOldChunksGo() throws IOException {
        Writer writer = new Writer();
        for (int i = 0; i < 40; i++) {
            writer.commit(i < 25 ? 4_000 : 20_000);
            assertThat(plane.client().getKubernetesSerialization().asJson(head().get()))
                    .hasSizeLessThan(64 << 10);
        }
        assertThat(chunks()).hasSizeBetween(2, 9).allMatch(ConfigMap::getImmutable);
        snapshot(writer);
        assertThat(chunks())
                .singleElement()
                .matches(chunk ->
                        chunk.getMetadata().getName().startsWith(settings.headName() + "-1-" + writer.version + "-"));
    }

    @Test
    void aLargeSnapshotIsNotWrittenAgainForAFewCommits() throws IOException {
        Writer writer = new Writer();
        writer.commit(Commit.newBuilder().setVersion(100), 500_000);
        ConfigMap snapshot = chunks().getFirst();

        for (int i = 0; i < 12; i++) {
            writer.commit(35_000);
        }
        assertThat(chunks()).contains(snapshot);
        assertThat(new Writer().state()).hasSize(13).isEqualTo(writer.state());

        writer = new Writer();
        writer.commit(LARGE);
        writer.commit(LARGE);
        assertThat(chunks()).doesNotContain(snapshot);
    }

    @Test
    void noCommitWaitsForOldChunksToGo() throws IOException {
        List<Runnable> cleanUps = new ArrayList<>();
        cleaner = cleanUps::add;
        Writer writer = snapshot(snapshot(snapshot(new Writer())));
        writer.commit(SMALL);
        assertThat(chunks()).hasSize(3);

        cleanUps.forEach(Runnable::run);

        assertThat(chunks()).hasSize(1);
        assertThat(new Writer().state()).hasSize(4).isEqualTo(writer.state());
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aLateCleanUpSparesWhatARestoredHeadNames(boolean isTakenOver) throws IOException {
        List<Runnable> cleanUps = new ArrayList<>();
        cleaner = cleanUps::add;
        Writer old = snapshot(new Writer());
        List<String> expected = old.state();
        byte[] backup = copyHead();
        snapshot(old);
        restoreHead(backup);
        if (isTakenOver) {
            assertThat(new Writer().state()).isEqualTo(expected);
        }

        cleanUps.forEach(Runnable::run);

        assertThat(new Writer().state()).hasSize(1).isEqualTo(expected);
    }

    @Test
    void aSuccessorRemovesWhatADeposedControllerHasLeft() throws IOException {
        List<Runnable> cleanUps = new ArrayList<>();
        cleaner = cleanUps::add;
        snapshot(snapshot(new Writer()));
        cleaner = Runnable::run;
        Writer successor = new Writer();

        cleanUps.forEach(Runnable::run);
        assertThat(chunks()).hasSize(2);
        snapshot(successor);

        assertThat(chunks()).hasSize(1);
    }

    @Test
    void aSlowCleanUpSparesTheChunksOfANewHistory() throws IOException {
        Writer old = new Writer();
        CompletableFuture<Writer> fresh = new CompletableFuture<>();
        proxy.intercept(request -> request.path.contains("labelSelector"), list -> {
            deleteHead();
            fresh.complete(unchecked(() -> {
                Writer writer = new Writer();
                writer.commit(LARGE);
                return writer;
            }));
            list.passOn();
        });
        snapshot(old);
        List<String> expected = fresh.join().state();
        assertThat(new Writer().state()).hasSize(1).isEqualTo(expected);
    }

    @Test
    void whatCannotBeReadIsNeverTakenForEmptyOrWrittenOver() throws IOException {
        snapshot(new Writer());
        byte[] sound = copyHead();
        byte[] flipped = sound.clone();
        flipped[10] ^= 1;
        restoreHead(flipped);
        assertThatThrownBy(Writer::new).isInstanceOf(DamagedFileException.class);

        restoreHead(new Envelope("MKHD", 2).wrap(new byte[0]).array());
        assertThatThrownBy(Writer::new).isInstanceOf(NewerFormatException.class);

        restoreHead(sound);
        ConfigMap chunk = chunks().getFirst();
        plane.client().resource(chunk).delete();
        assertThatThrownBy(Writer::new)
                .isInstanceOf(DamagedFileException.class)
                .hasMessageContaining(chunk.getMetadata().getName());
        assertThat(copyHead()).isEqualTo(sound);
    }

    private interface Work<T> {
        T run() throws IOException;
    }

    private static <T> T unchecked(Work<T> work) {
        try {
            return work.run();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Writer snapshot(Writer writer) throws IOException {
        writer.commit(Commit.newBuilder().setVersion(writer.version + 100), SMALL);
        return writer;
    }

    private void onHeadWrite(Consumer<ApiProxy.Request> handler) {
        proxy.intercept(request -> request.method.equals("PUT"), handler);
    }

    private Resource<ConfigMap> head() {
        return plane.client().configMaps().inNamespace(NAMESPACE).withName(settings.headName());
    }

    private List<ConfigMap> chunks() {
        return plane.client().configMaps().inNamespace(NAMESPACE).list().getItems().stream()
                .filter(object -> object.getMetadata().getName().startsWith(settings.headName() + "-"))
                .toList();
    }
}
