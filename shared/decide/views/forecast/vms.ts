import type { VmAction } from "../../../manifest/types.ts";
import type { Change, Forecast, VmEffect } from "../../../model/plan.ts";
import { countOf } from "../../../model/wording.ts";
import { withChanges } from "../../fields/paths.ts";
import type { Facts } from "../../group/facts.ts";
import { updatePolicyOf } from "../../group/traits.ts";
import { isProactive, pendingWork } from "../../group/updater.ts";
import { goesInSteps } from "../../rollout/steer.ts";
import type { WantedGroup } from "../../stages/want.ts";

/** How many VMs go down and come back: those that the changes name, and those that Google's updater would take. */
export function vmForecasts(facts: Facts, wanted: WantedGroup, changes: Change[]): Forecast[] {
  const named = changes.flatMap(({ vms = [] }) => vms);
  const having = (effect: VmEffect): Set<string> =>
    new Set(named.filter((vm) => vm.effect === effect).map(({ name }) => name));
  const [deleted, replacing, restarting] = [having("delete"), having("replace"), having("restart")];
  const staying = facts.vms.filter(({ name, pool }) => pool !== "leaving" && !deleted.has(name));
  // Where Compute chooses the VMs of a shrink, they have no names yet.
  const size = wanted.size.goal.counts?.total ?? Infinity;
  const most = size + staying.filter(({ name, pool }) => pool !== "running" && replacing.has(name)).length;

  const updater = leftToUpdater({ ...facts, vms: staying }, wanted, changes);
  const moved = (action: VmAction): number => (updater.action === action ? updater.count : 0);
  const toReplace = staying.filter(({ name }) => replacing.has(name)).length;
  const toRestart = staying.filter(({ name }) => restarting.has(name) && !replacing.has(name)).length;
  const replaced = Math.min(most, Math.max(toReplace, moved("REPLACE")));
  const restarted = Math.min(most - replaced, staying.length - replaced, Math.max(toRestart, moved("RESTART")));

  const counts = [
    ...(replaced > 0 ? [`replaces ${countOf(replaced)}`] : []),
    ...(restarted > 0 ? [`restarts ${countOf(restarted)}`] : []),
  ];
  const caveat = updaterCaveat({ ...updater, count: Math.min(most, updater.count) });
  if (counts.length === 0 && !caveat) return [];
  const message = `this ${counts.join(" and ") || (updater.action ? "may restart or replace VMs" : "replaces no VM")}${caveat ? `; ${caveat}` : ""}`;
  return [{ kind: "vms", replaced, restarted, message }];
}

interface UpdaterShare {
  /** The VMs that the changes leave out of date. */
  count: number;
  /** The least that the updater does to each. Absent if it is off. */
  action?: VmAction;
}

/** With a rollout block Drover names every VM that moves, so the changes already list them. */
function leftToUpdater(facts: Facts, { actual }: WantedGroup, changes: Change[]): UpdaterShare {
  const fields = changes.filter(({ resource }) => resource === "manager").flatMap(({ fields = [] }) => fields);
  if (goesInSteps(facts) || fields.length === 0) return { count: 0 };
  const after = withChanges(actual, fields);
  const countFor = (manager: typeof actual): number => {
    const { vms, versionMoves, allInstancesConfig } = pendingWork(facts, manager);
    return allInstancesConfig ? vms.length : versionMoves;
  };
  const count = countFor(after);
  if (isProactive(after)) return { count, action: updatePolicyOf(facts).minimalAction ?? "REPLACE" };
  return { count: count > countFor(actual) ? count : 0 };
}

function updaterCaveat({ count, action }: UpdaterShare): string | undefined {
  if (count === 0) return undefined;
  if (!action) return `the update policy is opportunistic, so it leaves ${countOf(count)} out of date`;
  const beyond = action === "REPLACE" ? "" : ", and does more to them if the change needs that";
  return `Google's updater takes ${countOf(count)} with no steps or checks${beyond}`;
}
