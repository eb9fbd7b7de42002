package io.millrace.cli.transaction;

import io.millrace.cli.command.Subcommand;
import io.millrace.cli.console.Json;
import io.millrace.client.TransactionAdmin;
import io.millrace.v1.TransactionDescription;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "list",
        description = "List the names that write transactions, each with its latest.",
        footer = "  millrace transaction list --open")
final class TransactionList extends Subcommand {
    @Option(names = "--open", description = "Only those that are open, committing or aborting, which hold readers up.")
    boolean open;

    @Override
    public void run() {
        server().use(client -> {
            TransactionAdmin admin = client.admin().transactions();
            print(open ? admin.listUnfinished() : admin.list());
        });
    }

    private void print(List<TransactionDescription> transactions) {
        if (wantsJson()) {
            List<Json> all =
                    transactions.stream().map(TransactionReport::summaryJson).toList();
            console().print(new Json().put("transactions", all).render());
        } else if (transactions.isEmpty()) {
            console().note(open ? "No transaction is open." : "No transactions yet.");
        } else {
            console().print(TransactionReport.table(transactions, System.currentTimeMillis()));
        }
    }
}
