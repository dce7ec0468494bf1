import type { VmLogEntry, VmTruth } from "../../sandbox/compute/core/types.ts";
import type { EventType } from "../../shared/model/events.ts";
import { countOf } from "../../shared/model/wording.ts";
import { HOUR } from "../../shared/time/duration.ts";

/** What the simulator saw during a scene. Nothing here comes from Drover's own status. */
export interface Recording {
  before: VmTruth[];
  after: VmTruth[];
  /** The groups after every change to one of their VMs. */
  frames: VmTruth[][];
  log: VmLogEntry[];
}

export interface Finding {
  text: string;
  asExpected: boolean;
}

export interface Scene {
  title: string;
  story: string;
  /** Files under examples/: what is in place as the scene opens, and what is then applied. */
  setting: string;
  change?: string;
  /** Started once the change is applied. */
  release?: { pipeline: string; image: string };
  /** The scene ends when Drover publishes this, or at this time. */
  until: EventType | { time: string };
  /** Tells the VMs that have the change from those that do not. */
  isChanged(vm: VmTruth): boolean;
  findings(recording: Recording): Finding[];
}

/** A Monday morning. */
export const OPENING_TIME = "2027-01-04T09:00:00Z";
export const IMAGE_LABELS = {
  "shop-images/web-106": { "sandbox-error-percent": "8" },
  "shop-images/api-42": { "sandbox-error-percent": "8" },
};

const isServing = (vm: VmTruth): boolean => vm.healthy;
const runs = (image: string) => (vm: VmTruth) => vm.image === image;
const hasNewSetting = (vm: VmTruth): boolean => vm.metadata["max-connections"] === "500";
const tally = (frames: VmTruth[][], test: (vm: VmTruth) => boolean): number[] =>
  frames.map((vms) => vms.filter(test).length);

function allServe(image: string, { before, after }: Recording): Finding {
  const serving = after.filter(runs(image)).filter(isServing).length;
  return {
    text: `${serving} of ${countOf(after.length)} serve ${image}`,
    asExpected: serving === before.length && after.length === before.length,
  };
}

function keptCapacity({ before, frames }: Recording): Finding {
  const fewest = Math.min(...tally(frames, isServing));
  return { text: `never fewer than ${countOf(fewest, "healthy VM")}`, asExpected: fewest >= before.length };
}

function keptState({ before, after }: Recording): Finding {
  const stateOf = ({ name, disks, addresses }: VmTruth): string => JSON.stringify([name, disks, addresses]);
  const kept = before.filter((vm) => after.map(stateOf).includes(stateOf(vm))).length;
  return {
    text: `${kept} of ${countOf(before.length)} kept their name and all their state`,
    asExpected: kept === before.length,
  };
}

export const SCENES: Scene[] = [
  {
    title: "A good release",
    story: "Image web-105 goes to one VM, then to half, then to all, while Drover watches its error rate.",
    setting: "web.yaml",
    change: "changes/web-good-release.yaml",
    until: "rollout.succeeded",
    isChanged: runs("web-105"),
    findings: (recording) => [allServe("web-105", recording), keptCapacity(recording)],
  },
  {
    title: "A bad release",
    story: "Image web-106 passes its health check, but 8% of its requests fail. Nobody is watching.",
    setting: "changes/web-good-release.yaml",
    change: "changes/web-bad-release.yaml",
    until: "rollout.rolledBack",
    isChanged: runs("web-106"),
    findings(recording) {
      const most = Math.max(...tally(recording.frames, runs("web-106")));
      const reach = { text: `web-106 reached ${countOf(most)}`, asExpected: most === 1 };
      return [reach, allServe("web-105", recording), keptCapacity(recording)];
    },
  },
  {
    title: "A change to a database",
    story: "A new setting needs a restart. The VMs take it one at a time, and the primary goes last.",
    setting: "db.yaml",
    change: "changes/db-more-connections.yaml",
    until: "group.ready",
    isChanged: hasNewSetting,
    findings(recording) {
      const order = recording.log.filter(({ kind }) => kind === "restarted").map(({ vm }) => vm);
      const mostDown = Math.max(...tally(recording.frames, (vm) => !isServing(vm)));
      const changed = recording.after.filter(hasNewSetting).filter(isServing).length;
      return [
        { text: `${countOf(changed)} run with the new setting`, asExpected: changed === recording.before.length },
        { text: `restarted in the order ${order.join(", ")}`, asExpected: order.join() === "db-2,db-1,db-0" },
        { text: `never more than ${countOf(mostDown)} down`, asExpected: mostDown === 1 },
        keptState(recording),
      ];
    },
  },
  {
    title: "A night's sleep",
    story: "Staging is stopped at 19:00 and started again at 08:00.",
    setting: "staging.yaml",
    until: { time: "2027-01-05T08:15:00Z" },
    isChanged: () => false,
    findings(recording) {
      const stops = recording.log.filter(({ kind }) => kind === "stopped");
      const wokeAt = (name: string) => recording.log.find(({ kind, vm }) => kind === "started" && vm === name)?.time;
      const saved = Math.round(stops.reduce((ms, { vm, time }) => ms + (wokeAt(vm) ?? time) - time, 0) / HOUR);
      const sleep = { text: `${saved} VM-hours not run`, asExpected: saved === 13 * recording.before.length };
      return [sleep, allServe("staging-v1", recording), keptState(recording)];
    },
  },
  {
    title: "A release through staging and two regions",
    story: "Image api-42 passes staging, and fails in the first region. Everything goes back.",
    setting: "pipeline/groups.yaml",
    change: "pipeline/pipeline.yaml",
    release: { pipeline: "shop-prod/api", image: "projects/shop-images/global/images/api-42" },
    until: "release.rolledBack",
    isChanged: runs("api-42"),
    findings(recording) {
      const reach = (group: string): number =>
        Math.max(...tally(recording.frames, (vm) => vm.name.startsWith(group) && runs("api-42")(vm)));
      const [staging, first, rest] = [reach("api-staging"), reach("api-eu"), reach("api-us")];
      const text = `api-42 reached ${countOf(staging)} in staging, ${first} in the first region and ${rest} in the second`;
      return [{ text, asExpected: staging === 2 && first === 1 && rest === 0 }, allServe("api-41", recording)];
    },
  },
];
