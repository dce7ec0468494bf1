import { nameOf } from "../../manifest/links.ts";
import type { ComputeCall } from "../../model/compute.ts";
import { inState } from "../../model/intent.ts";
import { newLiveGroup } from "../../model/live-group.ts";
import type { GroupRecord, ReadonlyRecord } from "../../model/record.ts";
import type { FieldChange } from "../../model/status.ts";
import { countOf } from "../../model/wording.ts";
import { isEntryMark, withChanges } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { combine, type Found, obstacle } from "../group/findings.ts";
import { permits, repairsDrift } from "../group/permissions.ts";
import { namedInstances, wantsState } from "../group/traits.ts";
import { manifestVersions, steadyVersions } from "../group/versions.ts";
import { proposeConfigs } from "../instances/configs.ts";
import { configWork } from "../instances/work.ts";
import { zonesForDisks } from "../instances/zones.ts";
import { proposeAutoscaler } from "../resources/autoscaler.ts";
import { wantedManagerFields } from "../resources/implied.ts";
import { VERSIONS } from "../resources/percentages.ts";
import { restatePercentages } from "../resources/restate.ts";
import { withNames } from "../resources/versions.ts";
import { sizeDemand } from "../size/demand.ts";

function mayCreate({ intent }: ReadonlyRecord): boolean {
  return intent.spec.manager !== undefined && permits(intent, "Create");
}

/** For a group that is not there. One that was there is made again only where drift is repaired. */
export function shouldCreate(record: ReadonlyRecord): boolean {
  return mayCreate(record) && (!record.live.exists || repairsDrift(record));
}

/** Nothing that was seen of an earlier group with this name holds for a new one. */
export function forgetLiveGroup(record: GroupRecord): void {
  const { intent, rollouts } = record;
  record.live = { ...newLiveGroup(), creating: true };
  if (!rollouts.stable) delete rollouts.begun;
  for (const [name, instance] of Object.entries(intent.instances)) {
    if (instance.state === "inEffect") intent.instances[name] = inState(instance, { state: "pending" });
  }
}

/** The group is not there: make it, and list what will follow. */
export function proposeCreation(facts: Facts): Found {
  const { record, group } = facts;
  if (!mayCreate(record)) {
    const fix = record.intent.spec.manager ? "add Create to spec.management.policies" : "add spec.manager";
    const message = `${record.group} does not exist; check its name and location, or ${fix} to create it`;
    return obstacle("refusal", "GroupNotFound", message);
  }
  const drift = facts.vanished ? [{ path: "manager", to: group.name }] : [];
  if (!shouldCreate(record)) return { drift };
  if (record.intent.spec.template && !steadyVersions(facts)) {
    const { reason, message } = facts.releaseRefusal ?? { reason: "NoTemplate", message: "it has no template yet" };
    return combine({ drift }, obstacle("failure", reason, `cannot create the group: ${message}`));
  }
  const configs = configWork(facts);
  return combine(
    { drift },
    insert(facts),
    proposeAutoscaler(facts, new Map()),
    configs.found,
    proposeConfigs(facts, configs.open, false).found,
  );
}

function insert(facts: Facts): Found {
  const { record, group } = facts;
  const { manager, autoscaler } = record.intent.spec;
  const usual = manager?.targetSize ?? autoscaler?.autoscalingPolicy.minNumReplicas ?? namedInstances(record).length;
  const demand = sizeDemand(record, facts.now);
  const scheduled = demand?.standby || wantsState(record) ? undefined : demand?.size;
  const size = scheduled ?? usual;
  // Named VMs raise the size as they are made; the unnamed ones follow them.
  const targetSize = namedInstances(record).length > 0 ? 0 : size;
  const versions = withNames(steadyVersions(facts) ?? manifestVersions(facts), []);
  const zones = zonesForDisks(facts);
  const wanted = [...wantedManagerFields(facts)].map(([path, to]): FieldChange => ({ path, to }));
  const named = [...wanted, ...(zones ? [zones.field] : [])];
  const declared = [
    { path: VERSIONS, to: versions },
    ...named.filter(({ path }) => path !== "manager.autoHealingPolicies"),
  ];
  const { fallbacks, advice } = restatePercentages(facts, declared, { now: targetSize, split: size });
  const callWith = (fields: FieldChange[]): ComputeCall => ({
    method: "insert",
    body: withChanges({ name: group.name, baseInstanceName: group.name, targetSize }, fields),
  });

  const templates = versions.map((version) => nameOf(version.instanceTemplate)).join(" and ");
  const summary = `create the group with ${countOf(size)} from ${templates}`;
  const fields = [
    { path: VERSIONS, to: versions },
    { path: "manager.targetSize", to: size },
    ...named.filter(({ to }) => !isEntryMark(to)),
  ];
  return {
    changes: [{ resource: "manager", action: "create", summary, fields }],
    proposals: [{ kind: "manager", summary, call: callWith(declared), fallbacks: fallbacks.map(callWith), advice }],
    warnings: zones ? [zones.warning] : [],
    memory: scheduled === undefined ? [] : [{ live: { size: { borrowed: usual } } }],
  };
}
