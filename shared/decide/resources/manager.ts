import { nameOf } from "../../manifest/links.ts";
import type { NamedPort } from "../../manifest/types.ts";
import type { ComputeCall, Manager } from "../../model/compute.ts";
import { digest } from "../../model/digest.ts";
import type { Change } from "../../model/plan.ts";
import { rollbackOf } from "../../model/rollout-state.ts";
import type { FieldChange } from "../../model/status.ts";
import { listOf } from "../../model/wording.ts";
import { UPDATE_POLICY } from "../fields/named.ts";
import { type Fields, isWithin, mergePatch, withChanges } from "../fields/paths.ts";
import { ALL_INSTANCES_CONFIG } from "../group/all-instances-config.ts";
import type { Facts } from "../group/facts.ts";
import { combine, type Found, obstacle, type Proposal, ungranted, untilWindowEnds } from "../group/findings.ts";
import { stateLosses } from "../group/losses.ts";
import { isPaused } from "../group/permissions.ts";
import { isStateful, updatePolicyOf } from "../group/traits.ts";
import type { WantedVersions } from "../group/versions.ts";
import { REDISTRIBUTION } from "./implied.ts";
import { compareOwnedFields, definedOnly } from "./owned-fields.ts";
import { type Scale, type StandIns, VERSIONS } from "./percentages.ts";
import { restatePercentages } from "./restate.ts";
import { compareVersions } from "./versions.ts";

const ZONES = "manager.distributionPolicy.zones";
const SHAPE = "manager.distributionPolicy.targetShape";
const PORTS = "manager.namedPorts";
const TYPE = `${UPDATE_POLICY}.type`;
const STARTS_UPDATER = [VERSIONS, TYPE, ALL_INSTANCES_CONFIG];
const POOL_SIZES = ["manager.targetStoppedSize", "manager.targetSuspendedSize"];

const EVENS_OUT =
  "with redistribution on, Google may replace VMs to even out the zones; " +
  `to keep them where they are, set spec.${REDISTRIBUTION} to NONE`;

export interface WantedManager {
  /** The manifest's fields, and those that they imply. */
  fields: Fields;
  /** What a rollout, or making named VMs, needs for now. */
  overlay: Fields;
  /** Absent if they are for others to say. */
  versions?: WantedVersions;
  /** Set while a rollout is in charge. Its patch goes alone, so that no other field can hold up a rollback. */
  steeredFor?: Proposal["serves"];
  /** The versions and the policy's type stop Google's updater, or take a release back. That goes before all else. */
  urgent?: "halt" | "rollback";
  /** The gate may hold the all-instances config for long, so that has a call of its own. */
  mayHoldAllInstances: boolean;
  /** VMs that Drover put to sleep sit in the standby pools, so changes that would upset them wait. */
  sleeping: boolean;
  /** How many VMs are about to be running. */
  comingSize: number;
  /** The command that sets that size, where that may take it through a pause. */
  sizedFor?: Proposal["serves"];
  /** VMs are being deleted to make the group smaller. */
  shrinking?: boolean;
}

interface Patch {
  proposal: Proposal;
  /** What its fallbacks may replace. */
  borrowed: Record<string, unknown>;
}

/** Which call a change goes in, if any. */
type Route =
  | "refused"
  | "namedPorts"
  | "afterSleep"
  | "afterShrink"
  | "steering"
  | "withSteering"
  | "recount"
  | "allInstances"
  | "patch";

