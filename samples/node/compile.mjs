// Compiles a request in protobuf JSON and prints the context and its fingerprint.
//
//   npm ci && node compile.mjs 127.0.0.1:50051 ../compile-request.json
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const PROTO = fileURLToPath(new URL("../../protos/trusted_context/v1/compiler.proto", import.meta.url));
const TIMES = new Set(["asOf", "retrievedAt", "validFrom", "validUntil"]);

// proto-loader takes a Timestamp as seconds and nanos, not as protobuf JSON's string.
function withTimestamps(key, value) {
  if (!TIMES.has(key)) return value;
  const milliseconds = Date.parse(value);
  if (Number.isNaN(milliseconds)) throw new Error(`${key} is not a time`);
  const seconds = Math.floor(milliseconds / 1000);
  return { seconds, nanos: (milliseconds - seconds * 1000) * 1e6 };
}

const [address, file] = process.argv.slice(2);
if (!file) {
  console.error("usage: node compile.mjs HOST:PORT REQUEST.json");
  process.exit(2);
}
const request = JSON.parse(readFileSync(file, "utf8"), withTimestamps);

const contract = grpc.loadPackageDefinition(protoLoader.loadSync(PROTO, { enums: String, defaults: true }));
const client = new contract.trusted_context.v1.ContextCompilerService(address, grpc.credentials.createInsecure(), {
  // A response can be larger than its request, and gRPC takes only 4 MiB by default.
  "grpc.max_receive_message_length": 64 << 20,
});

client.compile(request, { deadline: Date.now() + 10_000 }, (error, response) => {
  client.close();
  if (error) return fail(error.message);
  const { context, fingerprint } = response;
  if (createHash("sha256").update(context).digest("hex") !== fingerprint) {
    return fail("the fingerprint is not the SHA-256 of the context that arrived");
  }
  console.log(JSON.stringify({ context, fingerprint }, null, 2));
});

function fail(message) {
  console.error(message);
  process.exitCode = 1;
}
