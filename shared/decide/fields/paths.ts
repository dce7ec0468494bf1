import { matchesPath } from "../../manifest/server-defaults.ts";
import { isFields } from "../../manifest/values.ts";
import type { Body } from "../../model/compute.ts";
import { own } from "../../model/own.ts";
import type { FieldChange } from "../../model/status.ts";

/** Values by dotted path, such as `manager.updatePolicy.type`. Null means "cleared". */
export type Fields = Map<string, unknown>;

/** Objects that mean something by existing, and so are removed whole. */
const ENTRIES = [
  "manager.autoHealingPolicies",
  "manager.statefulPolicy.preservedState.*.*",
  "manager.instanceFlexibilityPolicy.instanceSelections.*",
  "autoscaler.autoscalingPolicy.cpuUtilization",
  "autoscaler.autoscalingPolicy.loadBalancingUtilization",
  "autoscaler.autoscalingPolicy.scaleInControl",
  "autoscaler.autoscalingPolicy.scalingSchedules.*",
  "preservedState.disks.*",
  "preservedState.internalIPs.*",
  "preservedState.externalIPs.*",
];

/** The one list that paths go into. Anywhere else, a part such as `0` is a key of a map. */
const POLICY_LIST = "manager.autoHealingPolicies";

/** Objects whose keys exclude each other, so that they are one value. */
const FIXED_OR_PERCENT = /\.(updatePolicy\.(maxSurge|maxUnavailable)|scaleInControl\.maxScaledInReplicas)$/;

export function isWithin(path: string, parent: string): boolean {
  return path === parent || path.startsWith(`${parent}.`);
}

/** The value of an entry's own path: it stands for "exists", whatever the entry holds. */
export function isEntryMark(value: unknown): boolean {
  return isFields(value) && Object.keys(value).length === 0;
}

/** Arrays are single values, as they are in a merge patch, except the list of one autohealing policy. */
export function flatten(path: string, value: unknown, fields: Fields = new Map()): Fields {
  if (value === undefined) return fields;
  const isPolicyList = path === POLICY_LIST && Array.isArray(value) && value.length > 0;
  if (!isPolicyList && (!isFields(value) || FIXED_OR_PERCENT.test(path))) return fields.set(path, value);
  if (ENTRIES.some((pattern) => matchesPath(pattern, path))) fields.set(path, {});
  for (const [key, item] of Object.entries(value as Body)) flatten(`${path}.${escaped(key)}`, item, fields);
  return fields;
}

/** No key that a manifest can have is changed by this, so stored paths keep their meaning. */
function escaped(key: string): string {
  return key.replaceAll("%", "%25").replaceAll(".", "%2E");
}

/** The keys that lead from the resource to the value. */
function keysOf(path: string): string[] {
  const keys = path.split(".").slice(1);
  return path.includes("%") ? keys.map((key) => key.replaceAll("%2E", ".").replaceAll("%25", "%")) : keys;
}

/** `root` is the object that the path's first part names. */
export function valueAt(root: unknown, path: string): unknown {
  let value = root;
  for (const key of keysOf(path)) {
    value = typeof value === "object" && value !== null ? own(value as Body, key) : undefined;
  }
  return value;
}

function setAt(root: Body, path: string, value: unknown): void {
  const keys = keysOf(path);
  const last = keys.pop() ?? "";
  let parent = root;
  for (const [index, key] of keys.entries()) {
    if (own(parent, key) === undefined) parent[key] = index === 0 && isWithin(path, POLICY_LIST) ? [] : {};
    parent = parent[key] as Body;
  }
  if (value === undefined) delete parent[last];
  else parent[last] = structuredClone(value);
}

/** A copy of `root` with the changes made. */
export function withChanges<Root extends object>(root: Root, changes: FieldChange[]): Root {
  const changed = structuredClone(root);
  for (const { path, to } of changes) setAt(changed as Body, path, to);
  return changed;
}

/** The JSON merge patch that makes the changes to `root`. */
export function mergePatch(root: object, changes: FieldChange[]): Body {
  const patch: Body = {};
  for (const { path, from, to } of changes) {
    if (path.startsWith(`${POLICY_LIST}.`)) setAt(patch, POLICY_LIST, valueAt(withChanges(root, changes), POLICY_LIST));
    else if (to === undefined) setAt(patch, path, Array.isArray(from) ? [] : null);
    else if (FIXED_OR_PERCENT.test(path)) setAt(patch, path, { fixed: null, percent: null, ...(to as Body) });
    else setAt(patch, path, to);
  }
  return patch;
}
