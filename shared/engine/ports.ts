import type { GroupId } from "../manifest/group-id.ts";
import type { CommandTopic, Wakeup } from "../model/commands.ts";
import type {
  Autoscaler,
  ComputeCall,
  DiskFacts,
  InstanceConfig,
  InstanceFacts,
  ManagedInstance,
  Manager,
  Operation,
  ResizeRequest,
  TemplateFacts,
  VmProperties,
} from "../model/compute.ts";
import type { CloudEvent } from "../model/events.ts";
import type { JournalEntry, JournalQuery } from "../model/journal.ts";
import type { PipelineRecord, PipelineSummary } from "../model/pipeline-record.ts";
import type { Answer, Probe } from "../model/probes.ts";
import type { Receipt, Subject } from "../model/receipt.ts";
import type { GroupRecord } from "../model/record.ts";
import type { Listing } from "../model/row.ts";
import type { Settings } from "../model/settings.ts";
import type { Summary } from "../model/summary.ts";

/** Getters give undefined for a 404, lists give every page or nothing, and any failure is a `ComputeError`. */
export interface Compute {
  getManager(group: GroupId): Promise<Manager | undefined>;
  getAutoscaler(group: GroupId, name: string): Promise<Autoscaler | undefined>;
  listManagedInstances(group: GroupId): Promise<ManagedInstance[]>;
  listInstanceConfigs(group: GroupId): Promise<InstanceConfig[]>;
  listResizeRequests(group: GroupId): Promise<ResizeRequest[]>;
  /** Those of `names` that exist in the zone, in as few calls as a name filter allows, with the keys of `keysOf`. */
  listInstances(project: string, zone: string, names: string[], keysOf?: VmProperties): Promise<InstanceFacts[]>;
  /** Likewise for disks. `scope` is `projects/P/zones/Z` or `projects/P/regions/R`. */
  listDisks(scope: string, names: string[]): Promise<DiskFacts[]>;
  /** `path` is `projects/...`, global or regional. */
  getTemplate(path: string): Promise<TemplateFacts | undefined>;
  /** A template, an image, the newest image of a family or a machine type, whole. */
  getResource(path: string): Promise<object | undefined>;
  /** For an operation on a template, `location` is its region or `global`. */
  getOperation(group: GroupId, name: string): Promise<Operation | undefined>;
  /** In the group's location: those with this `requestId`, or without one, all that target the group. */
  listOperations(group: GroupId, requestId?: string): Promise<Operation[]>;
  /** With `partial`, these two leave out the zones and regions that are down, and do not fail for them. */
  listManagers(project: string, options?: { partial: boolean }): Promise<Manager[]>;
  listAutoscalers(project: string, options?: { partial: boolean }): Promise<Autoscaler[]>;
  /** One request, never retried. `requestId` is left out for methods that take none. */
  send(group: GroupId, call: ComputeCall, requestId: string): Promise<Operation>;
}

export interface Stored<Saved = GroupRecord> {
  record: Saved;
  /** Opaque; changes with every save that changes the record. */
  version: string;
}

export interface Heartbeat {
  tickAt: number;
  scannedAt: number;
  round: number;
  /** That of the records which the deployment writes. Absent for the first. */
  format?: number;
  /** The quotas whose groups that tick paced, in place of their timers. */
  paced?: string[];
  /** The times of the recent ticks that did a timer's work. */
  standIns?: number[];
}

/** The records of one kind. Values are copied in and out as JSON, so `undefined` fields vanish. */
export interface Records<Saved> {
  /** Gives the record in today's format. Throws `NewerFormatError` for a later one. */
  load(key: string): Promise<Stored<Saved> | undefined>;
  /**
   * Compare-and-swap against `expected`, or create-only without it. The receipt and the entries are in the same commit.
   * Gives the new version, or undefined when the record has moved on or the receipt exists; then nothing is written.
   */
  save(
    record: Saved,
    expected: string | undefined,
    receipt?: Receipt,
    entries?: JournalEntry[],
  ): Promise<string | undefined>;
}

export interface PipelineStore extends Records<PipelineRecord> {
  /** Deleted ones included. */
  summaries(): Promise<PipelineSummary[]>;
  /** Those with `dueAt` at or before `now`, earliest first. */
  due(now: number): Promise<PipelineSummary[]>;
}

export interface Store extends Records<GroupRecord> {
  pipelines: PipelineStore;
  /** Create-only: false if it exists, and then the entries are not written either. */
  addReceipt(receipt: Receipt, entries?: JournalEntry[]): Promise<boolean>;
  /** Oldest first. */
  readJournal(query: JournalQuery): Promise<JournalEntry[]>;
  /** By its `receiptKey`. */
  getReceipt(topic: CommandTopic, key: string): Promise<Receipt | undefined>;
  /** The room that this much of a record takes once it is compressed. */
  packedBytes(json: string): number;
  /** `summarize` of each record, tombstones included. */
  summaries(project?: string): Promise<Summary[]>;
  /** Every group, or with a cursor those that this release has saved since. Some may come twice. */
  listGroups(cursor?: string): Promise<Listing>;
  /** Summaries with `dueAt` at or before `now`, earliest first. */
  due(now: number): Promise<Summary[]>;
  countDue(quota: string, now: number): Promise<number>;
  getHeartbeat(): Promise<Heartbeat | undefined>;
  setHeartbeat(heartbeat: Heartbeat): Promise<void>;
}

export interface Messenger {
  wake(wakeups: Wakeup[]): Promise<void>;
  /** At most 29 days ahead. Setting the same timer twice is harmless. */
  wakeAt(at: number, wakeup: Wakeup): Promise<void>;
  publishEvents(events: CloudEvent[]): Promise<void>;
}

export interface Prober {
  /** Never throws and never takes longer than `CALL_DEADLINE_MS`: any failure is `noData`. */
  ask(probe: Probe): Promise<Answer>;
}

export interface LogFields extends Subject {
  command?: string;
  reason?: string;
  [field: string]: unknown;
}

export type Log = Record<"info" | "warn" | "error", (fields: LogFields, message: string) => void>;

export interface Ports {
  compute: Compute;
  store: Store;
  messenger: Messenger;
  prober: Prober;
  log: Log;
  settings: Settings;
  /** Epoch milliseconds. */
  now(): number;
  newUuid(): string;
}
