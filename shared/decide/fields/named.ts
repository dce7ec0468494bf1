import type { GroupId } from "../../manifest/group-id.ts";
import { type Collection, fullUrl, resourcePath } from "../../manifest/links.ts";
import { serverDefault } from "../../manifest/server-defaults.ts";
import type { PreservedState, Spec } from "../../manifest/types.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import { type Fields, flatten, isEntryMark, isWithin } from "./paths.ts";

export const SCALING_POLICY = "autoscaler.autoscalingPolicy";
export const UPDATE_POLICY = "manager.updatePolicy";
/** The path of the whole resource, which is retired when the manifest drops it. */
export const WHOLE_AUTOSCALER = "autoscaler";

const LINKS: [RegExp, Collection][] = [
  [/^manager\.autoHealingPolicies\.0\.healthCheck$/, "healthChecks"],
  [/^manager\.targetPools$/, "targetPools"],
  [/^manager\.resourcePolicies\.workloadPolicy$/, "resourcePolicies"],
  [/^manager\.distributionPolicy\.zones$/, "zones"],
  [/^preservedState\.disks\.[^.]+\.source$/, "disks"],
  [/^preservedState\.[^.]+\.[^.]+\.ipAddress\.address$/, "addresses"],
];

const PRESERVED = /^manager\.statefulPolicy\.preservedState\.[^.]+\.[^.]+$/;

/** These have no "unset" state, so they keep their value when the manifest drops them. */
const NEVER_CLEARED = [
  "manager.baseInstanceName",
  "manager.distributionPolicy.zones",
  "manager.targetSizePolicy.mode",
  "autoscaler.autoscalingPolicy.minNumReplicas",
];

function withFullLinks(fields: Fields, group: GroupId): Fields {
  for (const [path, value] of fields) {
    const collection = LINKS.find(([pattern]) => pattern.test(path))?.[1];
    if (!collection) continue;
    const complete = (item: string | { zone: string }): unknown =>
      typeof item === "string" ? fullUrl(resourcePath(collection, item, group)) : { zone: complete(item.zone) };
    fields.set(path, Array.isArray(value) ? value.map(complete) : complete(String(value)));
  }
  return fields;
}

/** The template and the size are left out: each has a decision of its own. */
export function managerFields({ manager }: DeepReadonly<Spec>, group: GroupId): Fields {
  const { instanceTemplate: _template, versions: _versions, targetSize: _size, ...plain } = manager ?? {};
  return withFullLinks(flatten("manager", plain), group);
}

export function autoscalerFields({ autoscaler }: DeepReadonly<Spec>): Fields {
  return flatten("autoscaler", { ...autoscaler, name: undefined });
}

export function stateFields(state: PreservedState | undefined, group: GroupId): Fields {
  return withFullLinks(flatten("preservedState", state), group);
}

/** A policy names a disk or an address to have it kept, so its delete rule is Drover's even where none is given. */
export function unnamedDeleteRules(named: Fields): Fields {
  const entries = [...named.keys()].filter((path) => PRESERVED.test(path) && !named.has(`${path}.autoDelete`));
  return new Map(entries.map((path) => [`${path}.autoDelete`, "NEVER"]));
}

export function isInitOnly({ management }: DeepReadonly<Spec>, path: string): boolean {
  return management?.initOnly?.some((parent) => isWithin(path, parent)) ?? false;
}

/** The paths that Drover once named and must now clear. */
export function retire(retired: readonly string[], before: Iterable<string>, after: Fields): string[] {
  return [...new Set([...retired, ...before])].filter((path) => !after.has(path) && !NEVER_CLEARED.includes(path));
}

/** What retired paths go back to: the server's default, or nothing. */
export function clearedFields(retired: readonly string[], named: Fields, zoneCount: number): Fields {
  const pending = retired.filter((path) => !named.has(path));
  const setWhole = pending.length > 0 ? [...named.keys()].filter((path) => !isEntryMark(named.get(path))) : [];
  const covering = [...pending, ...setWhole];
  const outermost = pending.filter((path) => !covering.some((parent) => parent !== path && isWithin(path, parent)));
  return new Map(outermost.map((path) => [path, serverDefault(path, zoneCount) ?? null]));
}
