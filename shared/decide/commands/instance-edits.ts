import type { InstancePatch, InstanceSpec } from "../../manifest/types.ts";
import { isFields, valueAt } from "../../manifest/values.ts";
import { changesIn, type KeyChange, onlyRemoves, withKeyChanges } from "../../model/instance-patch.ts";
import { type EditedKey, type Edits, type InstanceIntent, isWanted } from "../../model/intent.ts";
import { RECEIPT_LIFETIME_MS } from "../../model/receipt.ts";

// In whatever order puts, applies and edits arrive, a config ends as it would have in the order they were published.
// What a command decided from what it found stands: an apply that put a removed VM back, or an edit that a removal came
// too late for.

/** An instance's config after a command, and the publish times that go with it. */
export type Config = Pick<InstanceIntent, "at" | "spec" | "edits">;

/** When the instance was last put, applied or removed whole. A command from before then can change nothing of it. */
export function setWholeAt(instance: InstanceIntent | undefined): number {
  return instance?.edits?.since ?? instance?.at ?? 0;
}

/** As far as is known, at that publish time. */
export function wasWantedAt(instance: InstanceIntent, at: number): boolean {
  return isWanted(instance) && at >= (instance.edits?.wantedAt ?? at);
}

/** A whole config, under any edits that were published after it. */
export function replacedConfig(last: InstanceIntent | undefined, spec: InstanceSpec, at: number): Config {
  const newer = last?.edits?.keys.filter((key) => key.at > at) ?? [];
  if (!last || newer.length === 0) return { at, spec };
  const wantedAt = isWanted(last) ? Math.max(at, last.at) : at;
  return { at: wantedAt, spec: withKeyChanges(spec, replay(newer, last.spec)), edits: { since: at, keys: newer } };
}

/** Undefined if newer commands have set all that the patch names. An instance that was removed starts empty. */
export function editedConfig(last: InstanceIntent | undefined, patch: InstancePatch, at: number): Config | undefined {
  const since = setWholeAt(last);
  const keys = last?.edits?.keys ?? [];
  const newer = keys.filter((key) => key.at > at);
  const asked = changesIn(patch);
  const changes = asked.filter(notOverwrittenBy(newer));
  if (at < since || (asked.length > 0 && changes.length === 0)) return undefined;

  const spec = last && isWanted(last) ? last.spec : {};
  const added = changes.map((change) => editedKey(change, at));
  const older = keys.filter((key) => key.at <= at).filter(notOverwrittenBy(added));
  const wantedAt = last && !wasWantedAt(last, at) && !onlyRemoves(patch) ? at : last?.edits?.wantedAt;
  return {
    // Removing a key does not ask for the instance, so it outranks no removal.
    at: last && onlyRemoves(patch) ? last.at : Math.max(at, last?.at ?? at),
    spec: withKeyChanges(spec, [...changes, ...replay(newer, spec)]),
    edits: withoutExpired({ since, keys: [...older, ...added, ...newer], wantedAt }, at),
  };
}

function editedKey({ path, value }: KeyChange, at: number): EditedKey {
  return { path, at, did: value === null ? "remove" : isFields(value) ? "create" : "set" };
}

/** Creating a key leaves what is under it, so only a value or a removal overwrites. */
function notOverwrittenBy(keys: EditedKey[]): (other: { path: string[] }) => boolean {
  const paths = new Set(keys.filter(({ did }) => did !== "create").map(({ path }) => JSON.stringify(path)));
  return ({ path }) => !path.some((_, index) => paths.has(JSON.stringify(path.slice(0, index + 1))));
}

/** The edits again. Their values are not kept twice: `spec` still holds them. */
function replay(keys: EditedKey[], spec: InstanceSpec): KeyChange[] {
  return keys.flatMap(({ path, did }) => {
    const value = did === "remove" ? null : valueAt(spec, path);
    return value === undefined ? [] : [{ path, value }];
  });
}

/** A key's time is kept only for as long as an older command can arrive. */
function withoutExpired(edits: Edits, at: number): Edits {
  const { keys } = edits;
  const expired = keys.findLast((key) => at - key.at > RECEIPT_LIFETIME_MS);
  return expired ? { since: expired.at, keys: keys.filter((key) => key.at > expired.at) } : edits;
}
