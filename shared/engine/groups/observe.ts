import { isInDoubt, quietAt } from "../../decide/calls/action.ts";
import { templatesToReview } from "../../decide/commands/review.ts";
import type { Snapshot, Trace } from "../../decide/group/observed.ts";
import { withRunningTemplates } from "../../decide/group/running-template.ts";
import { assembleVms, vmName } from "../../decide/group/vm.ts";
import { membersToInspect, needsConfigs, needsResizeRequests, templatesToCheck } from "../../decide/stages/observe.ts";
import { type GroupId, groupId } from "../../manifest/group-id.ts";
import { nameOf, zoneOf } from "../../manifest/links.ts";
import { type InstanceFacts, type ManagedInstance, takesRequestId } from "../../model/compute.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { Compute } from "../ports.ts";

export async function traceAction(
  compute: Compute,
  { calls: { action }, group }: GroupRecord,
  now: number,
): Promise<Trace> {
  if (action?.operation) return { operation: await compute.getOperation(groupId(group), action.operation) };
  if (!action || !isInDoubt(action) || now < quietAt(action)) return {};
  const requestId = takesRequestId(action.method) ? action.requestId : undefined;
  return { candidates: await compute.listOperations(groupId(group), requestId) };
}

/** Reads the group whole, or throws. `forReview` also reads the templates that the record would use. */
export async function readGroup(compute: Compute, record: GroupRecord, forReview = false): Promise<Snapshot> {
  const group = groupId(record.group);
  const manager = await compute.getManager(group);
  const { autoscaler: named } = record.intent.spec;
  const attached = manager?.status?.autoscaler;
  const autoscalerName = attached ? nameOf(attached) : named && (named.name ?? group.name);
  const paths = new Set([
    ...(manager ? templatesToCheck(record, manager) : []),
    ...(forReview ? templatesToReview(record) : []),
  ]);
  const [autoscaler, members, configs, resizeRequests, templates] = await Promise.all([
    autoscalerName ? compute.getAutoscaler(group, autoscalerName) : undefined,
    manager ? compute.listManagedInstances(group) : [],
    manager && needsConfigs(record, manager) ? compute.listInstanceConfigs(group) : [],
    manager && needsResizeRequests(record, manager) ? compute.listResizeRequests(group) : undefined,
    Promise.all([...paths].map(async (path) => [path, (await compute.getTemplate(path)) ?? null] as const)),
  ]);
  const instances = await inspect(compute, group, manager ? membersToInspect(record, manager, members) : []);
  const vms = manager ? withRunningTemplates(record, manager, assembleVms(manager, members, configs, instances)) : [];
  return { manager, autoscaler, vms, resizeRequests, templates: Object.fromEntries(templates), answers: {} };
}

async function inspect(
  compute: Compute,
  group: GroupId,
  members: ManagedInstance[],
): Promise<Map<string, InstanceFacts | undefined>> {
  const zones = new Set(members.flatMap((member) => zoneOf(member.instance) ?? []));
  const lists = await Promise.all(
    [...zones].map((zone) => {
      const names = members.filter((member) => zoneOf(member.instance) === zone).map(vmName);
      return compute.listInstances(group.project, zone, names);
    }),
  );
  const found = new Map(lists.flat().map((instance) => [instance.name, instance]));
  return new Map(members.map((member) => [vmName(member), found.get(vmName(member))]));
}
