package io.millrace.cli.produce;

import io.millrace.cli.console.CommandFailure;
import io.millrace.cli.console.Console;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The file or stdin that is being read, and how much of it has been. */
final class Input extends FilterInputStream {
    private final boolean isStdin;
    /** Zero if it is not known. */
    private final long size;

    private final AtomicLong position = new AtomicLong();

    private Input(InputStream in, boolean isStdin, long size) {
        super(in);
        this.isStdin = isStdin;
        this.size = size;
    }

    static Input open(@Nullable Path file, Console console) {
        if (file == null || file.toString().equals("-")) {
            return new Input(console.in(), true, 0);
        }
        if (Files.isDirectory(file)) {
            throw CommandFailure.invalid("--file needs a file, and \"" + file + "\" is a directory");
        }
        try {
            long size = Files.size(file);
            return new Input(Files.newInputStream(file), false, size);
        } catch (IOException e) {
            throw CommandFailure.unreadable(file.toString(), e);
        }
    }

    boolean isStdin() {
        return isStdin;
    }

    /** Returns the share that has been read, or NaN if the size is not known. */
    double share() {
        return size == 0 ? Double.NaN : (double) position.get() / size;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
        int count = in.read(target, offset, length);
        position.addAndGet(Math.max(0, count));
        return count;
    }
}
