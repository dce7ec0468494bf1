import { type Source, within } from "../findings.ts";
import { type Kind, kindNamed } from "../kinds.ts";
import { type Fields, fieldsOf, listOf, textOf, valueAt } from "../values.ts";

/** A `count` index or a `for_each` key. */
export type InstanceKey = string | number;

/** One instance of a resource, from a plan or a state. */
export interface TerraformResource {
  source: Source;
  /** The module instance, such as `module.web["eu"]`. Empty at the root. */
  module: string;
  /** `TYPE.NAME`, or `data.TYPE.NAME`. */
  name: string;
  type: string;
  key?: InstanceKey;
  kind?: Kind;
  values: Fields;
  /** In a plan: mirrors `values`, with `true` for what only an apply will tell. */
  unknown?: Fields;
  /** In a plan: what will be done to it. */
  actions?: unknown[];
}

export function isTerraformOutput(value: Fields): boolean {
  const isStateFile = value.version !== undefined && Array.isArray(value.resources);
  return isStateFile || value.terraform_version !== undefined || value.format_version !== undefined;
}

export function resourcesIn(value: Fields, source: Source): TerraformResource[] {
  if (value.resource_changes) return planned(value, source);
  const key = value.values ? "values" : "planned_values";
  if (value[key]) return shown(valueAt(value, key, "root_module"), within(source, [key, "root_module"]));
  return saved(value, source);
}

/** From `show -json` of a plan. */
function planned(plan: Fields, source: Source): TerraformResource[] {
  return listOf(plan.resource_changes).flatMap((item, index) => {
    const entry = fieldsOf(item);
    const change = fieldsOf(entry.change);
    if (entry.deposed) return [];
    const resource = instance(entry, entry.module_address, entry.index, within(source, ["resource_changes", index]));
    const values = fieldsOf(change.after);
    return [{ ...resource, values, unknown: fieldsOf(change.after_unknown), actions: listOf(change.actions) }];
  });
}

/** From `show -json` of a state. */
function shown(module: unknown, source: Source): TerraformResource[] {
  const { address, resources, child_modules } = fieldsOf(module);
  const own = listOf(resources).flatMap((item, index) => {
    const entry = fieldsOf(item);
    const resource = instance(entry, address, entry.index, within(source, ["resources", index]));
    return entry.deposed_key ? [] : [{ ...resource, values: fieldsOf(entry.values) }];
  });
  const nested = listOf(child_modules).flatMap((child, index) =>
    shown(child, within(source, ["child_modules", index])),
  );
  return [...own, ...nested];
}

/** From a state file. */
function saved(state: Fields, source: Source): TerraformResource[] {
  return listOf(state.resources).flatMap((item, index) => {
    const entry = fieldsOf(item);
    return listOf(entry.instances).flatMap((each, position) => {
      const { index_key, attributes, deposed } = fieldsOf(each);
      const at = within(source, ["resources", index, "instances", position]);
      return deposed ? [] : [{ ...instance(entry, entry.module, index_key, at), values: fieldsOf(attributes) }];
    });
  });
}

function instance(
  entry: Fields,
  moduleAddress: unknown,
  index: unknown,
  at: Source,
): Omit<TerraformResource, "values"> {
  const type = textOf(entry.type) ?? "";
  const module = textOf(moduleAddress) ?? "";
  const name = `${entry.mode === "data" ? "data." : ""}${type}.${textOf(entry.name)}`;
  const key = typeof index === "string" || typeof index === "number" ? index : undefined;
  const address = `${module && `${module}.`}${name}${keySuffix(key)}`;
  const kind = type.startsWith("google_compute_") ? kindNamed(type.slice("google_compute_".length)) : undefined;
  return { source: within(at, [], address), module, name, type, key, kind };
}

export function keySuffix(key: InstanceKey | undefined): string {
  return key === undefined ? "" : `[${JSON.stringify(key)}]`;
}

export interface Step {
  name: string;
  key?: InstanceKey;
}

/** Splits an address or a reference at its dots: `module.web["a.b"].id` has three steps. */
export function stepsOf(address: string): Step[] {
  return [...address.matchAll(/([^.[\]]+)(?:\[(?:(\d+)|"((?:[^"\\]|\\.)*)")\])?/g)].map(
    ([, name = "", index, key]) => ({
      name,
      key: index === undefined ? key?.replace(/\\(.)/g, "$1") : Number(index),
    }),
  );
}

/** The module calls on the way to a module instance. */
export function callsTo(module: string): Step[] {
  return stepsOf(module).filter((_, index) => index % 2 === 1);
}
