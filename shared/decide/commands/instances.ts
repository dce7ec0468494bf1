import { groupId } from "../../manifest/group-id.ts";
import type { InstanceSpec, RemovalMode } from "../../manifest/types.ts";
import type { CommandOf } from "../../model/commands.ts";
import { digest, sameJson } from "../../model/digest.ts";
import { onlyRemoves } from "../../model/instance-patch.ts";
import {
  DROPPED,
  type InstanceIntent,
  inState,
  isWanted,
  removalOf,
  type ShrinkGrant,
  unfinishedChange,
} from "../../model/intent.ts";
import { own } from "../../model/own.ts";
import type { GroupRecord } from "../../model/record.ts";
import { accept, refuse, superseded, type Times, type Verdict } from "../../model/verdict.ts";
import { countOf, listOf } from "../../model/wording.ts";
import { retire, stateFields } from "../fields/named.ts";
import { isPaused, permits } from "../group/permissions.ts";
import { type Config, editedConfig, replacedConfig, setWholeAt, wasWantedAt } from "./instance-edits.ts";

type Changed = [name: string, instance: InstanceIntent];

export function putInstances(record: GroupRecord, command: CommandOf<"instance.put">, { at }: Times): Verdict {
  const changed = Object.entries(command.instances).flatMap(([name, spec]): Changed[] => {
    const last = own(record.intent.instances, name);
    return at >= setWholeAt(last) ? [[name, put(record, last, replacedConfig(last, spec, at))]] : [];
  });
  return setInstances(record, command, changed);
}

export function editInstances(record: GroupRecord, command: CommandOf<"instance.edit">, { at }: Times): Verdict {
  const changed = Object.entries(command.instances).flatMap(([name, patch]): Changed[] => {
    const last = own(record.intent.instances, name);
    const config = editedConfig(last, patch, at);
    if (!config) return [];
    if (onlyRemoves(patch) && !(last && isWanted(last))) return [[name, stillUnwanted(last, config)]];
    return [[name, granted(put(record, last, config), keepsGrant(last, config.spec))]];
  });
  return setInstances(record, command, changed);
}

/** There is no key to remove, so nothing is asked for. The edit is kept for an older put that is still on its way. */
function stillUnwanted(last: InstanceIntent | undefined, { at, edits }: Config): InstanceIntent {
  return last ? { ...last, edits } : { state: "removed", removal: "removeStateLater", at, spec: {}, edits };
}

/** Another's change that was granted goes on under an edit that leaves the disks and addresses as they are. */
function keepsGrant(last: InstanceIntent | undefined, spec: InstanceSpec): boolean {
  if (last?.state !== "pending" || !last.mayDestroy) return false;
  const [before, after] = [last.spec, spec].map(({ preservedState }) => ({ ...preservedState, metadata: undefined }));
  return sameJson(before, after);
}

function setInstances(
  record: GroupRecord,
  command: CommandOf<"instance.put" | "instance.edit">,
  newer: Changed[],
): Verdict {
  const { intent, live } = record;
  const all = Object.keys(command.instances);
  if (newer.length === 0) return superseded("a newer command");
  for (const [name, instance] of newer) {
    intent.instances[name] = granted(instance, command.allowDestroy && isWanted(instance));
  }
  const wanted = newer.filter(([, instance]) => isWanted(instance));
  const absent = newer.flatMap(([name, instance]) => (isWanted(instance) ? [] : name));
  const members = new Set(record.status.instances.map(({ name }) => name));
  const added = wanted.filter(([name]) => !members.has(name)).length;
  if (added > 0) {
    // New VMs may leave the group with as many too many, which is this command's doing and not drift.
    delete live.size.confirmed;
    if (command.allowDestroy) intent.mayShrink = widened(intent.mayShrink, added);
  }
  const idle = absent.length > 0 ? `; Drover has no config for ${listOf(absent)}, so there was nothing to remove` : "";
  return accept(`put ${countOf(wanted.length, "instance")}${idle}${leftOut(all.length - newer.length)}`);
}

export function removeInstances(record: GroupRecord, command: CommandOf<"instance.remove">, { at }: Times): Verdict {
  const { instances } = record.intent;
  const configured = new Set(record.status.instances.filter(({ config }) => config).map(({ name }) => name));
  const unknown = command.names.filter((name) => !own(instances, name) && !configured.has(name));
  if (unknown.length > 0) {
    return refuse("UnknownInstance", `the group has no config for ${listOf(unknown)}; see drover instance list`);
  }
  const newer = command.names.filter((name) => at >= lastWantedAt(record, name));
  if (newer.length === 0) return superseded("a newer command");
  for (const name of newer) {
    const instance = removing(own(instances, name) ?? put(record, undefined, { at, spec: {} }), command.onRemove, at);
    instances[name] = granted(instance, command.allowDestroy);
    if (removalOf(instance) === "deleteInstance") delete record.live.size.confirmed;
  }
  return accept(`removing ${countOf(newer.length, "instance")}${leftOut(command.names.length - newer.length)}`);
}

