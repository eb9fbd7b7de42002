package io.millrace.broker.sim;

import java.util.Optional;

/** Keeps one name's teller running, as an orchestrator would, and does to it what orchestrators and machines do. */
final class TellerPod implements Client {
    private final SimulatedCluster cluster;
    private final World world;
    private final Bank bank;
    private final String name;
    private Teller teller;
    private int lives;
    private boolean calm;

    TellerPod(SimulatedCluster cluster, Bank bank, String name) {
        this.cluster = cluster;
        this.bank = bank;
        this.name = name;
        world = cluster.world;
    }

    @Override
    public void act() {
        if (teller == null || teller.isDead()) {
            replace();
            return;
        }
        teller.work();
        Teller victim = teller;
        switch (calm ? -1 : world.random.nextInt(30)) {
            case 0 -> world.after(world.delay(60), victim::die);
            case 1 -> world.after(world.delay(60), () -> victim.freeze(world.spread(100, 25_000)));
            case 2 ->
                world.after(world.delay(60), () -> {
                    long forMs = world.spread(100, 25_000);
                    victim.freeze(forMs);
                    world.after(forMs + 5_000, victim::die);
                    if (victim == teller) {
                        replace();
                    }
                });
            default -> {}
        }
    }

    @Override
    public Optional<String> unfinished() {
        calm = true;
        act();
        return bank.unfinished().map(what -> what + "; the last problem of " + name + ": " + teller.lastProblem);
    }

    private void replace() {
        teller = new Teller(cluster, bank, name, name + "." + lives++, () -> calm);
    }
}