export function proposeManager(facts: Facts, manager: Manager, wanted: WantedManager): Found {
  const owned = compareOwnedFields(facts, "manager", wanted.fields, wanted.overlay);
  const steering = wanted.steeredFor !== undefined;
  const scale = scaleOf(facts, wanted);
  const versions = compareVersions(facts, manager, wanted.versions, { steering, scale });
  const standIns = definedOnly(Object.entries({ ...owned.standIns, ...versions.standIns }));
  const changes = [...versions.changes, ...owned.changes];
  // A stateful policy must be in place before any VM goes, and it may need the disks of a template that comes with it.
  const shrinking = wanted.shrinking && !changes.some(({ path }) => isWithin(path, "manager.statefulPolicy"));
  const goingBy = (route: Route): FieldChange[] =>
    changes.filter(
      (change) => routeOf(facts, { ...wanted, shrinking }, owned.ownership.borrowed, standIns, change) === route,
    );
  const withSteering = goingBy("withSteering");
  // A rollout lists its own changes.
  const afterShrink = goingBy("afterShrink").filter(({ path }) => !steering || (path !== VERSIONS && path !== TYPE));
  // Sleepers swell a pool that was as asked, which looks like drift. What was never in place is an apply's change.
  const afterSleep = goingBy("afterSleep").filter(
    ({ path, to }) => facts.record.live.manager.confirmed[path] !== digest(to) && !(path in owned.ownership.borrowed),
  );
  const granted = withinGrant(facts, manager, goingBy("patch"), afterSleep);
  const deletesState = isStateful(facts) && granted.changes.some(shrinksPool);
  const isDeleting = (change: FieldChange): boolean => deletesState && (shrinksPool(change) || needsEmptyPools(change));
  const patches = [
    ...urgentPatches(facts, manager, wanted, goingBy(steering ? "steering" : "patch"), scale),
    patch(facts, manager, [...goingBy("steering"), ...withSteering], scale, {
      kind: "versions",
      serves: wanted.steeredFor,
    }),
    patch(facts, manager, goingBy("recount"), scale, { kind: "manager", serves: wanted.sizedFor }),
    patch(facts, manager, goingBy("allInstances"), scale, { kind: "manager" }),
    patch(
      facts,
      manager,
      granted.changes.filter((change) => !isDeleting(change)),
      scale,
      { kind: "manager" },
    ),
    // The gate holds this until the VMs' state is preserved, which may take the patch before it.
    patch(facts, manager, granted.changes.filter(isDeleting), scale, { kind: "manager" }),
  ].flat();

  const known = {
    confirmed: owned.ownership.confirmed,
    borrowed: Object.assign({}, ...patches.map(({ borrowed }) => borrowed), owned.ownership.borrowed),
    confirmedVersions: versions.confirmed,
    standIns,
  };
  const intent = versions.isInPlace ? { renamesVersions: undefined } : {};
  return combine(
    {
      drift: [...owned.drift.filter((change) => !waitsForSleepers(wanted, change)), ...versions.drift],
      warnings: changes.some(({ path, to }) => path === REDISTRIBUTION && to === "PROACTIVE") ? [EVENS_OUT] : [],
      memory: [{ live: { manager: known }, intent, cleared: owned.cleared }],
    },
    ...goingBy("refused").map(refuseZones),
    ...goingBy("namedPorts").map(setNamedPorts),
    {
      changes: [withSteering, goingBy("recount"), goingBy("allInstances"), afterShrink]
        .filter(({ length }) => length > 0)
        .map(describe),
    },
    granted.found,
    untilWaking(facts, manager, afterSleep),
    { proposals: patches.map(({ proposal }) => proposal) },
  );
}

/** Compute refuses a whole patch for any field in it, so these carry no more than they must. */
function urgentPatches(
  facts: Facts,
  manager: Manager,
  { urgent, overlay, steeredFor }: WantedManager,
  changes: FieldChange[],
  scale: Scale,
): Patch[] {
  if (!urgent) return [];
  const only = (...paths: string[]): FieldChange[] => changes.filter(({ path }) => paths.includes(path));
  const call = (some: FieldChange[]): Patch[] =>
    patch(facts, manager, some, scale, { kind: "halt", serves: steeredFor });
  const least = only(VERSIONS, TYPE);
  if (overlay.get(TYPE) === "OPPORTUNISTIC") return [...call(least), ...(least.length > 1 ? call(only(TYPE)) : [])];
  // Google's updater takes the VMs back, within the rollout's limits unless Compute refuses those.
  const plainer = [least, only(VERSIONS)]
    .flatMap(call)
    .flatMap(({ proposal }) => [proposal.call, ...(proposal.fallbacks ?? [])]);
  return call(least.length > 0 ? changes : []).map(({ proposal, borrowed }) => ({
    proposal: { ...proposal, fallbacks: [...(proposal.fallbacks ?? []), ...plainer] },
    borrowed,
  }));
}

function shrinksPool({ path, from, to }: FieldChange): boolean {
  return POOL_SIZES.includes(path) && Number(to) < Number(from);
}

/** Compute keeps no VM in standby with repairs off. */
function needsEmptyPools({ path, to }: FieldChange): boolean {
  return path === "manager.instanceLifecyclePolicy.defaultActionOnFailure" && to === "DO_NOTHING";
}

/** A split must be right before VMs are made, unless Compute's updater would act on it while there are too few. */
function scaleOf(facts: Facts, wanted: WantedManager): Scale {
  const now = facts.manager?.targetSize ?? 0;
  return { now, split: now > 0 && isProactive(facts, wanted) ? Math.min(now, wanted.comingSize) : wanted.comingSize };
}

function isProactive(facts: Facts, { overlay }: WantedManager): boolean {
  return (overlay.get(TYPE) ?? updatePolicyOf(facts).type) === "PROACTIVE";
}

