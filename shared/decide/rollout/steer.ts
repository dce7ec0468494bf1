import { nameOf, sameResource } from "../../manifest/links.ts";
import type { FixedOrPercent } from "../../manifest/types.ts";
import { own } from "../../model/own.ts";
import { isActive, type Rollout, type StableRevision } from "../../model/rollout.ts";
import type { Wave } from "../disruption/admit.ts";
import { type Demand, inDisruptionOrder, stronger } from "../disruption/demand.ts";
import { readyToOrder } from "../disruption/orders.ts";
import type { Fields } from "../fields/paths.ts";
import { preservedOn } from "../group/losses.ts";
import type { ManagerNeeds } from "../group/manager.ts";
import { updatePolicyOf, zoneCountOf } from "../group/traits.ts";
import { hasVersions, steadyVersions, type WantedVersions } from "../group/versions.ts";
import { isPaused, type Pass } from "../pass.ts";
import type { Vm } from "../vm.ts";
import { strays } from "./back.ts";
import { headsForStable } from "./history.ts";
import { describeStep, inLastStretch, isMerged } from "./steps.ts";

const POLICY = "manager.updatePolicy";

export function isHeld({ phase }: Rollout): boolean {
  return phase === "Paused" || phase === "Frozen" || phase === "Asleep";
}

/** The rollout, once it has taken the group's versions in hand. */
function inCharge({ record }: Pass): { rollout: Rollout; stable: StableRevision } | undefined {
  const { rollout, stable } = record;
  return isActive(rollout) && rollout.begun && rollout.strategy !== "direct" && stable
    ? { rollout, stable }
    : undefined;
}

/** The VMs that an ordered rollout wants updated now. */
export function rolloutDemands(pass: Pass): Demand[] {
  const { rollout, stable } = inCharge(pass) ?? {};
  if (!rollout || !stable || rollout.strategy !== "ordered" || isHeld(rollout)) return [];
  const returning = headsForStable(pass.record, rollout);
  const goal = returning ? stable.template : rollout.template;
  const running = (returning ? strays(pass) : pass.vms).filter((vm) => vm.pool === "running");
  // A canary that a repair is taking back to the old template is judged for that before it is ordered again.
  const isOrdered = (vm: Vm): boolean =>
    sameResource(vm.idle ? vm.template : vm.intended, goal) || (!returning && sameResource(vm.template, goal));
  const behind = inDisruptionOrder(
    pass,
    running.filter((vm) => !isOrdered(vm)),
  );
  // VMs left on a release that was superseded go before any that run the stable one.
  const isStable = (vm: Vm): number => Number(sameResource(vm.template, stable.template));
  const least = stronger("RESTART", updatePolicyOf(pass).minimalAction ?? "REPLACE");
  const everyOne = returning || inLastStretch(rollout);
  return [
    {
      purpose: returning ? "rollback" : "rollout",
      order: "update",
      candidates: behind.sort((a, b) => isStable(a) - isStable(b)).map((vm) => ({ vm, goal, least })),
      count: everyOne ? behind.length : rollout.counts.wanted - (running.length - behind.length),
      onHold: !hasVersions(pass.manager, [{ instanceTemplate: goal }]) || !keepsNames(pass),
      despitePause: returning,
    },
  ];
}

function keepsNames({ manager }: Pass): boolean {
  return manager?.updatePolicy?.replacementMethod === "RECREATE" && manager.updatePolicy.type !== "PROACTIVE";
}

/** What the rollout needs of the group's versions and update policy. */
export function steer(pass: Pass, waves: Wave[]): Omit<ManagerNeeds, "sleeping"> {
  const { rollout, stable } = inCharge(pass) ?? {};
  if (!rollout || !stable) return standAside(pass);
  const proportional = rollout.strategy === "proportional";
  const versions = proportional
    ? proportionalVersions(pass, rollout, stable)
    : orderedVersions(pass, rollout, stable, waves);
  const sendable = versions.every(({ instanceTemplate }) => pass.templates[instanceTemplate] !== null);
  return {
    versions: sendable ? versions : undefined,
    overlay: proportional ? proportionalPolicy(pass, rollout) : orderedPolicy(pass),
    steering: { despitePause: true },
  };
}

/** An abort goes through in a paused group, and so does handing back the update policy after it. */
function standAside(pass: Pass): Omit<ManagerNeeds, "sleeping"> {
  const { record } = pass;
  const { rollout } = record;
  const overlay: Fields = new Map();
  const steering = { despitePause: true };
  if (!rollout?.retreat) return { versions: steadyVersions(pass), overlay };
  if (isActive(rollout)) return { versions: steadyVersions(pass), overlay, steering };
  const owesPolicy = isPaused(record) && `${POLICY}.type` in record.borrowed;
  return owesPolicy ? { overlay, steering } : { versions: steadyVersions(pass), overlay };
}

