import { pace } from "../../sandbox/server/pace.ts";
import { startSandbox } from "../../sandbox/server/start.ts";

/** Runs `work` with a sandbox on loopback whose operations take a second, and whose clock moves only in `atSpeed`. */
export async function withSandbox(work) {
  const { endpoint, world, close } = await startSandbox({ speed: 0, operationSeconds: 1 });

  async function atSpeed(speed, task) {
    const stopping = new AbortController();
    const errors = [];
    const pacing = pace(world, speed, stopping.signal, (error) => errors.push(error));
    const result = await task().finally(() => stopping.abort());
    await pacing;
    if (errors.length > 0) throw errors[0];
    return result;
  }

  try {
    return await work({ endpoint, world, atSpeed });
  } finally {
    await close();
  }
}
