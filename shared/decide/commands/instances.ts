import { groupId } from "../../manifest/group-id.ts";
import type { InstanceSpec, RemovalMode } from "../../manifest/types.ts";
import type { CommandOf } from "../../model/commands.ts";
import { sameJson } from "../../model/digest.ts";
import { own } from "../../model/own.ts";
import type { GroupRecord, InstanceIntent, Intent } from "../../model/record.ts";
import { retire, stateFields } from "../fields/named.ts";
import { countOf, listOf } from "../wording.ts";
import { accept, refuse, superseded, type Times, type Verdict } from "./verdict.ts";

export function putInstance(record: GroupRecord, name: string, spec: InstanceSpec, at: number): InstanceIntent {
  const group = groupId(record.group);
  const last = own(record.instances, name);
  const named = stateFields(spec.preservedState, group);
  const retired = retire(last?.retired ?? [], stateFields(last?.spec.preservedState, group).keys(), named);
  const unchanged = last !== undefined && !last.removal && sameJson(last.spec, spec);
  const instance = {
    at,
    spec,
    applied: last?.applied,
    joined: last?.removal && last.confirmed ? undefined : last?.joined,
    retired: retired.length > 0 ? retired : undefined,
    mayDestroy: unchanged ? last.mayDestroy : undefined,
  };
  record.instances[name] = instance;
  return instance;
}

export function removeInstance(instance: InstanceIntent, mode: RemovalMode | undefined, at: number): void {
  const removal = mode ?? instance.spec.onRemove ?? "removeStateLater";
  Object.assign(instance, { at, removal, confirmed: undefined, mayDestroy: undefined });
}

export function putInstances(record: GroupRecord, command: CommandOf<"instance.put">, { at }: Times): Verdict {
  const all = Object.entries(command.instances);
  const newer = all.filter(([name]) => at >= (own(record.instances, name)?.at ?? at));
  if (newer.length === 0) return superseded("a newer command");
  const members = new Set(record.status.instances.map(({ name }) => name));
  for (const [name, spec] of newer) {
    const instance = putInstance(record, name, spec, at);
    if (command.allowDestroy) instance.mayDestroy = true;
  }
  const added = newer.filter(([name]) => !members.has(name)).length;
  if (added > 0) {
    // New VMs may leave the group with as many too many, which is this command's doing and not drift.
    delete record.confirmed.size;
    if (command.allowDestroy) record.intent.mayShrink = widened(record.intent.mayShrink, added);
  }
  return accept(`put ${countOf(newer.length, "instance")}${leftOut(all.length - newer.length)}`);
}

export function removeInstances(record: GroupRecord, command: CommandOf<"instance.remove">, { at }: Times): Verdict {
  const configured = new Set(record.status.instances.filter(({ config }) => config).map(({ name }) => name));
  const unknown = command.names.filter((name) => !own(record.instances, name) && !configured.has(name));
  if (unknown.length > 0) {
    return refuse("UnknownInstance", `the group has no config for ${listOf(unknown)}; see drover instance list`);
  }
  const newer = command.names.filter((name) => at >= lastWantedAt(record, name));
  if (newer.length === 0) return superseded("a newer command");
  for (const name of newer) {
    const instance = own(record.instances, name) ?? putInstance(record, name, {}, at);
    removeInstance(instance, command.onRemove, at);
    if (command.allowDestroy) instance.mayDestroy = true;
    if (instance.removal === "deleteInstance") delete record.confirmed.size;
  }
  return accept(`removing ${countOf(newer.length, "instance")}${leftOut(command.names.length - newer.length)}`);
}

/** An apply puts back every instance that its manifest names, so it outranks an older removal even when it changed nothing. */
function lastWantedAt({ instances, intent }: GroupRecord, name: string): number {
  const instance = own(instances, name);
  if (!instance) return 0;
  return instance.applied !== undefined && !instance.removal ? Math.max(instance.at, intent.at) : instance.at;
}

function widened(grant: Intent["mayShrink"], by: number): Intent["mayShrink"] {
  if (grant === true) return grant;
  return by + (Array.isArray(grant) ? grant.length : (grant ?? 0));
}

function leftOut(count: number): string {
  return count > 0 ? `; a newer command had already set ${count} more` : "";
}
