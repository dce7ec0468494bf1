import { closeSync, openSync, writeSync } from "node:fs";
import { handlersOn } from "../../sandbox/world.ts";
import { computeAdapter } from "../../shared/google/compute/compute.ts";
import { fleetDeliveringTo } from "./fleet.ts";

/**
 * Runs `work` on a fleet and writes a line for each invocation: its message, and every answer that it was given.
 * `replay.ts` can then run the same invocations in a process that holds no simulator and no store.
 */
export async function recordTape(path, work) {
  const file = openSync(path, "w");
  let answers = {};
  const keep = (key, answer) => {
    answers[key] ??= [];
    answers[key].push(JSON.stringify(answer ?? null));
    return answer;
  };
  const fleet = fleetDeliveringTo(async (delivery) => {
    answers = {};
    await handle(delivery);
    writeSync(file, `${JSON.stringify({ now: fleet.now, delivery, answers })}\n`);
  });

  const { ports, apis } = fleet.world;
  const store = Object.entries(ports.store).map(([name, method]) => [
    name,
    async (...args) => keep(name, await method(...args)),
  ]);
  const handle = handlersOn({
    ...ports,
    store: Object.fromEntries(store),
    compute: computeAdapter(async (call) => keep(`${call.method} ${call.path}`, await apis.transport(call))),
    newUuid: () => keep("newUuid", ports.newUuid()),
  });
  try {
    await work(fleet);
  } finally {
    closeSync(file);
  }
}
