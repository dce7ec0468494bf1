import { closeSync, openSync, writeSync } from "node:fs";
import { handlersOn } from "../../sandbox/world.ts";
import { computeAdapter } from "../../shared/google/compute/compute.ts";
import { fleetDeliveringTo } from "./fleet.ts";

/**
 * Runs `work` on a fleet and writes a line for each invocation: its message, and every answer that it was given.
 * `replay.ts` can then run the same invocations in a process that holds no simulator and no store.
 */
export async function recordTape(path, work, options = {}) {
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
  }, options);

  const { ports, apis } = fleet.world;
  const taped = (methods, prefix = "") =>
    Object.fromEntries(
      Object.entries(methods).map(([name, method]) => [
        name,
        async (...args) => keep(prefix + name, await method(...args)),
      ]),
    );
  const { pipelines, packedBytes, ...store } = ports.store;
  const handle = handlersOn({
    ...ports,
    store: { ...taped(store), pipelines: taped(pipelines, "pipelines."), packedBytes },
    compute: computeAdapter(async (call) => keep(`${call.method} ${call.path}`, await apis.transport(call))),
    newUuid: () => keep("newUuid", ports.newUuid()),
  });
  try {
    await work(fleet);
  } finally {
    closeSync(file);
  }
}
