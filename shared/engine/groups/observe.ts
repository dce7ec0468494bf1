import { isInDoubt, quietAt } from "../../decide/calls/action.ts";
import { templatesToReview } from "../../decide/gate/foreseen.ts";
import { propertiesToInspect } from "../../decide/group/all-instances-config.ts";
import type { Snapshot, Trace } from "../../decide/group/observed.ts";
import { withRunningTemplates } from "../../decide/group/running-template.ts";
import { assembleVms, vmName } from "../../decide/group/vm.ts";
import { bootDisksToRead } from "../../decide/rollout/boot-disk.ts";
import { recallTemplates } from "../../decide/rollout/recall.ts";
import {
  membersToInspect,
  needsConfigs,
  needsResizeRequests,
  templatesOfVms,
  templatesToCheck,
} from "../../decide/stages/observe.ts";
import { surplusToRead } from "../../decide/templates/removal.ts";
import { groupId } from "../../manifest/group-id.ts";
import { nameOf, zoneOf } from "../../manifest/links.ts";
import { parseLink } from "../../manifest/parse-link.ts";
import { ComputeError, type ManagedInstance, takesRequestId } from "../../model/compute.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { Compute } from "../ports.ts";
import { readInstances } from "./instances.ts";
import { lookUp, readReleases } from "./look-up.ts";

export async function traceAction(
  compute: Compute,
  { calls: { action }, group }: GroupRecord,
  now: number,
): Promise<Trace> {
  // A template's operations are where the template is.
  const place = action?.template
    ? { ...groupId(group), location: parseLink(action.template)?.location ?? "global" }
    : groupId(group);
  if (action?.operation) return { operation: await compute.getOperation(place, action.operation) };
  if (!action || !isInDoubt(action) || now < quietAt(action)) return {};
  const requestId = takesRequestId(action.method) ? action.requestId : undefined;
  return { candidates: await compute.listOperations(place, requestId) };
}

/** Undefined if the group is gone. */
export function listMembers(compute: Compute, { group }: GroupRecord): Promise<ManagedInstance[] | undefined> {
  return compute.listManagedInstances(groupId(group)).catch((error) => {
    if (error instanceof ComputeError && error.status === 404) return undefined;
    throw error;
  });
}

/** When a pass began to read, and the members if it has listed them already. */
interface PassSoFar {
  readAt: number;
  members?: ManagedInstance[];
}

/**
 * Reads the group whole, or throws. `forReview` also reads the templates that the record would use. Only a `pass` may
 * recall templates in place of reading them.
 */
export async function readGroup(
  compute: Compute,
  stored: GroupRecord,
  forReview = false,
  pass?: PassSoFar,
): Promise<Snapshot> {
  const group = groupId(stored.group);
  const manager = await compute.getManager(group);
  const { planned: record, ...own } = await readReleases(compute, stored, manager);
  const { autoscaler: named } = record.intent.spec;
  const attached = manager?.status?.autoscaler;
  const autoscalerName = attached ? nameOf(attached) : named && (named.name ?? group.name);
  const paths = new Set([
    ...(manager ? templatesToCheck(record, manager) : []),
    ...(forReview || record.intent.unreviewed ? templatesToReview(record, !manager) : []),
  ]);
  const unread = [...paths].filter((path) => own.templates[path] === undefined);
  const { templates: known, recalled } =
    (manager && pass && recallTemplates(record, manager, unread, pass.readAt)) ?? {};
  const [autoscaler, members, configs, resizeRequests, templates] = await Promise.all([
    autoscalerName ? compute.getAutoscaler(group, autoscalerName) : undefined,
    manager ? (pass?.members ?? compute.listManagedInstances(group)) : [],
    manager && needsConfigs(record, manager) ? compute.listInstanceConfigs(group) : [],
    manager && needsResizeRequests(record, manager) ? compute.listResizeRequests(group) : undefined,
    readTemplates(compute, unread, { ...known, ...own.templates }),
  ]);
  const toInspect = manager ? membersToInspect(record, manager, members) : [];
  const instances = await readInstances(
    compute,
    group.project,
    toInspect.map((member) => ({ name: vmName(member), zone: zoneOf(member.instance) })),
    manager && propertiesToInspect(record, manager),
  );
  const vms = manager ? withRunningTemplates(record, manager, assembleVms(manager, members, configs, instances)) : [];
  const snapshot = { ...own, manager, autoscaler, vms, resizeRequests, templates, recalled, answers: {} };
  const surplus = forReview ? [] : surplusToRead(record, snapshot);
  const [ofVms, bootImages, lookups] = await Promise.all([
    readTemplates(compute, templatesOfVms(record, snapshot)),
    readImages(compute, bootDisksToRead(record, snapshot)),
    lookUp(compute, surplus, own.lookups),
  ]);
  return { ...snapshot, templates: { ...templates, ...ofVms }, bootImages, lookups };
}

export async function readRecalled(compute: Compute, { recalled = [], ...snapshot }: Snapshot): Promise<Snapshot> {
  return { ...snapshot, templates: { ...snapshot.templates, ...(await readTemplates(compute, recalled)) } };
}

async function readTemplates(
  compute: Compute,
  paths: string[],
  known: Snapshot["templates"] = {},
): Promise<Snapshot["templates"]> {
  const read = paths
    .filter((path) => known[path] === undefined)
    .map(async (path) => [path, (await compute.getTemplate(path)) ?? null] as const);
  return { ...known, ...Object.fromEntries(await Promise.all(read)) };
}

/** One list for each zone or region that has any of the disks. */
async function readImages(compute: Compute, disks: string[]): Promise<Snapshot["bootImages"]> {
  const scopeOf = (disk: string): string => disk.replace(/\/disks\/[^/]+$/, "");
  const lists = [...new Set(disks.map(scopeOf))].map(async (scope) => {
    const found = await compute.listDisks(scope, disks.filter((disk) => scopeOf(disk) === scope).map(nameOf));
    return found.map(({ name, image }) => [`${scope}/disks/${name}`, image] as const);
  });
  return Object.fromEntries((await Promise.all(lists)).flat());
}
