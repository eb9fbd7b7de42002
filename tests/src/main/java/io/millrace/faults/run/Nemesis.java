package io.millrace.faults.run;

import io.millrace.faults.run.Fault.Link;
import io.millrace.faults.run.Schedule.Step;
import io.millrace.tests.Cluster;
import io.millrace.tests.CommandResult;
import io.millrace.tests.S3Server;
import io.millrace.tests.ServerProcess;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Inflicts faults on a cluster and takes them back. It reports a process that ends by itself, and starts it again. */
final class Nemesis {
    private static final int ENDED_BY_SIGTERM = 143;

    /** A signal in the moment when the JVM sets up its modules ends it with code 1, before any code of ours runs. */
    private static final String JVM_DID_NOT_START = "Error occurred during initialization of VM";

    private static final Pattern LOG_LINE = Pattern.compile("(?m)^\\d{4}-\\d\\d-\\d\\dT");

    private final Cluster cluster;
    private final List<ServerProcess> servers;
    private final S3Server store;
    private final Firewall firewall;
    private final Journal journal;

    /** One for each server and the last for the store, so that the faults of one process take turns. */
    private final List<Lock> turns;

    private int inflicted;

    Nemesis(Cluster cluster, S3Server store, Firewall firewall, Journal journal) {
        this.store = store;
        this.cluster = cluster;
        this.servers = cluster.servers();
        this.firewall = firewall;
        this.journal = journal;
        turns = Stream.<Lock>generate(() -> new ReentrantLock(true))
                .limit(servers.size() + 1)
                .toList();
    }

    int inflicted() {
        return inflicted;
    }

    /** Returns what went wrong, when every fault of the round is over. Processes may still be starting. */
    List<String> run(List<Step> round) throws InterruptedException {
        List<String> problems = new CopyOnWriteArrayList<>();
        try (var threads = Executors.newCachedThreadPool()) {
            List<Future<?>> faults = new ArrayList<>();
            for (Step step : round) {
                Thread.sleep(step.pause());
                String label = "fault " + ++inflicted;
                faults.add(threads.submit(() -> {
                    inflict(label, step, problems);
                    return null;
                }));
            }
            for (Future<?> fault : faults) {
                fault.get();
            }
        } catch (ExecutionException e) {
            throw new IllegalStateException("A fault could not be inflicted or taken back: " + e.getCause(), e);
        }
        return problems;
    }

    /** Starts the servers that have ended by themselves, and names them. No fault may be under way. */
    List<String> reviveAll() {
        return servers.stream().flatMap(server -> revive(server).stream()).toList();
    }

    /** A JVM that could not have started anyway fails again at its next launch, and has then ended by itself. */
    static boolean isAnswerToSigterm(int exitCode, String stderr) {
        return exitCode == ENDED_BY_SIGTERM
                || (exitCode == 1
                        && stderr.contains(JVM_DID_NOT_START)
                        && !LOG_LINE.matcher(stderr).find());
    }

    private void inflict(String label, Step step, List<String> problems) throws InterruptedException {
        List<Integer> victims = victims(step.fault());
        victims.forEach(victim -> turns.get(victim).lock());
        try {
            victims.stream()
                    .filter(victim -> victim < servers.size())
                    .map(servers::get)
                    .forEach(server -> revive(server).ifPresent(problems::add));
            journal.note(label + ": " + describe(step.fault()) + " for "
                    + step.length().toMillis() + " ms");
            Runnable heal = begin(step.fault(), problems);
            Thread.sleep(step.length());
            heal.run();
            journal.note(label + " is over");
        } finally {
            victims.forEach(victim -> turns.get(victim).unlock());
        }
    }

    /** Returns what takes the fault back. */
    private Runnable begin(Fault fault, List<String> problems) {
        return switch (fault) {
            case Fault.Kill(int server) -> {
                servers.get(server).kill();
                yield servers.get(server)::launch;
            }
            case Fault.Terminate(int server) -> {
                CommandResult end = servers.get(server).stop();
                if (!isAnswerToSigterm(end.exitCode(), end.stderr())) {
                    problems.add(name(server) + " answered SIGTERM with exit code " + end.exitCode() + ":\n"
                            + CommandResult.tail(end.stderr()));
                }
                yield servers.get(server)::launch;
            }
            case Fault.Freeze(int server) -> {
                servers.get(server).freeze();
                yield servers.get(server)::thaw;
            }
            case Fault.KillAll() -> {
                cluster.killAll();
                yield cluster::launch;
            }
            case Fault.StoreOutage(boolean kills) -> {
                if (kills) {
                    store.running().close();
                    yield store::launch;
                }
                store.running().signal("STOP");
                yield () -> store.running().signal("CONT");
            }
            case Fault.Cut(List<Link> links) -> {
                List<Firewall.Rule> rules = links.stream()
                        .map(link -> new Firewall.Rule(host(link.from()), host(link.to())))
                        .toList();
                firewall.add(rules);
                yield () -> firewall.remove(rules);
            }
        };
    }

    private List<Integer> victims(Fault fault) {
        return switch (fault) {
            case Fault.Kill(int server) -> List.of(server);
            case Fault.Terminate(int server) -> List.of(server);
            case Fault.Freeze(int server) -> List.of(server);
            case Fault.KillAll _ -> IntStream.range(0, servers.size()).boxed().toList();
            case Fault.StoreOutage _ -> List.of(servers.size());
            case Fault.Cut _ -> List.of();
        };
    }

    private String describe(Fault fault) {
        return switch (fault) {
            case Fault.Kill(int server) -> "kill -9 " + name(server);
            case Fault.Terminate(int server) -> "SIGTERM " + name(server);
            case Fault.Freeze(int server) -> "SIGSTOP " + name(server);
            case Fault.KillAll _ -> "kill -9 every process";
            case Fault.StoreOutage(boolean kills) -> (kills ? "kill -9" : "SIGSTOP") + " the object store";
            case Fault.Cut(List<Link> links) ->
                links.stream()
                        .filter(link -> link.from() < link.to() || !links.contains(link.reversed()))
                        .map(link -> name(link.from())
                                + (links.contains(link.reversed()) ? " <-> " : " -> ")
                                + name(link.to()))
                        .collect(Collectors.joining(", ", "cut ", ""));
        };
    }

    private String name(int server) {
        return server == Fault.CLIENTS ? "clients" : servers.get(server).name();
    }

    private String host(int server) {
        return server == Fault.CLIENTS
                ? Firewall.CLIENT_HOST
                : servers.get(server).host();
    }

    private static Optional<String> revive(ServerProcess server) {
        if (server.isAlive()) {
            return Optional.empty();
        }
        int exitCode = server.stop().exitCode();
        server.restart();
        return Optional.of(server.name() + " ended by itself, with exit code " + exitCode);
    }
}
