// Generates stubs from the .proto files as they load.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

// The .proto files lie in the first place in a checkout, and in the second in the package.
const proto = fileURLToPath(new URL("../../proto", import.meta.url));
const includeDirs = [join(proto, "src/main/proto"), proto];

// Offsets have 64 bits, more than a JavaScript number holds.
const definition = loadSync("millrace/v1/group.proto", { includeDirs, longs: String, defaults: true });
const services = grpc.loadPackageDefinition(definition).millrace.v1;

export const connect = (service) =>
  new services[service](process.env.MILLRACE_SERVER ?? "127.0.0.1:7070", grpc.credentials.createInsecure());
