package io.millrace.base.sim;

/** The process died in the middle of a disk operation. An Error, so that no handler in the product sees it. */
public final class SimulatedCrash extends Error {
    private static final long serialVersionUID = 1;

    SimulatedCrash() {
        super("simulated crash", null, false, false);
    }
}
