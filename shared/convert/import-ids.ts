import type { GroupId } from "../manifest/group-id.ts";
import { parseGroupReference } from "../manifest/group-reference.ts";
import { RESOURCE_NAME } from "../manifest/names.ts";

/** One thing that an id may name. With `instance`, it is that per-instance config of the group. */
export type ImportTarget = Partial<GroupId> & { name: string; resource: "manager" | "autoscaler"; instance?: string };

/** Every reading of an id, likeliest first: `a/b/c` may be a group, an autoscaler or a config. Empty if it has none. */
export function importTargets(id: string): ImportTarget[] {
  const text = id.trim().replace(/\/$/, "");
  const asGroupLink = text.replace(/\/(?:autoscalers|regionAutoscalers)\/(?=[^/]+$)/, "/instanceGroupManagers/");
  const whole = parseGroupReference(asGroupLink);
  if (whole && asGroupLink !== text) return [{ ...whole, resource: "autoscaler" }];

  const targets: ImportTarget[] = [];
  if (whole) targets.push({ ...whole, resource: "manager" });
  if (whole && !/\/instanceGroup(Manager)?s\//.test(text)) targets.push({ ...whole, resource: "autoscaler" });

  const lastSlash = text.lastIndexOf("/");
  const last = text.slice(lastSlash + 1);
  const parent = lastSlash > 0 && RESOURCE_NAME.test(last) ? parseGroupReference(text.slice(0, lastSlash)) : undefined;
  if (parent) targets.push({ ...parent, resource: "manager", instance: last });
  // The provider also takes `project/name` for a group.
  if (parent && !parent.location && !whole) targets.push({ project: parent.name, name: last, resource: "manager" });
  return targets;
}
