import { nameOf } from "../../manifest/links.ts";
import type { NamedPort } from "../../manifest/types.ts";
import type { Manager } from "../../model/compute.ts";
import type { Change } from "../../model/plan.ts";
import { rollbackOf } from "../../model/rollout-state.ts";
import type { FieldChange } from "../../model/status.ts";
import { listOf } from "../../model/wording.ts";
import { UPDATE_POLICY } from "../fields/named.ts";
import { type Fields, isWithin, mergePatch, withChanges } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { combine, type Found, obstacle, type Proposal, ungranted } from "../group/findings.ts";
import { stateLosses } from "../group/losses.ts";
import { isPaused } from "../group/permissions.ts";
import { isStateful, updatePolicyOf } from "../group/traits.ts";
import type { WantedVersions } from "../group/versions.ts";
import { REDISTRIBUTION } from "./implied.ts";
import { compareOwnedFields, definedOnly } from "./owned-fields.ts";
import { presentScale, type Scale } from "./percentages.ts";
import { restatePercentages } from "./restate.ts";
import { compareVersions, VERSIONS } from "./versions.ts";

const ZONES = "manager.distributionPolicy.zones";
const PORTS = "manager.namedPorts";
const POOL_SIZES = ["manager.targetStoppedSize", "manager.targetSuspendedSize"];

export interface WantedManager {
  /** The manifest's fields, and those that they imply. */
  fields: Fields;
  /** What a rollout, or making named VMs, needs for now. */
  overlay: Fields;
  /** Absent if they are for others to say. */
  versions?: WantedVersions;
  /** Set while a rollout is in charge. Its patch goes alone, so that no other field can hold up a rollback. */
  steeredFor?: Proposal["serves"];
  /** VMs that Drover put to sleep sit in the standby pools, so changes that would upset them wait. */
  sleeping: boolean;
  /** The size that the group is about to be given, if Drover sets it. */
  comingSize?: number;
}

/** Which call a change goes in, if any. */
type Route = "refused" | "namedPorts" | "afterSleep" | "steering" | "withSteering" | "patch";

export function proposeManager(facts: Facts, manager: Manager, wanted: WantedManager): Found {
  const owned = compareOwnedFields(facts, "manager", wanted.fields, wanted.overlay);
  const steering = wanted.steeredFor !== undefined;
  const versions = compareVersions(facts, manager, wanted.versions, { steering, scale: scaleOfSplit(facts, wanted) });
  const changes = [...versions.changes, ...owned.changes];
  const goingBy = (route: Route): FieldChange[] =>
    changes.filter((change) => routeOf(facts, wanted, change.path in owned.ownership.borrowed, change) === route);
  const withSteering = goingBy("withSteering");
  const steered = [...goingBy("steering"), ...withSteering];
  const restated = steered.length > 0 ? restatePercentages(facts, manager, steered, true) : undefined;

  const standIns = { ...facts.record.live.manager.standIns, ...owned.standIns, ...versions.standIns };
  const known = {
    confirmed: owned.ownership.confirmed,
    borrowed: { ...restated?.borrowed, ...owned.ownership.borrowed },
    confirmedVersions: versions.confirmed,
    standIns: definedOnly(Object.entries(standIns)),
  };
  const intent = versions.isInPlace ? { renamesVersions: undefined } : {};
  return combine(
    {
      drift: [...owned.drift.filter((change) => !waitsForSleepers(wanted, change)), ...versions.drift],
      memory: [{ live: { manager: known }, intent, cleared: owned.cleared }],
    },
    ...goingBy("refused").map(refuseZones),
    ...goingBy("namedPorts").map(setNamedPorts),
    { changes: withSteering.length > 0 ? [describe(withSteering)] : [] },
    restated && {
      proposals: [{ kind: "versions", ...patchOf(manager, steered, restated.changes), serves: wanted.steeredFor }],
    },
    patchWithinGrant(facts, manager, goingBy("patch")),
  );
}

/** A split must be right before VMs are made, unless Compute's updater would act on it while there are too few. */
function scaleOfSplit(facts: Facts, { comingSize }: WantedManager): Scale {
  const { now, whole } = presentScale(facts);
  const coming = comingSize ?? whole;
  return { now, whole: whole > 0 && updatePolicyOf(facts).type === "PROACTIVE" ? Math.min(whole, coming) : coming };
}

