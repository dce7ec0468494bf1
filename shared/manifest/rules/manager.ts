import type { FixedOrPercent, ManagerSpec, Spec, UpdatePolicy, VersionSpec } from "../types.ts";
import { actionOrder, exactlyOne, type Findings, repeats } from "./finding.ts";

export const UPDATE_POLICY = ["manager", "updatePolicy"];
const VERSIONS = ["manager", "versions"];

export function amountOf(size: FixedOrPercent | undefined): number | undefined {
  return size?.fixed ?? size?.percent;
}

export const NEEDS_REPAIRS = "needs repairs; set manager.instanceLifecyclePolicy.defaultActionOnFailure to REPAIR";

export function repairsAreOff(manager: ManagerSpec | undefined): boolean {
  return manager?.instanceLifecyclePolicy?.defaultActionOnFailure === "DO_NOTHING";
}

export function* managerFindings({ manager, management, template }: Spec): Findings {
  if (management?.policies && !management.policies.includes("Observe")) {
    const path = ["management", "policies"];
    yield { path, message: "needs Observe, because Drover reads a group before anything else", absent: [path] };
  }
  if (!manager) return;

  // The rule is withheld where a `template` was typed that could not be read.
  for (const finding of template ? [] : exactlyOne(manager, ["instanceTemplate", "versions"], ["manager"])) {
    yield finding.absent ? { ...finding, absent: [...finding.absent, ["template"]] } : finding;
  }
  if (manager.versions) yield* versionFindings(manager.versions, manager);
  if (manager.updatePolicy) yield* updatePolicyFindings(manager.updatePolicy);
  if ((manager.autoHealingPolicies?.length ?? 0) > 1) {
    yield { path: ["manager", "autoHealingPolicies"], message: "has several entries, but a group takes only one" };
  }
  const ports = (manager.namedPorts ?? []).map(({ name, port }) => `${name}:${port}`);
  yield* repeats(ports, (index) => ["manager", "namedPorts", index]);
}

function* versionFindings(versions: VersionSpec[], manager: ManagerSpec): Findings {
  if (versions.length > 2) {
    yield { path: VERSIONS, message: `has ${versions.length} entries, but a group runs at most two versions` };
  }
  const remainders = versions.filter((version) => version.targetSize === undefined).length;
  if (remainders !== 1) {
    const message = `needs exactly one version without targetSize, to take the remaining VMs, but has ${remainders}`;
    yield { path: VERSIONS, message, absent: [VERSIONS] };
  }
  for (const [index, { targetSize }] of versions.entries()) {
    yield* exactlyOne(targetSize, ["fixed", "percent"], [...VERSIONS, index, "targetSize"]);
  }
  yield* repeats(
    versions.map(({ name }) => name || undefined),
    (index) => [...VERSIONS, index, "name"],
  );

  const refuser = whatRefusesTwoVersions(manager);
  if (versions.length > 1 && refuser) {
    const message = `has two versions, which ${refuser} does not allow; use instanceTemplate with a rollout`;
    yield { path: VERSIONS, message };
  }
}

function whatRefusesTwoVersions({ distributionPolicy, standbyPolicy }: ManagerSpec): string | undefined {
  const shape = distributionPolicy?.targetShape ?? "EVEN";
  if (shape !== "EVEN") return `targetShape ${shape}`;
  return standbyPolicy?.mode === "SCALE_OUT_POOL" ? "standby mode SCALE_OUT_POOL" : undefined;
}

function* updatePolicyFindings(policy: UpdatePolicy): Findings {
  yield* exactlyOne(policy.maxSurge, ["fixed", "percent"], [...UPDATE_POLICY, "maxSurge"]);
  yield* exactlyOne(policy.maxUnavailable, ["fixed", "percent"], [...UPDATE_POLICY, "maxUnavailable"]);
  yield* actionOrder(policy, UPDATE_POLICY);

  const surge = amountOf(policy.maxSurge);
  const recreates = policy.replacementMethod === "RECREATE";
  if (recreates && surge) {
    const message = "is above 0, but replacementMethod RECREATE reuses each VM's name; set it to {fixed: 0}";
    yield { path: [...UPDATE_POLICY, "maxSurge"], message };
  }
  if (amountOf(policy.maxUnavailable) === 0 && (recreates || surge === 0)) {
    const cause = recreates ? "replacementMethod RECREATE" : "maxSurge 0";
    const message = `is 0, so with ${cause} no VM could ever be updated; raise it`;
    yield { path: [...UPDATE_POLICY, "maxUnavailable"], message };
  }
}
