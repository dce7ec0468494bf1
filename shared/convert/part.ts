import type { GroupId } from "../manifest/group-id.ts";
import type { Policy } from "../manifest/types.ts";
import type { Findings, Source } from "./findings.ts";
import { placeIn, type Role } from "./kinds.ts";
import { type Reading, type Table, translate } from "./table.ts";
import { type Fields, fieldsOf, isBlank, isFields, isUserMap, mapFields, textOf } from "./values.ts";

export const ALL_POLICIES: Policy[] = ["Observe", "Create", "Update", "Delete"];
export const WITHOUT_DELETE: Policy[] = ["Observe", "Create", "Update"];

/** One resource of another tool, in the manifest's terms but not yet validated. */
export interface Part {
  role: Role;
  source: Source;
  /** As much of its group's identity as the resource states. */
  group: Partial<GroupId>;
  /** The resource's own. */
  name?: string;
  /** The `manager`, the `autoscaler` or one entry of `instances`. */
  body: Fields;
  policies: Policy[];
  /** The values were read back from Compute, and not written by a person. */
  observed: boolean;
  /** Paths in `body` that are set at creation only. */
  initOnly?: string[];
  timeouts?: Fields;
  connectionSecret?: string;
  /** Without instance keys, as a `removed` block takes it. */
  terraformAddress?: string;
  /** On a manager: its size was saved at a time when some of its configs may not have existed. */
  sizeMayBeStale?: boolean;
  /** On a manager: an autoscaler is attached, whether or not the input holds it. */
  autoscaled?: boolean;
  /** On a config: its tool would create the VM on top of the group's size. */
  addsToSize?: boolean;
}

export function readingOf(source: Source, findings: Findings, isReadBack: Reading["isReadBack"]): Reading {
  return {
    isReadBack,
    note: (message) => findings.note(source.label, message),
    problem: (message) => findings.problem(source, message),
  };
}

/** Splits a resource into the manifest's share of it, and what the table keeps under `tool`. */
export function readFields(fields: Fields, table: Table, reading: Reading): { body: Fields; tool: Fields } {
  const { tool, ...body } = translate(fields, table, reading);
  return { body: fieldsOf(tidy(body, "")), tool: fieldsOf(tool) };
}

/** The group that a resource is, or belongs to. `fallback` holds its provider's project and location. */
export function groupOf(role: Role, tool: Fields, fallback: Partial<GroupId>): Partial<GroupId> {
  const linked = placeIn(textOf(role === "manager" ? tool.selfLink : tool.group));
  const location = placeIn(textOf(tool.location));
  return {
    project: linked.project ?? placeIn(textOf(tool.project)).name ?? location.project ?? fallback.project,
    location: linked.location ?? location.name ?? fallback.location,
    name: role === "manager" ? (textOf(tool.name) ?? linked.name) : linked.name,
  };
}

const AMOUNTS = new Set(["targetSize", "maxSurge", "maxUnavailable", "maxScaledInReplicas"]);
/** Their entries mean something by being there, even with nothing in them. */
const NAMED_ENTRIES = new Set(["disks", "internalIPs", "externalIPs", "instanceSelections", "scalingSchedules"]);
const SIGNALS = new Set(["cpuUtilization", "loadBalancingUtilization"]);

/** Drops the blocks that came out empty, and the zero that a state puts beside a fixed number or a percentage. */
export function tidy(value: unknown, key: string): unknown {
  if (Array.isArray(value)) return value.map((item) => tidy(item, "") ?? {});
  if (!isFields(value) || isUserMap(key)) return value;
  if (NAMED_ENTRIES.has(key)) return mapFields(value, (entry) => tidy(entry, "") ?? {});

  const fields = mapFields(value, tidy);
  if (AMOUNTS.has(key) && fields.fixed !== undefined && fields.percent === 0) return { fixed: fields.fixed };
  if (AMOUNTS.has(key) && fields.percent !== undefined && fields.fixed === 0) return { percent: fields.percent };
  return isBlank(fields) && !SIGNALS.has(key) ? undefined : fields;
}
