import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { topicPath } from "../../sandbox/emulators/emulated-topics.ts";
import { FunctionProcess } from "../../sandbox/emulators/function-process.ts";
import { jsonMessage } from "../../sandbox/memory/topics.ts";
import { startSandbox } from "../../sandbox/server/start.ts";
import { groupKey } from "../../shared/manifest/group-id.ts";
import { TOPICS } from "../../shared/model/commands.ts";
import { missingEmulators } from "../support/emulators.ts";
import { group } from "../support/manifests.ts";
import { inProject } from "./programs.ts";
import { alone, median, versus } from "./report.ts";

const ROUNDS = 5;
const SOURCES = {
  // A copy outside dist/ gets the whole framework, as a deployment and the plain function do, and not the bundled one.
  drover: inProject("node_modules/.cache/cold-start"),
  plain: fileURLToPath(new URL("plain-function", import.meta.url)),
};

/** From starting the process to its answer to a first `group.apply`, which creates the group. */
async function startOnce({ emulators, world }, source, name) {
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
async function measure() {
  cpSync(inProject("dist/functions"), SOURCES.drover, { recursive: true });
  const sandbox = await startSandbox({ speed: 0, emulators: true });
  const runs = { drover: [], plain: [] };
  try {
    for (let round = 0; round <= ROUNDS; round++) {
      for (const [side, source] of Object.entries(SOURCES)) {
        const run = await startOnce(sandbox, source, `${side}-${round}`);
        if (round > 0) runs[side].push(run);
      }
    }
  } finally {
    await sandbox.close();
    rmSync(SOURCES.drover, { recursive: true });
  }
  const [drover, plain] = Object.values(runs).map((side) => ({
    ms: Math.round(median(side.map(({ ms }) => ms))),
    megabytes: Math.round(median(side.map(({ megabytes }) => megabytes))),
  }));
  return {
    rows: [
      versus("Time", { value: drover.ms, other: plain.ms, of: "plain function", unit: "ms", atMost: 0.4 }),
      alone("Peak memory", { value: drover.megabytes, unit: "MB", below: 160 }),
      versus("Peak memory", { value: drover.megabytes, other: plain.megabytes, of: "plain function", unit: "MB" }),
    ],
  };
}

export const coldStart = {
  title: "Cold start of the bundle, to its first handled command",
  missing: missingEmulators,
  run: measure,
};