function routeOf(
  facts: Facts,
  wanted: WantedManager,
  borrowed: Record<string, unknown>,
  standIns: StandIns,
  change: FieldChange,
): Route {
  const { record } = facts;
  const { path } = change;
  if (path === ZONES) return "refused";
  if (path === PORTS) return "namedPorts";
  if (waitsForSleepers(wanted, change)) return "afterSleep";
  // A count that the group has outgrown goes with whatever could make the updater act on it.
  if (path in standIns && wanted.steeredFor) return "steering";
  if (path in standIns) return isPaused(record) ? "recount" : "patch";
  if (waitsForShrink(facts, wanted, change)) return "afterShrink";
  if (wanted.mayHoldAllInstances && isWithin(path, ALL_INSTANCES_CONFIG)) return "allInstances";
  if (!wanted.steeredFor) return "patch";
  if (path === VERSIONS || path in borrowed) return "steering";
  // The manifest's update policy must be in place before a release, but may not hold up a halt or a rollback.
  const isReleasing = !isPaused(record) && !rollbackOf(record.rollouts.current);
  return isReleasing && isWithin(path, UPDATE_POLICY) ? "withSteering" : "patch";
}

/** Google's updater would take down its share of the larger group, and the shrink could then delete all the rest. */
function waitsForShrink(facts: Facts, wanted: WantedManager, { path }: FieldChange): boolean {
  const isGoingBack = facts.record.rollouts.current?.state === "returning";
  if (!wanted.shrinking || isGoingBack || !isProactive(facts, wanted)) return false;
  return STARTS_UPDATER.some((field) => isWithin(path, field));
}

/** Sleepers swell the pools' sizes, and a group that evens out its zones refuses to start VMs by name. */
function waitsForSleepers({ sleeping }: WantedManager, { path, to }: FieldChange): boolean {
  const evensOut = (path === REDISTRIBUTION && to !== "NONE") || (path === SHAPE && (to ?? "EVEN") === "EVEN");
  return sleeping && (POOL_SIZES.includes(path) || evensOut);
}

function untilWaking(facts: Facts, manager: Manager, changes: FieldChange[]): Found {
  const fields = changes.map((change) => withoutSleepers(facts, change)).filter(({ from, to }) => from !== to);
  if (fields.length === 0) return {};
  const change = { ...describe(fields), loses: lossesOf(facts, manager, fields) };
  return combine(
    facts.record.intent.mayDestroy ? { changes: [change] } : ungranted(change),
    untilWindowEnds("Asleep", `will ${change.summary} once the group's VMs wake`),
  );
}

/** A pool's size as it will be once they have woken. */
function withoutSleepers({ record, vms }: Facts, change: FieldChange): FieldChange {
  if (!POOL_SIZES.includes(change.path)) return change;
  const otherPool = change.path === "manager.targetStoppedSize" ? "suspended" : "stopped";
  const elsewhere = new Set(vms.filter(({ pool }) => pool === otherPool).map(({ name }) => name));
  const sleepers = record.live.asleep.filter((name) => !elsewhere.has(name)).length;
  return { ...change, from: Math.max(0, Number(change.from ?? 0) - sleepers), to: change.to ?? 0 };
}

/** Without a grant, only the changes that lose nothing go. It lasts for those that come `later`. */
function withinGrant(
  facts: Facts,
  manager: Manager,
  changes: FieldChange[],
  later: FieldChange[],
): { changes: FieldChange[]; found: Found } {
  const loses = lossesOf(facts, manager, changes);
  const isSpent = loses.length === 0 && lossesOf(facts, manager, later).length === 0;
  const grantEnds: Found = isSpent ? { memory: [{ intent: { mayDestroy: undefined } }] } : {};
  if (changes.length === 0) return { changes, found: grantEnds };
  const change = { ...describe(changes), loses };
  if (loses.length === 0 || facts.record.intent.mayDestroy) {
    return { changes, found: combine(grantEnds, { changes: [change] }) };
  }
  const harmless = changes.filter((one) => lossesOf(facts, manager, [one]).length === 0);
  return { changes: harmless, found: ungranted(change) };
}

function describe(fields: FieldChange[]): Change {
  const summary = `change ${listOf(fields.map(({ path }) => path.replace(/^manager\./, "")))}`;
  return { resource: "manager", action: "update", summary, fields };
}

function patch(
  facts: Facts,
  manager: Manager,
  changes: FieldChange[],
  scale: Scale,
  purpose: Pick<Proposal, "kind" | "serves">,
): Patch[] {
  if (changes.length === 0) return [];
  const { fallbacks, advice, borrowed } = restatePercentages(facts, changes, scale);
  const callWith = (fields: FieldChange[]): ComputeCall => ({ method: "patch", body: mergePatch(manager, fields) });
  const { summary } = describe(changes);
  return [
    {
      proposal: { ...purpose, summary, call: callWith(changes), fallbacks: fallbacks.map(callWith), advice },
      borrowed,
    },
  ];
}

function lossesOf(facts: Facts, manager: Manager, changes: FieldChange[]): string[] {
  if (changes.length === 0) return [];
  const after = withChanges(manager, changes).statefulPolicy?.preservedState;
  const shrunkPools = changes.filter(shrinksPool);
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
