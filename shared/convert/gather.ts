import { type GroupId, groupKey } from "../manifest/group-id.ts";
import { canonicalJson, sameJson } from "../model/digest.ts";
import type { Findings } from "./findings.ts";
import type { Part } from "./part.ts";

/** All that the input says about one group. */
export interface GroupParts {
  id: GroupId;
  manager?: Part;
  autoscaler?: Part;
  configs: Map<string, Part>;
}

export type Defaults = Partial<Pick<GroupId, "project" | "location">>;

/** Puts each autoscaler and per-instance config with its group, whether or not the input holds that group. */
export function gather(parts: Part[], defaults: Defaults, findings: Findings): GroupParts[] {
  const groups = new Map<string, GroupParts>();
  const add = (part: Part, id: GroupId | undefined): void => {
    if (!id) return;
    const group = groups.get(groupKey(id)) ?? { id, configs: new Map() };
    groups.set(groupKey(id), group);
    join(group, part, findings);
  };

  const managers = parts.filter((part) => part.role === "manager");
  const ids = new Map(managers.map((manager) => [manager, completeId(manager, defaults, findings)]));
  for (const [manager, id] of ids) add(manager, id);

  for (const part of parts.filter(({ role }) => role !== "manager")) {
    const owners = managers.filter((manager) => mayBelongTo(part, ids.get(manager) ?? manager.group));
    const [owner] = owners;
    if (new Set(owners.map((manager) => canonicalJson(ids.get(manager)))).size > 1) {
      const labels = owners.map((manager) => manager.source.label).join(" or ");
      findings.problem(
        part.source,
        `could belong to ${labels}; name its group in full, or convert one group at a time`,
      );
    } else {
      add(part, owner ? ids.get(owner) : completeId(part, defaults, findings));
    }
  }
  return [...groups.values()];
}

function mayBelongTo({ group, role, observed }: Part, manager: Partial<GroupId>): boolean {
  const agrees = (key: keyof GroupId): boolean => !group[key] || !manager[key] || group[key] === manager[key];
  // gcloud lists per-instance configs without naming their group.
  const isNamed = group.name !== undefined || (role === "config" && observed);
  return isNamed && agrees("name") && agrees("location") && agrees("project");
}

function completeId({ group, source, role }: Part, defaults: Defaults, findings: Findings): GroupId | undefined {
  const { name, project = defaults.project, location = defaults.location } = group;
  if (name && project && location) return { name, project, location };
  // An unresolved reference has been reported already, and is the real fault.
  if (!name && findings.hasProblem(source)) return undefined;
  if (!name) findings.problem(source, role === "manager" ? "has no name; add one" : "does not name its group; add it");
  else if (!project) findings.problem(source, "does not say which project it is in; pass --project");
  else findings.problem(source, "does not say which zone or region it is in; pass --location");
  return undefined;
}

function join(group: GroupParts, part: Part, findings: Findings): void {
  const earlier = part.role === "config" ? group.configs.get(part.name ?? "") : group[part.role];
  if (earlier && !sameJson([earlier.name, earlier.body], [part.name, part.body])) {
    const first = `${earlier.source.label} in ${earlier.source.document.file}`;
    findings.problem(part.source, `${first} already describes this ${part.role} of ${groupKey(group.id)}; keep one`);
  } else if (part.role !== "config") {
    group[part.role] = part;
  } else if (part.name) {
    group.configs.set(part.name, part);
  } else if (!findings.hasProblem(part.source)) {
    findings.problem(part.source, "does not name its VM; add name");
  }
}
