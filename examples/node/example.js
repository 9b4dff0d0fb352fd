// Solves a game and drives a learner, from the .proto files alone.
// Usage: HANNAN_TOKEN=… node example.js [HOST:PORT]
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import loader from "@grpc/proto-loader";

const definition = loader.loadSync(["hannan/v1/solver_service.proto", "hannan/v1/learner_service.proto"], {
  includeDirs: [fileURLToPath(new URL("../../proto", import.meta.url))],
  enums: String,
  longs: String, // 64-bit ids don't all fit a JavaScript number
  defaults: true,
});
const { v1 } = grpc.loadPackageDefinition(definition).hannan;
const address = process.argv[2] ?? "127.0.0.1:50051";
const solver = new v1.SolverService(address, grpc.credentials.createInsecure());
const learners = new v1.LearnerService(address, grpc.credentials.createInsecure());
const headers = new grpc.Metadata();
headers.set("authorization", `Bearer ${process.env.HANNAN_TOKEN}`);
const call = (client, method, request) => promisify(client[method]).call(client, request, headers);

// Two drivers at a crossing each stop or go. Costs are indexed [player][north's action][east's action].
const result = await call(solver, "solveGame", {
  game: { costs: { shape: [2, 2, 2], values: [1, 1, 0, 5, 1, 0, 1, 5] } },
  select: "SELECT_BEST",
});
const [north, east] = result.certificate.values;
console.log(`The best equilibrium costs the drivers ${north} and ${east}.`);
assert.equal(result.status, "STATUS_CONVERGED");
assert.ok(Math.abs(north + east - 1) < 1e-6);

// Sell 30 items to 200 customers at one of three prices, with no knowledge of what they will pay.
const prices = [10, 20, 30];
const name = `example-${randomUUID()}`;
await call(learners, "createLearner", {
  name,
  bwk: { arms: 3, budgets: [30], horizon: 200, maxReward: prices, maxConsumption: { values: [1] } },
});
let revenue = 0;
for (let customer = 0; customer < 200; customer++) {
  // With a request id, a call is safe to send again.
  const decision = await call(learners, "decide", { name, requestId: randomUUID() });
  if (decision.arm === undefined) continue; // no offer, and so nothing to observe
  const price = prices[Number(decision.arm)];
  const sold = Math.random() * 40 > price ? 1 : 0;
  const outcome = { decision: decision.id, reward: price * sold, consumption: [sold] };
  await call(learners, "observe", { name, requestId: randomUUID(), outcome });
  revenue += price * sold;
}
const { bwk: state } = await call(learners, "getLearner", { name });
console.log(`The learner sold ${state.spent[0]} of 30 items, for ${state.reward}.`);
assert.equal(state.reward, revenue);
assert.ok(state.spent[0] > 0 && state.spent[0] <= 30);
await call(learners, "deleteLearner", { name });
