// Writes two records with generated stubs, and reads them back.
import { promisify } from "node:util";
import { connect } from "./stubs.js";

const admin = connect("AdminService");
const broker = connect("BrokerService");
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
