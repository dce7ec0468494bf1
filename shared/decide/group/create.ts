import { nameOf } from "../../manifest/links.ts";
import type { FieldChange } from "../../model/status.ts";
import { shouldClose } from "../fields/drift.ts";
import { isEntryMark, withChanges } from "../fields/paths.ts";
import { withSendableLimits, withSendableSizes } from "../fields/percentages.ts";
import { configWork, decideConfigs } from "../instances/configs.ts";
import { zonesForDisks } from "../instances/zones.ts";
import { type Pass, permits } from "../pass.ts";
import { SAVED_SIZE, sizeDemand } from "../size/demand.ts";
import { countOf } from "../wording.ts";
import { decideAutoscaler } from "./autoscaler.ts";
import { wantedManagerFields } from "./implied.ts";
import { namedInstances, wantsState } from "./traits.ts";
import { manifestVersions, steadyVersions, withNames } from "./versions.ts";

/** Confirmed while the group exists, so that its going is drift. */
export const GROUP_EXISTS = "exists";

/** The group is not there: make it, and list what will follow. */
export function decideCreation(pass: Pass): void {
  const { record, group } = pass;
  const { manager, autoscaler } = record.intent.spec;
  if (!manager || !permits(record.intent, "Create")) {
    const fix = manager ? "add Create to spec.management.policies" : "add spec.manager";
    const message = `${record.group} does not exist; check its name and location, or ${fix} to create it`;
    pass.obstacles.push({ kind: "refusal", reason: "GroupNotFound", message });
    return;
  }
  if (!shouldClose(pass, { path: "manager", to: group.name }, true, GROUP_EXISTS)) return;

  // Nothing that was seen of an earlier group with this name holds for the new one.
  Object.assign(record, { creating: true, confirmed: {}, borrowed: {}, asleep: [], disrupted: {} });
  delete record.sizeReached;
  if (!record.stable) delete record.rollout?.begun;
  for (const instance of Object.values(record.instances)) {
    delete instance.joined;
    if (!instance.removal) delete instance.confirmed;
  }

  const size = manager.targetSize ?? autoscaler?.autoscalingPolicy.minNumReplicas ?? namedInstances(record).length;
  const demand = sizeDemand(record, pass.now);
  const scheduled = demand?.standby || wantsState(record) ? undefined : demand?.size;
  if (scheduled !== undefined) record.borrowed[SAVED_SIZE] = size;
  // Named VMs raise the size as they are made; the unnamed ones follow them.
  const targetSize = namedInstances(record).length > 0 ? 0 : (scheduled ?? size);
  const scale = { now: targetSize, whole: scheduled ?? size };
  const versions = withSendableSizes(withNames(steadyVersions(pass) ?? manifestVersions(pass), []), scale);
  const wanted = [...wantedManagerFields(pass)].map(([path, to]): FieldChange => ({ path, to }));
  const named = [...withSendableLimits(pass, wanted, scale), ...zonesForDisks(pass)];
  const body = withChanges(
    { name: group.name, baseInstanceName: group.name, versions, targetSize },
    named.filter(({ path }) => path !== "manager.autoHealingPolicies"),
  );

  const templates = versions.map((version) => nameOf(version.instanceTemplate)).join(" and ");
  const summary = `create the group with ${countOf(scheduled ?? size)} from ${templates}`;
  const fields = [
    { path: "manager.versions", to: versions },
    { path: "manager.targetSize", to: scheduled ?? size },
    ...named.filter(({ to }) => !isEntryMark(to)),
  ];
  pass.changes.push({ resource: "manager", action: "create", summary, fields });
  pass.proposals.push({ kind: "manager", summary, call: { method: "insert", body } });
  decideAutoscaler(pass, new Map(), false);
  decideConfigs(pass, configWork(pass));
}
