import { nameOf } from "../../manifest/links.ts";
import type { NamedPort } from "../../manifest/types.ts";
import type { Manager } from "../../model/compute.ts";
import type { FieldChange } from "../../model/status.ts";
import { ownedChanges } from "../fields/owned.ts";
import { type Fields, isWithin, mergePatch, withChanges } from "../fields/paths.ts";
import { presentScale, type Scale } from "../fields/percentages.ts";
import { admitChange, isPaused, type Pass, type Proposal } from "../pass.ts";
import { listOf } from "../wording.ts";
import { wantedManagerFields } from "./implied.ts";
import { stateLosses } from "./losses.ts";
import { restatePercentages } from "./restate.ts";
import { isStateful, updatePolicyOf } from "./traits.ts";
import { versionsChange, type WantedVersions } from "./versions.ts";

const ZONES = "manager.distributionPolicy.zones";
const PORTS = "manager.namedPorts";
const POOL_SIZES = ["manager.targetStoppedSize", "manager.targetSuspendedSize"];

export interface ManagerNeeds {
  versions?: WantedVersions;
  overlay: Fields;
  /** A rollout is in charge: its patch goes alone, so that no other field can hold up a rollback. */
  steering?: { despitePause: boolean };
  /** VMs that Drover put to sleep sit in the standby pools, so the pools' own sizes wait. */
  sleeping: boolean;
}

/** `comingSize` is the size that the group is about to be given, if Drover sets it. */
export function decideManager(pass: Pass, manager: Manager, needs: ManagerNeeds, comingSize?: number): void {
  const { intent, borrowed, rollout } = pass.record;
  const owned = ownedChanges(pass, "manager", wantedManagerFields(pass), needs.overlay);
  const split = { steered: needs.steering !== undefined, scale: scaleOfSplit(pass, comingSize) };
  const versions = needs.versions && versionsChange(pass, manager, needs.versions, split);
  const changes = [...(versions ? [versions] : []), ...owned];
  const take = (matches: (path: string) => boolean): FieldChange[] => {
    const taken = changes.filter(({ path }) => matches(path));
    for (const change of taken) changes.splice(changes.indexOf(change), 1);
    return taken;
  };

  for (const change of take((path) => path === ZONES)) refuseZones(pass, change);
  for (const change of take((path) => path === PORTS)) setNamedPorts(pass, change);
  if (needs.sleeping) take((path) => POOL_SIZES.includes(path));
  if (needs.steering) {
    const steered = take((path) => path === versions?.path || path in borrowed);
    // The manifest's update policy must be in place before a release, but may not hold up a halt or a rollback.
    const releasing = !isPaused(pass.record) && !rollout?.retreat;
    const asked = take((path) => releasing && isWithin(path, "manager.updatePolicy"));
    if (asked.length > 0) pass.changes.push({ resource: "manager", action: "update", ...described(asked) });
    propose(pass, manager, [...steered, ...asked], { kind: "versions", ...needs.steering });
  }

  const loses = lossesOf(pass, manager, changes);
  if (loses.length === 0) delete intent.mayDestroy;
  if (changes.length === 0) return;
  const change = { resource: "manager", action: "update", ...described(changes), loses } as const;
  const allowed = admitChange(pass, change, intent.mayDestroy);
  const harmless = changes.filter((one) => lossesOf(pass, manager, [one]).length === 0);
  propose(pass, manager, allowed ? changes : harmless, { kind: "manager" });
}

/** A split must be right before VMs are made, unless Compute's updater would act on it while there are too few. */
function scaleOfSplit(pass: Pass, comingSize: number | undefined): Scale {
  const { now, whole } = presentScale(pass);
  const coming = comingSize ?? whole;
  return { now, whole: whole > 0 && updatePolicyOf(pass).type === "PROACTIVE" ? Math.min(whole, coming) : coming };
}

function described(fields: FieldChange[]): { summary: string; fields: FieldChange[] } {
  return { summary: `change ${listOf(fields.map(({ path }) => path.replace(/^manager\./, "")))}`, fields };
}

function propose(pass: Pass, manager: Manager, changes: FieldChange[], how: Omit<Proposal, "summary" | "call">): void {
  if (changes.length === 0) return;
  const sent = [...changes, ...restatePercentages(pass, manager, changes, how.kind === "versions")];
  const call = { method: "patch", body: mergePatch(manager, sent) } as const;
  pass.proposals.push({ ...how, summary: described(changes).summary, call });
}

function lossesOf(pass: Pass, manager: Manager, changes: FieldChange[]): string[] {
  if (changes.length === 0) return [];
  const after = withChanges(manager, changes).statefulPolicy?.preservedState;
  const shrunkPools = changes.filter(({ path, from, to }) => POOL_SIZES.includes(path) && Number(to) < Number(from));
  return [
    ...stateLosses(manager.statefulPolicy?.preservedState, after, "every VM"),
    ...(isStateful(pass) ? shrunkPools.map(({ path }) => `the standby VMs beyond ${path}`) : []),
  ];
}

function refuseZones(pass: Pass, { from, to }: FieldChange): void {
  const zones = (list: unknown): string =>
    ((list ?? []) as { zone: string }[])
      .map(({ zone }) => nameOf(zone))
      .sort()
      .join(", ");
  pass.obstacles.push({
    kind: "refusal",
    reason: "FixedField",
    message:
      `spec.${ZONES} is ${zones(to)}, but the group is in ${zones(from)} and its zones cannot change; ` +
      "keep them, or make a group with another name",
  });
}

/** Named ports belong to the instance group, and a patch cannot change them. */
function setNamedPorts(pass: Pass, change: FieldChange): void {
  const { summary, fields } = described([change]);
  pass.changes.push({ resource: "manager", action: "update", summary, fields });
  const namedPorts = (change.to ?? []) as NamedPort[];
  pass.proposals.push({ kind: "manager", summary, call: { method: "setNamedPorts", namedPorts } });
}
