package io.millrace.cli.transaction;

import io.millrace.v1.TransactionDescription;
import picocli.CommandLine.Command;

@Command(
        name = "describe",
        description = "Show a name's latest transaction, with its partitions and groups.",
        footer = "  millrace transaction describe billing-1")
final class TransactionDescribe extends NamedTransactionCommand {
    @Override
    public void run() {
        server().use(client -> print(client.admin().transactions().describe(name)));
    }

    private void print(TransactionDescription description) {
        console()
                .print(
                        wantsJson()
                                ? TransactionReport.json(description).render()
                                : TransactionReport.text(description));
    }
}
