// Writes two records with stubs generated from the .proto files as they load, and reads them back.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

// The .proto files lie in the first place in a checkout, and in the second in the package.
const proto = fileURLToPath(new URL("../../proto", import.meta.url));
const includeDirs = [join(proto, "src/main/proto"), proto];

// Offsets have 64 bits, more than a JavaScript number holds.
const definition = loadSync("millrace/v1/admin.proto", { includeDirs, longs: String, defaults: true });
const { AdminService, BrokerService } = grpc.loadPackageDefinition(definition).millrace.v1;

const server = process.env.MILLRACE_SERVER ?? "127.0.0.1:7070";
const admin = new AdminService(server, grpc.credentials.createInsecure());
const broker = new BrokerService(server, grpc.credentials.createInsecure());
const call = (stub, method, request) => promisify(stub[method]).call(stub, request, { deadline: Date.now() + 30_000 });

const topic = "hello-node";
await call(admin, "ApplyTopic", { name: topic });

const records = ["placed", "paid"].map((value) => ({ key: Buffer.from("order-1"), value: Buffer.from(value) }));
const { positions } = await call(broker, "Produce", { topic, records });

const fetched = await call(broker, "Fetch", { topic, partition: positions[0].partition, offset: positions[0].offset });
for (const record of fetched.records) {
  console.log(`${record.offset} ${record.key} ${record.value}`);
}

admin.close();
broker.close();
