import { join } from "node:path";
import { build } from "esbuild";
import { groupKey } from "../../shared/manifest/group-id.ts";
import { MINUTE } from "../../shared/time/duration.ts";
import { group, REGION } from "../support/manifests.ts";
import { DEPLOYED } from "./deployed.ts";
import { times } from "./fleet.ts";
import { inProject, inScratchFolder, runNode } from "./programs.ts";
import { figure, versus } from "./report.ts";
import { recordTape } from "./tape.ts";

export const MAX_GROWTH = 12;

/** All in one project and region, which is the hardest case for the tick and the scan. */
async function manyGroups(fleet, size) {
  // Nothing is paced until the first tick.
  await fleet.advance(MINUTE);
  await fleet.apply(times(size, (index) => group({ name: `app-${index}`, template: "v1", size: 1 })));
  await fleet.advance(10 * MINUTE);
}

/** A regional group of named VMs is created, has every config changed, and then rolls out a template. */
async function manyVms(fleet, size) {
  function manifest(release, template) {
    const instances = times(size, (index) => [`db-${index}`, { preservedState: { metadata: { release } } }]);
    const policies = { rollout: { steps: [{ canary: "25%" }] }, disruption: { maxUnavailable: size / 4 } };
    return group({ name: "db", location: REGION, template, instances: Object.fromEntries(instances), ...policies });
  }
  for (const next of [manifest("r1", "v1"), manifest("r2", "v1"), manifest("r2", "v2")]) await fleet.apply([next]);
  const vms = fleet.simulator.vmsOf(groupKey(manifest().metadata));
  const finished = vms.filter(({ template, metadata }) => template === "v2" && metadata.release === "r2");
  if (finished.length !== size) throw new Error(`Only ${finished.length} of ${size} VMs were changed`);
}

/** What Drover's own code takes for the workload. */
export function measure(workload, size, settings = {}) {
  return inScratchFolder(async (folder) => {
    const [tape, replay] = [join(folder, "tape"), join(folder, "replay.mjs")];
    await recordTape(tape, (fleet) => workload(fleet, size), { settings });
    // Bundled, so that the memory measured holds no TypeScript loader.
    const entryPoints = [inProject("test/bench/replay.ts")];
    await build({ entryPoints, outfile: replay, bundle: true, platform: "node", format: "esm" });
    return JSON.parse(await runNode([replay, tape, JSON.stringify(settings)]));
  });
}

function growth(noun, workload, size) {
  return {
    title: `${figure(size)} ${noun} against ${figure(size / 10)}`,
    async run() {
      const small = await measure(workload, size / 10);
      const large = await measure(workload, size);
      const of = `${figure(size / 10)} ${noun}`;
      const pair = (read) => ({ value: read(large), other: read(small), of, atMost: MAX_GROWTH });
      const deployed = (value, other, unit) => ({ value, other, of: "deployed", unit, below: 1 });
      return {
        rows: [
          versus("Processor time", { ...pair((run) => run.seconds), unit: "s" }),
          versus("Peak memory", { ...pair((run) => run.megabytes), unit: "MB" }),
          versus("Peak memory above idle", { ...pair((run) => run.megabytes - run.idleMegabytes), unit: "MB" }),
          versus("Invocations", { ...pair((run) => run.invocations), atMost: undefined }),
          versus("Longest invocation", deployed(large.longestSeconds, DEPLOYED.timeoutSeconds, "s")),
          versus(
            "Largest invocation",
            deployed(large.megabytes, Math.round((DEPLOYED.gibibytes * 2 ** 30) / 1e6), "MB"),
          ),
          versus("Most calls in one invocation", { ...pair((run) => run.mostCalls), atMost: undefined }),
        ],
      };
    },
  };
}

export const groups = growth("groups", manyGroups, 10_000);
export const vms = growth("VMs", manyVms, 4000);
