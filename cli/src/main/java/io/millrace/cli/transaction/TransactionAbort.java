package io.millrace.cli.transaction;

import io.millrace.api.Text;
import io.millrace.cli.console.Json;
import io.millrace.v1.ExpireTransactionResponse;
import picocli.CommandLine.Command;

@Command(
        name = "abort",
        description = "Abort a name's open transaction, as its timeout would. One that is decided is never changed.",
        footer = "  millrace transaction abort billing-1")
final class TransactionAbort extends NamedTransactionCommand {
    @Override
    public void run() {
        server().use(client -> print(client.admin().transactions().expire(name)));
    }

    private void print(ExpireTransactionResponse response) {
        if (wantsJson()) {
            Json json = TransactionReport.summaryJson(response.getDescription());
            console().print(json.put("aborted", response.getAborted()).render());
        } else {
            String outcome = response.getAborted()
                    ? "aborted"
                    : "unchanged: it is " + TransactionReport.state(response.getDescription()) + ", not Open";
            console().println("transaction/" + Text.escape(name) + " " + outcome);
        }
    }
}