function proportionalVersions(pass: Pass, rollout: Rollout, stable: StableRevision): WantedVersions {
  const old = { name: stable.versionName, instanceTemplate: stable.template };
  const fresh = { name: `revision-${rollout.revision}`, instanceTemplate: rollout.template };
  const { size, wanted } = rollout.counts;
  if (headsForStable(pass.record, rollout)) return [old];
  // An opportunistic policy may not halt an update that is under way, so the canary is also fixed at its size.
  const started = pass.vms.filter((vm) => vm.pool === "running" && sameResource(vm.intended, rollout.template));
  rollout.pinned = isHeld(rollout) ? (rollout.pinned ?? started.length) : undefined;
  const fixed = Math.min(wanted, rollout.pinned ?? wanted);
  if (inLastStretch(rollout) && fixed >= size && (size > 0 || rollout.forced)) return [fresh];
  return fixed === 0 ? [old] : [old, { ...fresh, targetSize: { fixed } }];
}

function isZero(amount: FixedOrPercent | undefined): boolean {
  return amount !== undefined && !amount.fixed && !amount.percent;
}

/** Unless the manifest says otherwise, the updater surges and takes nothing down. */
function proportionalPolicy(pass: Pass, rollout: Rollout): Fields {
  const overlay: Fields = new Map([[`${POLICY}.type`, isHeld(rollout) ? "OPPORTUNISTIC" : "PROACTIVE"]]);
  const named = pass.record.intent.spec.manager?.updatePolicy ?? {};
  const { replacementMethod, minimalAction = "REPLACE", maxSurge } = updatePolicyOf(pass);
  if (replacementMethod === "RECREATE" || minimalAction !== "REPLACE" || isZero(named.maxSurge)) return overlay;
  if (!named.maxUnavailable) overlay.set(`${POLICY}.maxUnavailable`, { fixed: 0 });
  if (isZero(maxSurge) || `${POLICY}.maxSurge` in pass.record.borrowed) {
    overlay.set(`${POLICY}.maxSurge`, named.maxSurge ?? { fixed: zoneCountOf(pass) });
  }
  return overlay;
}

/** The group has the new template only while VMs are being given it, so that repair and scale-out cannot spread it. */
function orderedVersions(pass: Pass, rollout: Rollout, stable: StableRevision, waves: Wave[]): WantedVersions {
  const { record, vms } = pass;
  const aboutToOrder = waves.some((wave) => wave.purpose === "rollout" && readyToOrder(pass, wave).length > 0);
  const stillTaking = vms.some((vm) => {
    const disruption = own(record.disrupted, vm.name);
    const shown = vm.boot !== undefined && vm.boot !== disruption?.boot && sameResource(vm.template, rollout.template);
    return disruption?.stage === "ordered" && disruption.goal === rollout.template && !shown;
  });
  const open =
    !headsForStable(record, rollout) && !isHeld(rollout) && (inLastStretch(rollout) || aboutToOrder || stillTaking);
  return [{ name: stable.versionName, instanceTemplate: open ? rollout.template : stable.template }];
}

/** Google's updater stands aside, and a replaced VM keeps its name so that it can be seen back. */
function orderedPolicy(pass: Pass): Fields {
  const overlay: Fields = new Map<string, unknown>([
    [`${POLICY}.type`, "OPPORTUNISTIC"],
    [`${POLICY}.replacementMethod`, "RECREATE"],
    [`${POLICY}.maxSurge`, { fixed: 0 }],
  ]);
  if (isZero(updatePolicyOf(pass).maxUnavailable) || `${POLICY}.maxUnavailable` in pass.record.borrowed) {
    overlay.set(`${POLICY}.maxUnavailable`, { fixed: zoneCountOf(pass) });
  }
  return overlay;
}

/** Lists what is left of the rollout as one change. */
export function listRollout(pass: Pass): void {
  const { record, vms } = pass;
  const { rollout, stable } = record;
  if (!isActive(rollout) || rollout.strategy === "direct" || !stable) return;
  const returning = headsForStable(record, rollout);
  const [from, to] = returning ? [rollout.template, stable.template] : [stable.template, rollout.template];
  const { steps, counts } = rollout;
  const route = [...steps.keys(), steps.length]
    .filter((index) => !isMerged(steps, index, counts.size))
    .map((index) => describeStep(steps, index, counts.size));
  const summary = returning
    ? `roll back to ${nameOf(to)} (${rollout.strategy})`
    : `roll out ${nameOf(to)} (${rollout.strategy}): ${route.join(", ")}`;
  const behind = inDisruptionOrder(
    pass,
    vms.filter((vm) => vm.pool === "running" && !sameResource(vm.template, to)),
  );
  const effect = (updatePolicyOf(pass).minimalAction ?? "REPLACE") === "REPLACE" ? "replace" : "restart";
  pass.changes.push({
    resource: "rollout",
    action: "update",
    summary,
    fields: [{ path: "manager.instanceTemplate", from: nameOf(from), to: nameOf(to) }],
    vms: behind.map(({ name }) => ({ name, effect })),
    keeps: behind.flatMap((vm) => preservedOn(vm).map(({ label }) => label)),
  });
  if (rollout.unverified) pass.warnings.push("the rollout is unverified: there is no health check and no check");
}
