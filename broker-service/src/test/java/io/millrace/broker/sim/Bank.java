package io.millrace.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.millrace.v1.Delivery;
import io.millrace.v1.ProduceRequest;
import io.millrace.v1.Record;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.LongStream;

/**
 * Amounts that move between accounts through topics. A transfer in {@code inbox} must come to exactly one debit and one
 * credit in {@code ledger}, and one record in {@code outbox}, all three from one attempt.
 */
final class Bank {
    static final String INBOX = "inbox";
    static final String LEDGER = "ledger";
    static final String OUTBOX = "outbox";
    static final String GROUP = "tellers";
    private static final int ACCOUNTS = 5;

    private final World world;
    private final Map<String, Transfer> transfers = new LinkedHashMap<>();
    private final Map<String, Verdict> verdicts = new HashMap<>();
    private final Map<String, List<String>> inputsByAttempt = new HashMap<>();
    private final Map<String, String> attemptByInput = new HashMap<>();
    private final Map<String, Set<String>> partsByInput = new HashMap<>();
    private final Set<String> read = new HashSet<>();
    private final long[] balances = new long[ACCOUNTS];

    record Transfer(String id, int from, int to, int amount) {}

    /** What an attempt's worker has done or been told. */
    enum Verdict {
        OPEN,
        COMMIT_SENT,
        COMMITTED,
        ABORTED
    }

    Bank(World world) {
        this.world = world;
    }

    Record newTransfer() {
        Transfer transfer = new Transfer(
                "i" + transfers.size(),
                world.random.nextInt(ACCOUNTS),
                world.random.nextInt(ACCOUNTS),
                world.random.nextInt(1, 100));
        transfers.put(transfer.id(), transfer);
        Record.Builder record = Record.newBuilder().setValue(ByteString.copyFromUtf8(transfer.id()));
        return (world.oneIn(2) ? record : record.setKey(ByteString.copyFromUtf8(transfer.id()))).build();
    }

    /** Returns what a worker writes for some transfers. */
    List<ProduceRequest.Builder> begin(String attempt, List<String> inputs) {
        verdicts.put(attempt, Verdict.OPEN);
        inputsByAttempt.put(attempt, inputs);
        ProduceRequest.Builder ledger = ProduceRequest.newBuilder().setTopic(LEDGER);
        ProduceRequest.Builder credits = world.oneIn(2) ? ledger : ledger.clone();
        ProduceRequest.Builder outbox = ProduceRequest.newBuilder().setTopic(OUTBOX);
        for (String input : inputs) {
            Transfer transfer = transfers.get(input);
            ledger.addRecords(record("a" + transfer.from(), input + " " + attempt + " debit"));
            credits.addRecords(record("a" + transfer.to(), input + " " + attempt + " credit"));
            outbox.addRecords(record(input, input + "= " + attempt + " output"));
        }
        return credits == ledger ? List.of(ledger, outbox) : List.of(ledger, credits, outbox);
    }

    void told(String attempt, Verdict verdict) {
        world.trace.event(world.nowMs(), () -> attempt + " " + inputsByAttempt.get(attempt) + " is " + verdict);
        verdicts.put(attempt, verdict);
        if (verdict == Verdict.ABORTED && attemptByInput.containsValue(attempt)) {
            throw world.violation("attempt " + attempt + " was read as committed, and reported as aborted");
        }
    }

    /** Takes a record that a read-committed reader was given, perhaps not for the first time. */
    void read(Delivery delivery, Record record) {
        if (!read.add(delivery.getTopic() + "/" + delivery.getPartition() + "@" + record.getOffset())) {
            return;
        }
        List<String> words =
                List.of(record.getValue().toStringUtf8().replace("=", "").split(" ", -1));
        String input = words.get(0);
        String attempt = words.get(1);
        String part = words.get(2);
        Verdict verdict = verdicts.get(attempt);
        if (verdict == Verdict.OPEN || verdict == Verdict.ABORTED) {
            throw world.violation("aborted read: " + words + " is " + verdict);
        }
        String earlier = attemptByInput.putIfAbsent(input, attempt);
        if ((earlier != null && !earlier.equals(attempt))
                || !partsByInput.computeIfAbsent(input, _ -> new TreeSet<>()).add(part)) {
            throw world.violation("duplicate: " + words + " after attempt " + earlier);
        }
        Transfer transfer = transfers.get(input);
        balances[transfer.from()] -= part.equals("debit") ? transfer.amount() : 0;
        balances[transfer.to()] += part.equals("credit") ? transfer.amount() : 0;
    }

    int recordsRead() {
        return read.size();
    }

    /** Describes a transfer that has not been read in full. */
    Optional<String> unfinished() {
        for (String input : transfers.keySet()) {
            Set<String> parts = partsByInput.getOrDefault(input, Set.of());
            if (parts.size() < 3) {
                return Optional.of((parts.isEmpty() ? "lost write: " : "torn transaction: ") + input + " has " + parts
                        + " of attempt " + attemptByInput.get(input));
            }
        }
        return Optional.empty();
    }

    /** Call it when nothing is unfinished. */
    void checkBooks() {
        assertThat(transfers).isNotEmpty();
        assertThat(LongStream.of(balances).sum()).as("the total").isZero();
        verdicts.forEach((attempt, verdict) -> {
            if (verdict == Verdict.COMMITTED) {
                assertThat(inputsByAttempt.get(attempt))
                        .as("the inputs of %s, which was reported as committed", attempt)
                        .allMatch(input -> attempt.equals(attemptByInput.get(input)));
            }
        });
    }

    private static Record.Builder record(String key, String value) {
        return Record.newBuilder().setKey(ByteString.copyFromUtf8(key)).setValue(ByteString.copyFromUtf8(value));
    }
}
