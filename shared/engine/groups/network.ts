import { templatesToReview } from "../../decide/gate/foreseen.ts";
import { type Snapshot, templateAt } from "../../decide/group/observed.ts";
import { versionsOf } from "../../decide/group/versions.ts";
import { callsVms } from "../../manifest/endpoints.ts";
import { relativePath } from "../../manifest/links.ts";
import type { Cause } from "../../model/cause.ts";
import type { GroupRecord } from "../../model/record.ts";
import { networkRefusal } from "../../model/vm-access.ts";
import type { Ports } from "../ports.ts";

/** Refuses `http` calls for a group that they cannot reach. A group's networks never change, so any of its templates tells. */
export async function unreachableNetwork(
  { compute, settings: { vmAccess } }: Pick<Ports, "compute" | "settings">,
  record: GroupRecord,
  snapshot: Snapshot,
): Promise<Cause | undefined> {
  if (vmAccess?.network === undefined || !callsVms(record.intent.spec)) return undefined;
  const path = templatesToReview(record)[0] ?? versionsOf(snapshot.manager)[0]?.instanceTemplate;
  if (!path) return undefined;
  const template = templateAt(snapshot, path) ?? (await compute.getTemplate(relativePath(path)));
  const interfaces = template?.interfaces ?? [];
  // One that names only a subnet is judged by its VMs, at each call.
  const isKnown = interfaces.length > 0 && interfaces.every(({ network }) => network !== undefined);
  return isKnown ? networkRefusal("the group", interfaces, vmAccess) : undefined;
}
