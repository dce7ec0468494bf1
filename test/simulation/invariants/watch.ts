import { objectsIn } from "../../../sandbox/compute/core/json.ts";
import type { UpdaterMove, VmLogEntry, VmTruth } from "../../../sandbox/compute/core/types.ts";
import { nameOf } from "../../../shared/manifest/links.ts";
import type { CloudEvent } from "../../../shared/model/events.ts";
import type { WebhookBody } from "../../../shared/model/probes.ts";
import type { GroupRecord } from "../../../shared/model/record.ts";
import type { Elections } from "../../support/elections.ts";
import type { Asked } from "../asked.ts";
import type { Edit } from "../histories/history.ts";
import type { Live } from "../live.ts";
import type { Run } from "../run.ts";
import type { Subject } from "../subject.ts";
import type { Invariant } from "../violation.ts";

/** The simulator's VMs at the moment when an invocation listed them. */
export interface Look {
  at: number;
  vms: VmTruth[];
  targetSize: number;
  /** Those that the answer showed as down, or lacked. */
  down: Set<string>;
  /** Those whose answer to the leader check has since failed to reach the invocation. */
  unheard: Set<string>;
}

/** One of Drover's mutations. A call is saved before it is sent, so it is judged by what had been asked by then. */
export interface Call {
  /** Such as `patch`, `resize` or `patchAutoscaler`. */
  verb: string;
  body: Record<string, unknown>;
  size?: number;
  /** The VMs that it names. */
  names: string[];
  /** The template that it makes or deletes. */
  template?: string;
  asked: Asked;
  decidedAt: number;
  look?: Look;
}

/** What an invariant may know of one group: the simulator, and the calls and commands that were sent. */
export interface Scene {
  run: Run;
  subject: Subject;
  live: Live;
  /** While `happened` runs, as they were just before. */
  vms: Map<string, VmTruth>;
  /** What runs on the VMs, where the manifest says that they have a leader. */
  cluster: Elections;
  /** Named VMs that a colleague deleted, until they are made again. */
  deletedByHand: Set<string>;
  /** Templates that the group was made or found with, or that a release has finished with. */
  approved: Set<string>;
  /** Templates that a rollout has turned back. */
  failed: Set<string>;
  /** The last change to the group itself that Compute took from Drover. */
  lastPatch?: Call;
  violate(invariant: Invariant, detail: string): void;
}

export interface Watch {
  accepted?(asked: Asked): void;
  /** One of Drover's mutations has reached Compute, which has not yet acted on it. */
  called?(call: Call): void;
  /** `call` is set when one of Drover's is the cause: by name, by a size, or by setting the updater going. */
  happened?(entry: VmLogEntry, call: Call | undefined): void;
  moved?(move: UpdaterMove): void;
  changed?(name: string, vm: VmTruth | undefined): void;
  /** `look` is set when the status was worked out from it. */
  saved?(record: GroupRecord, look: Look | undefined): void;
  published?(event: CloudEvent): void;
  /** A question has reached a VM or a webhook. `look` is the last listing of the function that asks. */
  hookCalled?(question: WebhookBody, look: Look | undefined): void;
  hookPassed?(question: WebhookBody): void;
  edited?(edit: Edit): void;
  stateDeleted?(name: string): void;
  eachMinute?(): void;
}

/** Those that a call gives the group. */
export const templatesIn = (body: Call["body"]): string[] =>
  objectsIn(body.versions).map(({ instanceTemplate }) => nameOf(String(instanceTemplate)));

export const takesDown = ({ kind }: VmLogEntry): boolean =>
  ["restarted", "recreated", "deleted", "stopped", "suspended"].includes(kind);

/** Drover named the VM in a call, as against deleting the group or leaving it to Google. */
export const isOrder = ({ vm, cause }: VmLogEntry, call: Call | undefined): call is Call =>
  cause === "api" && (call?.names.includes(vm) ?? false);

/** It goes down by an order, in a group that is to stay. One that is being deleted has no VM to keep serving. */
export const isDisruption = (entry: VmLogEntry, call: Call | undefined): call is Call =>
  isOrder(entry, call) && takesDown(entry) && call.asked.ending !== "delete";

/** Says when a condition has held without a break for long enough. */
export class Stopwatch {
  private since: number | undefined;

  hasRunFor(ms: number, holds: boolean, now: number): boolean {
    this.since = holds ? (this.since ?? now) : undefined;
    return now - (this.since ?? now) >= ms;
  }
}
