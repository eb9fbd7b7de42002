package io.millrace.cli.console;

/** Gives the same answers for all three streams. */
public record FakeDescriptors(boolean terminal, boolean hungUp) implements Descriptors {
    @Override
    public boolean isTerminal(int descriptor) {
        return terminal;
    }

    @Override
    public boolean isFile(int descriptor) {
        return false;
    }

    @Override
    public boolean isHungUp(int descriptor) {
        return hungUp;
    }

    @Override
    public int unreadOutputBytes() {
        return 0;
    }
}
