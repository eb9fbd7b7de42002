package io.millrace.broker.kafka;

import io.millrace.broker.kafka.admin.AdminApis;
import io.millrace.broker.kafka.protocol.Apis;
import io.millrace.broker.kafka.protocol.Backing;

/** Lists the families of calls that the door serves. */
final class ServedApis {
    private ServedApis() {}

    static Apis of(Backing backing) {
        Apis apis = new Apis();
        // Records.

        // Groups and transactions.

        // Administration.
        AdminApis.register(apis, backing);

        return apis;
    }
}