/**
 * An instance moves only when it differs from the last manifest's, so that `instance put` survives an apply.
 * Says whether any did.
 */
export function applyInstances(
  record: GroupRecord,
  { manifest, allowDestroy }: CommandOf<"group.apply">,
  at: number,
): boolean {
  const { instances } = record.intent;
  const named = manifest.spec.instances ?? {};
  // What Drover only watched was never its own, so nothing of it is cleared or removed.
  const wasPermitted = permits(record.intent, "Update");
  const members = new Set(record.status.instances.map(({ name }) => name));
  let changed = false;
  for (const [name, spec] of Object.entries(named)) {
    const last = own(instances, name);
    const applied = digest(spec);
    const moves = !last || ((last.applied !== applied || !wasWantedAt(last, at)) && at >= setWholeAt(last));
    const owned = last && !wasPermitted ? { ...last, spec: {} } : last;
    const latest = moves || !wasPermitted ? put(record, owned, replacedConfig(owned, spec, at)) : last;
    // An apply asks for the whole manifest, so what was drift is now work.
    const asked = latest.state === "inEffect" && !isPaused(record) ? inState(latest, { state: "pending" }) : latest;
    const isGranted = allowDestroy && isWanted(asked) && (moves || sameJson(asked.spec, spec));
    instances[name] = { ...granted(asked, isGranted), applied };
    changed ||= last?.applied !== applied;
    // A VM that this apply adds or deletes moves the size, which is then not drift, even in a paused group.
    if (moves && !members.has(name)) delete record.live.size.confirmed;
  }
  for (const [name, last] of Object.entries(instances)) {
    if (own(named, name) || last.applied === undefined) continue;
    const latest = wasPermitted && isWanted(last) && at >= last.at ? removing(last, undefined, at) : last;
    if (!wasPermitted) delete instances[name];
    else
      instances[name] =
        latest.state === "removing"
          ? { ...granted(latest, allowDestroy), applied: DROPPED }
          : { ...latest, applied: undefined };
    changed ||= last.applied !== DROPPED;
    if (latest.at === at && removalOf(latest) === "deleteInstance") delete record.live.size.confirmed;
  }
  return changed;
}

function put(record: GroupRecord, last: InstanceIntent | undefined, { at, spec, edits }: Config): InstanceIntent {
  const group = groupId(record.group);
  const unfinished = last && unfinishedChange(last);
  const before = stateFields(last?.spec.preservedState, group).keys();
  const retired = retire(unfinished?.retired ?? [], before, stateFields(spec.preservedState, group));
  const isRepeat = last !== undefined && isWanted(last) && sameJson(last.spec, spec);
  return {
    state: "pending",
    at,
    spec,
    edits,
    applied: last?.applied === DROPPED ? undefined : last?.applied,
    retired: retired.length > 0 ? retired : undefined,
    mayDestroy: isRepeat ? unfinished?.mayDestroy : undefined,
  };
}

function removing(last: InstanceIntent, mode: RemovalMode | undefined, at: number): InstanceIntent {
  const removal = mode ?? last.spec.onRemove ?? "removeStateLater";
  const keys = last.edits?.keys.filter((key) => key.at > at) ?? [];
  return inState(
    { ...last, at, spec: withoutMetadataValues(last.spec), edits: keys.length > 0 ? { since: at, keys } : undefined },
    { state: "removing", removal, retired: unfinishedChange(last)?.retired?.slice() },
  );
}

/** The keys are still needed, to clear them if the instance is put back. The values would only take up room. */
function withoutMetadataValues(spec: InstanceSpec): InstanceSpec {
  const state = spec.preservedState;
  if (!state?.metadata) return spec;
  const metadata = Object.fromEntries(Object.keys(state.metadata).map((key) => [key, ""]));
  return { ...spec, preservedState: { ...state, metadata } };
}

/** A grant goes with an unfinished change, and ends with it. */
function granted(instance: InstanceIntent, allowDestroy: boolean | undefined): InstanceIntent {
  const isUnfinished = instance.state === "pending" || instance.state === "removing";
  return allowDestroy && isUnfinished ? { ...instance, mayDestroy: true } : instance;
}

/** An apply puts back every instance that its manifest names, so it outranks an older removal even when it changed nothing. */
function lastWantedAt({ intent }: GroupRecord, name: string): number {
  const instance = own(intent.instances, name);
  if (!instance) return 0;
  return instance.applied !== undefined && isWanted(instance) ? Math.max(instance.at, intent.at) : instance.at;
}

function widened(grant: ShrinkGrant | undefined, by: number): ShrinkGrant {
  switch (grant?.kind) {
    case undefined:
      return { kind: "count", count: by };
    case "any":
      return grant;
    case "count":
      return { ...grant, count: grant.count + by };
    case "named":
      // They stay names: some may be spent already, which only the next pass can tell.
      return { kind: "count", count: by, names: grant.names };
  }
}

function leftOut(count: number): string {
  return count > 0 ? `; a newer command had already set ${count} more` : "";
}
