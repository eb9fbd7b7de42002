package io.millrace.cli.console;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Asks the C library. {@code System.console()} will not do: it cannot tell the three streams apart. Each function
 * has a holder class, so that only the commands that ask pay for linking it.
 */
final class PosixDescriptors implements Descriptors {
    // struct pollfd { int fd; short events; short revents; } and its flags are the same on Linux and macOS.
    private static final int POLLFD_BYTES = 8;
    private static final int EVENTS_AT = 4;
    private static final int REVENTS_AT = 6;
    private static final short POLLOUT = 0x4;
    private static final short POLLERR = 0x8;
    private static final short POLLHUP = 0x10;
    private static final int S_IFMT = 0xF000;
    private static final int S_IFIFO = 0x1000;

    private static final class IsATty {
        static final @Nullable MethodHandle CALL = link("isatty", FunctionDescriptor.of(JAVA_INT, JAVA_INT));
    }

    private static final class Poll {
        static final @Nullable MethodHandle CALL =
                link("poll", FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, JAVA_INT));
    }

    /** Only Linux is known to tell the writing end of a pipe what it holds. */
    private static final class PipeContent {
        static final long FIONREAD = 0x541B;
        static final @Nullable MethodHandle CALL = "Linux".equals(System.getProperty("os.name")) && isPipe(STDOUT)
                ? link(
                        "ioctl",
                        FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_LONG, ADDRESS),
                        Linker.Option.firstVariadicArg(2))
                : null;
    }

    @Override
    public boolean isTerminal(int descriptor) {
        if (IsATty.CALL == null) {
            return false;
        }
        try {
            return (int) IsATty.CALL.invokeExact(descriptor) == 1;
        } catch (Throwable e) {
            throw new IllegalStateException("isatty failed", e);
        }
    }

    @Override
    public boolean isFile(int descriptor) {
        return Files.isRegularFile(Path.of("/dev/fd/" + descriptor));
    }

    @Override
    public boolean isHungUp(int descriptor) {
        if (Poll.CALL == null) {
            return false;
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment request = arena.allocate(POLLFD_BYTES, Integer.BYTES);
            request.set(JAVA_INT, 0, descriptor);
            request.set(JAVA_SHORT, EVENTS_AT, POLLOUT);
            int ready = (int) Poll.CALL.invokeExact(request, 1L, 0);
            return ready == 1 && (request.get(JAVA_SHORT, REVENTS_AT) & (POLLERR | POLLHUP)) != 0;
        } catch (Throwable e) {
            throw new IllegalStateException("poll failed", e);
        }
    }

    @Override
    public int unreadOutputBytes() {
        if (PipeContent.CALL == null) {
            return 0;
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment count = arena.allocate(JAVA_INT);
            int result = (int) PipeContent.CALL.invokeExact(STDOUT, PipeContent.FIONREAD, count);
            return result == 0 ? count.get(JAVA_INT, 0) : 0;
        } catch (Throwable e) {
            throw new IllegalStateException("ioctl failed", e);
        }
    }

    private static boolean isPipe(int descriptor) {
        try {
            int mode = (Integer) Files.getAttribute(Path.of("/dev/fd/" + descriptor), "unix:mode");
            return (mode & S_IFMT) == S_IFIFO;
        } catch (IOException e) {
            return false;
        }
    }

    private static @Nullable MethodHandle link(String name, FunctionDescriptor signature, Linker.Option... options) {
        Linker linker = Linker.nativeLinker();
        return linker.defaultLookup()
                .find(name)
                .map(address -> linker.downcallHandle(address, signature, options))
                .orElse(null);
    }
}
