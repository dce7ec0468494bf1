import type { Cause } from "../../model/cause.ts";
import type { IntentCommand } from "../../model/commands.ts";
import type { ComputeCall } from "../../model/compute.ts";
import type { Intent } from "../../model/intent.ts";
import type { LiveGroup } from "../../model/live-group.ts";
import type { Change } from "../../model/plan.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { FieldChange, Obstacle } from "../../model/status.ts";
import { listOf } from "../../model/wording.ts";

/** Compute takes at most this many VMs in one request. */
export const BATCH_LIMIT = 1000;

/**
 * When several calls are possible, the first of these goes first. A `halt` stops a release or takes it back, and a
 * `keep` makes Compute preserve a disk or an address. A `tidy` deletes a template that nothing needs.
 */
export const CALL_ORDER = [
  "halt",
  "keep",
  "template",
  "versions",
  "manager",
  "autoscaler",
  "configs",
  "size",
  "wave",
  "refresh",
  "tidy",
] as const;

export interface Proposal {
  kind: (typeof CALL_ORDER)[number];
  summary: string;
  call: ComputeCall;
  /** Other ways to ask for it. Each is sent only once Compute has called all those before it invalid. */
  fallbacks?: ComputeCall[];
  /** What a person can do if Compute calls every one invalid. */
  advice?: string;
  /** The same for a call that Drover lacks a permission for. */
  adviceIfDenied?: string;
  /** The command whose work this is, where that may take it through a pause. */
  serves?: IntentCommand["type"];
  /** Disrupted VMs that count as ordered down once this is sent. */
  orders?: string[];
}

export type { Obstacle };

/** What a comparison showed that the next record must hold. Each part that is given replaces the record's. */
export interface Memory {
  live?: DeepReadonly<Partial<LiveGroup>>;
  /** These last only until the change that they came with is done. */
  intent?: DeepReadonly<Partial<Pick<Intent, "mayDestroy" | "mayShrink" | "renamesVersions" | "unreviewed">>>;
  /** Retired paths that are now seen cleared. */
  cleared?: readonly string[];
  /** Unfinished work moved. */
  progressed?: boolean;
}

/** What comparing the wanted with the observed found. Each feature gives its share, and `combine` joins them. */
export interface Findings {
  /** Everything that differs, whether or not it can be acted on yet. */
  changes: Change[];
  /** The calls that could be made now. */
  proposals: Proposal[];
  obstacles: Obstacle[];
  /** What was asked for and does not hold, though Drover has nothing more to do about it. */
  unmet: Cause[];
  drift: FieldChange[];
  warnings: string[];
  /** Of two reasons for one VM, the later is shown. */
  waitingFor: [vm: string, reason: string][];
  /** The VMs that wait to be taken down, in order. */
  queue: string[];
  lookAgainAt: number[];
  memory: Memory[];
}

export type Found = Partial<Findings>;

export function combine(...parts: (Found | undefined)[]): Findings {
  return {
    changes: parts.flatMap((part) => part?.changes ?? []),
    proposals: parts.flatMap((part) => part?.proposals ?? []),
    obstacles: parts.flatMap((part) => part?.obstacles ?? []),
    unmet: parts.flatMap((part) => part?.unmet ?? []),
    drift: parts.flatMap((part) => part?.drift ?? []),
    warnings: parts.flatMap((part) => part?.warnings ?? []),
    waitingFor: parts.flatMap((part) => part?.waitingFor ?? []),
    queue: parts.flatMap((part) => part?.queue ?? []),
    lookAgainAt: parts.flatMap((part) => part?.lookAgainAt ?? []),
    memory: parts.flatMap((part) => part?.memory ?? []),
  };
}

export function obstacle(kind: Obstacle["kind"], reason: string, message: string): Found {
  return { obstacles: [{ kind, reason, message }] };
}

/** A hold that sleep or a freeze explains. */
export function untilWindowEnds(reason: string, message: string): Found {
  return { obstacles: [{ kind: "hold", reason, message, endsByClock: true }] };
}

export function waiting(vms: readonly { name: string }[], reason: string): Found {
  return { waitingFor: vms.map(({ name }) => [name, reason]) };
}

/** Lists a change that has no grant. If it can lose something, it is refused. */
export function ungranted(change: Change, how = "send it"): Found {
  if (!change.loses?.length) return { changes: [change] };
  const fix = `to go ahead, ${how} with --allow-destroy ("allowDestroy": true)`;
  const refusal = obstacle("refusal", "NeedsAllowDestroy", `this can destroy ${listOf(change.loses, 1)}; ${fix}`);
  return { changes: [change], ...refusal };
}