function routeOf({ record }: Facts, wanted: WantedManager, isBorrowed: boolean, change: FieldChange): Route {
  const { path } = change;
  if (path === ZONES) return "refused";
  if (path === PORTS) return "namedPorts";
  if (waitsForSleepers(wanted, change)) return "afterSleep";
  if (!wanted.steeredFor) return "patch";
  if (path === VERSIONS || isBorrowed) return "steering";
  // The manifest's update policy must be in place before a release, but may not hold up a halt or a rollback.
  const isReleasing = !isPaused(record) && !rollbackOf(record.rollouts.current);
  return isReleasing && isWithin(path, UPDATE_POLICY) ? "withSteering" : "patch";
}

/** Sleepers swell the pools' sizes, and a group that evens out its zones refuses to start VMs by name. */
function waitsForSleepers({ sleeping }: WantedManager, { path, to }: FieldChange): boolean {
  return sleeping && (POOL_SIZES.includes(path) || (path === REDISTRIBUTION && to !== "NONE"));
}

/** Without a grant, only the changes that lose nothing go. */
function patchWithinGrant(facts: Facts, manager: Manager, changes: FieldChange[]): Found {
  const loses = lossesOf(facts, manager, changes);
  const grantEnds: Found = loses.length === 0 ? { memory: [{ intent: { mayDestroy: undefined } }] } : {};
  if (changes.length === 0) return grantEnds;
  const change = { ...describe(changes), loses };
  if (loses.length === 0 || facts.record.intent.mayDestroy) {
    return combine(grantEnds, { changes: [change] }, patch(facts, manager, changes));
  }
  const harmless = changes.filter((one) => lossesOf(facts, manager, [one]).length === 0);
  return combine(ungranted(change), patch(facts, manager, harmless));
}

function describe(fields: FieldChange[]): Change {
  const summary = `change ${listOf(fields.map(({ path }) => path.replace(/^manager\./, "")))}`;
  return { resource: "manager", action: "update", summary, fields };
}

function patch(facts: Facts, manager: Manager, changes: FieldChange[]): Found {
  if (changes.length === 0) return {};
  const restated = restatePercentages(facts, manager, changes, false);
  return { proposals: [{ kind: "manager", ...patchOf(manager, changes, restated.changes) }] };
}

function patchOf(
  manager: Manager,
  changes: FieldChange[],
  restated: FieldChange[],
): Pick<Proposal, "summary" | "call"> {
  const body = mergePatch(manager, [...changes, ...restated]);
  return { summary: describe(changes).summary, call: { method: "patch", body } };
}

function lossesOf(facts: Facts, manager: Manager, changes: FieldChange[]): string[] {
  if (changes.length === 0) return [];
  const after = withChanges(manager, changes).statefulPolicy?.preservedState;
  const shrunkPools = changes.filter(({ path, from, to }) => POOL_SIZES.includes(path) && Number(to) < Number(from));
  return [
    ...stateLosses(manager.statefulPolicy?.preservedState, after, "every VM"),
    ...(isStateful(facts) ? shrunkPools.map(({ path }) => `the standby VMs beyond ${path}`) : []),
  ];
}

function refuseZones({ from, to }: FieldChange): Found {
  const zones = (list: unknown): string =>
    ((list ?? []) as { zone: string }[])
      .map(({ zone }) => nameOf(zone))
      .sort()
      .join(", ");
  const message =
    `spec.${ZONES} is ${zones(to)}, but the group is in ${zones(from)} and its zones cannot change; ` +
    "keep them, or make a group with another name";
  return obstacle("refusal", "FixedField", message);
}

/** Named ports belong to the instance group, and a patch cannot change them. */
function setNamedPorts(field: FieldChange): Found {
  const change = describe([field]);
  const call = { method: "setNamedPorts", namedPorts: (field.to ?? []) as NamedPort[] } as const;
  return { changes: [change], proposals: [{ kind: "manager", summary: change.summary, call }] };
}
