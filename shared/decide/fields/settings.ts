import type { Spec } from "../../manifest/types.ts";
import { isFields } from "../../manifest/values.ts";
import { sameJson } from "../../model/digest.ts";
import { isTombstone, isWanted } from "../../model/intent.ts";
import { own } from "../../model/own.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { FieldChange } from "../../model/status.ts";
import { namesOf } from "../../model/wording.ts";

// Drover's own settings never reach Compute, so they are compared with the last manifest and not with the live group.

type Block = Record<string, unknown>;

/** The keys of a spec that are not compared with Compute. A new one is a setting until it is listed here. */
function settingsIn({ template: _t, manager: _m, autoscaler: _a, instances: _i, ...settings }: DeepReadonly<Spec>) {
  return settings;
}

/** How applying this spec and these labels would change the group's settings. */
export function groupSettingChanges(
  previous: ReadonlyRecord | undefined,
  spec: DeepReadonly<Spec>,
  labels: Record<string, string> | undefined,
): FieldChange[] {
  const before = previous && !isTombstone(previous) ? previous.intent : undefined;
  return settingChanges({ labels: before?.labels, ...settingsIn(before?.spec ?? {}) }, { labels, ...settingsIn(spec) });
}

/** The same for the named VMs that stay: how each may be updated, and what becomes of it once it is removed. */
export function instanceSettingChanges(previous: ReadonlyRecord | undefined, next: ReadonlyRecord): FieldChange[] {
  return Object.entries(next.intent.instances).flatMap(([name, after]) => {
    const before = own(previous?.intent.instances, name);
    if (!before || !isWanted(before) || !isWanted(after)) return [];
    const [from, to] = [before, after].map(({ spec: { preservedState: _state, ...settings } }) => settings);
    return changesAt(`instances.${name}`, from, to);
  });
}

/** The differences by dotted path. Items that have a `name` go by it, and any other list is one value. */
export function settingChanges(before: Block, after: Block): FieldChange[] {
  return keysOf(before, after).flatMap((key) => changesAt(key, own(before, key), own(after, key)));
}

function changesAt(path: string, from: unknown, to: unknown): FieldChange[] {
  if (sameJson(from, to)) return [];
  const parts = changesWithin(path, from, to);
  return parts.length > 0 ? parts : [{ path, from, to }];
}

function changesWithin(path: string, from: unknown, to: unknown): FieldChange[] {
  const [before = {}, after = {}] = [from, to];
  if (isFields(before) && isFields(after)) {
    return settingChanges(before, after).map((change) => ({ ...change, path: `${path}.${change.path}` }));
  }
  const [was = [], is = []] = [from, to];
  return isNamedList(was) && isNamedList(is) ? itemChanges(path, was, is) : [];
}

function itemChanges(path: string, before: { name: string }[], after: { name: string }[]): FieldChange[] {
  const [from, to] = [namesOf(before), namesOf(after)];
  const names = [...new Set([...from, ...to])];
  const changes = names.flatMap((name) => {
    const [was, is] = [before, after].map((items) => items.find((item) => item.name === name));
    return was && is ? changesAt(`${path}.${name}`, was, is) : [{ path: `${path}.${name}`, from: was, to: is }];
  });
  // Order breaks a tie between schedules, and is the whole point of a pipeline's stages.
  const ifAppended = names.filter((name) => to.includes(name));
  return sameJson(ifAppended, to) ? changes : [...changes, { path, from, to }];
}

function isNamedList(value: unknown): value is { name: string }[] {
  if (!Array.isArray(value)) return false;
  const names = value.map((item) => (isFields(item) ? item.name : undefined));
  return names.every((name) => typeof name === "string") && new Set(names).size === names.length;
}

function keysOf(before: Block, after: Block): string[] {
  return [...new Set([...Object.keys(before), ...Object.keys(after)])];
}
