import pMap from "p-map";
import { SECOND } from "../../shared/time/duration.ts";
import { etcd } from "../clusters/etcd.ts";
import { patroni } from "../clusters/patroni.ts";
import { runTrial } from "../clusters/trial.ts";
import { CHECK_INTERVAL_MS } from "../support/machines/machine.ts";
import { ZONE } from "../support/manifests.ts";
import { alone } from "./report.ts";

const CLUSTERS = [patroni, etcd];
const AT_ONCE = 4;

/** Google's updater takes one VM at a time only in a zonal group. */
const inOneZone = (manifest) => ({ ...manifest, metadata: { ...manifest.metadata, location: ZONE } });

function leftToUpdater({ spec: { manager, instances }, ...manifest }) {
  const limits = { maxSurge: { fixed: 0 }, maxUnavailable: { fixed: 1 } };
  const updatePolicy = { type: "PROACTIVE", replacementMethod: "RECREATE", ...limits };
  return inOneZone({ ...manifest, spec: { manager: { ...manager, updatePolicy }, instances } });
}

const MOVERS = { Drover: inOneZone, Updater: leftToUpdater };

export const clusters = {
  title: "Patch a real cluster, beside the simulated updater",
  page: "docs/stateful.md",
  missing: patroni.missing,
  async run() {
    // The movers alternate, so that both meet the same load.
    const trials = CLUSTERS.flatMap((cluster) =>
      cluster.members.flatMap((firstLeader) => Object.keys(MOVERS).map((mover) => ({ cluster, firstLeader, mover }))),
    );
    // The updater waits for nothing but the health check, so that must take its real time.
    const play = async (trial) => ({
      ...trial,
      ...(await runTrial({ ...trial, edit: MOVERS[trial.mover], healthyAfterMs: CHECK_INTERVAL_MS })),
    });
    const results = await pMap(trials, play, { concurrency: AT_ONCE, stopOnError: false });

    const lines = CLUSTERS.flatMap((cluster) =>
      Object.keys(MOVERS).map((mover) => {
        const runs = results.filter((result) => result.cluster === cluster && result.mover === mover);
        const each = (measure) => runs.map(measure).join(", ");
        return [
          cluster.name,
          mover,
          each((run) => run.leaderChanges),
          each((run) => run.failedWrites),
          each((run) => (run.longestGapMs / SECOND).toFixed(1)),
          each((run) => run.lostWrites.length),
        ];
      }),
    );
    const unfinished = results.find(({ releases }) => releases.includes("old"));
    if (unfinished) throw new Error(`${unfinished.mover} left old VMs, from ${unfinished.firstLeader}`);
    const ours = results.filter(({ mover }) => mover === "Drover");
    const clean = ours.filter(({ leaderChanges, lostWrites }) => leaderChanges === 1 && lostWrites.length === 0);
    return {
      rows: [alone("Rollouts with one leader change and no lost write", { value: clean.length, exactly: ours.length })],
      details: [["Cluster", "Moved by", "Leader changes", "Failed writes", "Longest gap (s)", "Lost writes"], ...lines],
    };
  },
};
