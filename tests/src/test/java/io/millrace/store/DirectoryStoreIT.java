package io.millrace.store;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.base.SystemDisk;
import io.millrace.broker.tiering.DirectoryStore;
import io.millrace.broker.tiering.ObjectStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DirectoryStoreIT extends ObjectStoreContract {
    @TempDir
    Path root;

    @Override
    ObjectStore open() {
        return new DirectoryStore(new SystemDisk(), root, _ -> true);
    }

    @Override
    boolean hasUnfinishedPut() {
        return Files.exists(root.resolve("logs"));
    }

    @Test
    void twoProcessesAgreeOnADirectorysIdAndOnNoOthers() throws IOException {
        String id = identify(root.resolve("shared"));

        assertThat(identify(root.resolve("shared"))).isEqualTo(id).isNotEqualTo(identify(root.resolve("other")));
    }

    private static String identify(Path directory) throws IOException {
        return new DirectoryStore(new SystemDisk(), directory, _ -> true).identify(new Random());
    }
}
