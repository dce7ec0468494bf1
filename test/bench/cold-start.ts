// Run after `npm run build`: npx tsx test/bench/cold-start.ts. It needs Google's emulators, and Linux for peak memory.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { topicPath } from "../../sandbox/emulators/emulated-topics.ts";
import { FunctionProcess } from "../../sandbox/emulators/function-process.ts";
import { jsonMessage } from "../../sandbox/memory/topics.ts";
import { startSandbox } from "../../sandbox/server/start.ts";
import { groupKey } from "../../shared/manifest/group-id.ts";
import { TOPICS } from "../../shared/model/commands.ts";
import { group } from "../support/manifests.ts";

const ROUNDS = 5;
const SOURCES = {
  drover: fileURLToPath(new URL("../../dist/functions", import.meta.url)),
  plain: fileURLToPath(new URL("plain-function", import.meta.url)),
};

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** From starting the process to its answer to a first `group.apply`, which creates the group. */
async function coldStart({ emulators, world }, source, name) {
  const folder = mkdtempSync(join(tmpdir(), "drover-"));
  const socketPath = join(folder, "socket");
  const served = new FunctionProcess({
    name: "groups",
    source,
    node: process.execPath,
    socketPath,
    env: emulators.env,
  });
  const manifest = group({ name, template: "v1", size: 1 });
  const message = {
    ...jsonMessage({ type: "group.apply", manifest }),
    messageId: name,
    publishTime: new Date(world.now),
  };
  try {
    const began = performance.now();
    await served.post(`/${topicPath(TOPICS.groups)}`, { message, subscription: "bench" });
    const ms = performance.now() - began;
    const peakKb = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${served.pid}/status`, "utf8"))[1];
    world.simulator.advanceTo(world.now + 5000);
    if (!world.simulator.groups().includes(groupKey(manifest.metadata))) throw new Error(`${source} created no group`);
    return { ms, megabytes: (peakKb * 1024) / 1e6 };
  } finally {
    await served.stop();
    rmSync(folder, { recursive: true });
  }
}

/** Medians of alternating runs, after one round that warms the emulators. */
export async function measureColdStart() {
  const sandbox = await startSandbox({ speed: 0, emulators: true });
  const runs = { drover: [], plain: [] };
  try {
    for (let round = 0; round <= ROUNDS; round++) {
      for (const [side, source] of Object.entries(SOURCES)) {
        const run = await coldStart(sandbox, source, `${side}-${round}`);
        if (round > 0) runs[side].push(run);
      }
    }
  } finally {
    await sandbox.close();
  }
  const [drover, plain] = Object.values(runs).map((side) => ({
    ms: Math.round(median(side.map(({ ms }) => ms))),
    megabytes: Math.round(median(side.map(({ megabytes }) => megabytes))),
  }));
  return { drover, plain, ratio: drover.ms / plain.ms };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(await measureColdStart());
