import type {
  Answer,
  ImageOptions,
  TemplateOptions,
  VmEventKind,
  VmLogEntry,
  VmTruth,
} from "../../sandbox/compute/core/types.ts";
import type { ComputeSimulator } from "../../sandbox/compute/simulator.ts";
import { memoryStore } from "../../sandbox/memory/store.ts";
import { type LogEntry, type SandboxFault, World, type WorldOptions } from "../../sandbox/world.ts";
import { describeGroup, describeHistory } from "../../shared/decide/views/describe.ts";
import { type Outcome, outcomeOf } from "../../shared/decide/views/outcome.ts";
import { type GroupKey, groupId, groupKey, locationPath, managerPath } from "../../shared/manifest/group-id.ts";
import type { Manifest } from "../../shared/manifest/types.ts";
import {
  type CommandOf,
  type CommandTopic,
  type PipelineCommand,
  type SentToGroup,
  topicOf,
} from "../../shared/model/commands.ts";
import type { Autoscaler, InstanceConfig, Manager } from "../../shared/model/compute.ts";
import type { CloudEvent } from "../../shared/model/events.ts";
import type { WebhookBody } from "../../shared/model/probes.ts";
import { type Receipt, receiptKey } from "../../shared/model/receipt.ts";
import type { GroupRecord } from "../../shared/model/record.ts";
import type { Condition } from "../../shared/model/status.ts";
import type { GroupView, RevisionView, RolloutView } from "../../shared/model/view.ts";
import { type Duration, durationMs, HOUR, SECOND } from "../../shared/time/duration.ts";
import { PROJECT } from "./manifests.ts";

export { dbGroup, group, PROJECT, REGION, webGroup, ZONE } from "./manifests.ts";

/** A Monday, at noon. */
export const START = "2027-01-04T12:00:00Z";
export const IMAGE_PROJECT = "shop-images";
export const COLLEAGUE = "alice@example.com";

export interface CloudOptions extends Omit<WorldOptions, "startTime"> {
  startTime?: string;
  /** Otherwise a handler that throws fails the test. What they threw is in `handlerErrors`. */
  allowHandlerErrors?: boolean;
}

export interface TemplateScript extends TemplateOptions {
  health?: "failing";
  bootSeconds?: number;
  errorPercent?: number;
  project?: string;
}

export interface RecordedCall {
  time: number;
  method: string;
  path: string;
  /** The custom method, such as `resize`, or else `get`, `insert`, `patch` or `delete`. */
  verb: string;
  query?: Record<string, string>;
  body?: unknown;
}

type WebhookScript = number | ((body: WebhookBody) => number | Promise<number>);

const VERBS: Record<string, string> = { GET: "get", POST: "insert", PATCH: "patch", PUT: "update", DELETE: "delete" };

/** A cloud in which these groups were applied and have come to rest. Calls, counts and the VM log start empty. */
export async function sandboxWith(manifests: Manifest | Manifest[] = [], options: CloudOptions = {}): Promise<Cloud> {
  const cloud = new Cloud(options);
  for (const manifest of [manifests].flat()) {
    const receipt = await cloud.apply(manifest);
    if (!receipt.accepted) throw new Error(`${manifest.metadata.name} was refused: ${receipt.message}`);
  }
  await cloud.settle();
  cloud.forget();
  return cloud;
}

/** The real handlers against the simulator, without sockets. A group is named by its key or just by its name. */
export class Cloud {
  readonly world: World;
  readonly simulator: ComputeSimulator;
  readonly logs: LogEntry[] = [];
  readonly handlerErrors: unknown[] = [];
  readonly webhookCalls: (WebhookBody & { url: string; time: number })[] = [];
  /** Drover's own Compute calls since `forget`. */
  calls: RecordedCall[] = [];

  private readonly options: CloudOptions;
  private readonly records = new Map<GroupKey, string>();
  private readonly webhooks = new Map<string, WebhookScript>();
  private readonly watchers = new Set<() => void>();
  private vmLogStart = 0;

  constructor(options: CloudOptions = {}) {
    this.options = options;
    this.world = new World({
      postWebhook: (url, body) => this.answerWebhook(url, body as WebhookBody),
      ...options,
      startTime: Date.parse(options.startTime ?? START),
      settings: { webhookHosts: ["*.example.com"], ...options.settings },
      store: this.mirrored(options.store ?? memoryStore()),
      onLog: (entry) => this.logs.push(entry),
      onHandlerError: (error) => this.handlerErrors.push(error),
      onVmChange: (change) => {
        options.onVmChange?.(change);
        for (const watcher of this.watchers) watcher();
      },
      onComputeCall: (call) => this.calls.push({ ...call, time: this.now, verb: verbOf(call) }),
    });
    this.simulator = this.world.simulator;
  }

  get now(): number {
    return this.world.now;
  }

  // Commands. Each runs the first pass and gives the receipt; no time passes.

  apply(manifest: Manifest, flags: Partial<CommandOf<"group.apply">> = {}): Promise<Receipt> {
    return this.send({ type: "group.apply", manifest, ...flags });
  }

  send(command: SentToGroup | PipelineCommand): Promise<Receipt> {
    const addressed = "group" in command ? { ...command, group: this.keyOf(command.group) } : command;
    return this.publish(topicOf(command.type), addressed);
  }

  /** Anything at all, on any command topic. A string is sent as it is. */
  async publish(topic: CommandTopic, body: unknown): Promise<Receipt> {
    const messageId =
      typeof body === "string"
        ? this.world.publish(topic, { data: Buffer.from(body).toString("base64") })
        : this.world.publishJson(topic, body);
    await this.advance("0s");
    const id = (body as { id?: string } | null)?.id ?? messageId;
    const { group, manifest } = (body ?? {}) as { group?: GroupKey; manifest?: Manifest };
    const sharedKey = receiptKey({ id, group: manifest?.metadata ? keyOf(manifest) : group, sharesId: true });
    const receipt =
      (await this.world.store.getReceipt(topic, sharedKey)) ??
      (await this.world.store.getReceipt(topic, id)) ??
      (await this.world.store.getReceipt(topic, messageId));
    if (!receipt) throw new Error(`No receipt for ${id}. To send a command that is delayed, use world.publishJson.`);
    return receipt;
  }

  // Time.

  async advance(duration: Duration | number): Promise<void> {
    await this.world.advance(typeof duration === "number" ? duration : durationMs(duration));
    if (this.handlerErrors.length > 0 && !this.options.allowHandlerErrors) throw this.handlerErrors[0];
  }

  advanceTo(time: string): Promise<void> {
    if (!(Date.parse(time) >= this.now)) throw new Error(`${time} is not in the future`);
    return this.advance(Date.parse(time) - this.now);
  }

  /** Advances five seconds at a time until the condition holds, and throws if it never does. */
  async advanceUntil(condition: () => boolean, limit: Duration | number = "6h"): Promise<void> {
    const end = this.now + (typeof limit === "number" ? limit : durationMs(limit));
    while (!condition()) {
      if (this.now >= end) throw new Error(`Timed out waiting for ${condition}\n${this.describeGroups()}`);
      await this.advance(5 * SECOND);
    }
  }

  /** Advances until Drover is working on no group: each is settled, held or failed. */
  settle(): Promise<void> {
    const isAtRest = ({ status, generation, intent }: GroupRecord): boolean =>
      intent.deletion?.finishedAt !== undefined || (status.generation === generation && status.activity !== "working");
    return this.advanceUntil(() => [...this.records.keys()].every((key) => isAtRest(this.recordOf(key))), 6 * HOUR);
  }

  /** Advances until `--wait` would exit, and gives what it would say. */
  async waitFor(receipt: Receipt): Promise<Outcome> {
    await this.advanceUntil(() => this.outcomeOf(receipt).state !== "working");
    return this.outcomeOf(receipt);
  }

  // What is true, from the simulator.

  vms(name: string): VmTruth[] {
    return this.simulator.vmsOf(this.keyOf(name));
  }

  vm(name: string, vmName: string): VmTruth {
    const vm = this.vms(name).find((candidate) => candidate.name === vmName);
    if (!vm) throw new Error(`${name} has no VM ${vmName}`);
    return vm;
  }

  /** Such as `{ v1: 9, v2: 1 }`. */
  templatesOf(name: string): Record<string, number> {
    const counts: Record<string, number> = {};
    for (const { template } of this.vms(name)) counts[template] = (counts[template] ?? 0) + 1;
    return counts;
  }

  /** What happened to the group's VMs since `forget`, or only these kinds of thing. */
  vmLog(name: string, ...kinds: VmEventKind[]): VmLogEntry[] {
    const key = this.keyOf(name);
    const entries = this.simulator.vmLog.slice(this.vmLogStart).filter((entry) => entry.group === key);
    return kinds.length === 0 ? entries : entries.filter((entry) => kinds.includes(entry.kind));
  }

  /** Measures the group now and after every change to a VM: `track("db", (vms) => vms.filter(isDown).length).max`. */
  track(name: string, measure: (vms: VmTruth[]) => number): { min: number; max: number } {
    const extremes = { min: Infinity, max: -Infinity };
    const sample = (): void => {
      const value = measure(this.vms(name));
      extremes.min = Math.min(extremes.min, value);
      extremes.max = Math.max(extremes.max, value);
    };
    this.watchers.add(sample);
    sample();
    return extremes;
  }

  managerOf(name: string): Manager | undefined {
    const { status, body } = this.peek("GET", this.managerPath(name));
    return status === 404 ? undefined : (body as Manager);
  }

  autoscalerOf(name: string): Autoscaler | undefined {
    const { body } = this.peek("GET", `${this.locationPath(name)}/autoscalers`);
    return (body as { items?: Autoscaler[] }).items?.find(({ target }) => target.endsWith(`/${this.idOf(name).name}`));
  }

  /** The first page: up to 500. */
  configsOf(name: string): InstanceConfig[] {
    const { body } = this.peek("POST", `${this.managerPath(name)}/listPerInstanceConfigs`);
    return (body as { items?: InstanceConfig[] }).items ?? [];
  }

  /** Drover's calls that could change something, since `forget`. */
  get writes(): RecordedCall[] {
    return this.calls.filter(({ method, verb }) => method !== "GET" && !/^(get|list|wait)/.test(verb));
  }

  /** Empties `calls`, `writes`, `vmLog`, `events`, `webhookCalls` and the world's counts. */
  forget(): void {
    this.calls = [];
    this.webhookCalls.length = 0;
    this.world.events.length = 0;
    this.vmLogStart = this.simulator.vmLog.length;
    this.simulator.resetCalls();
    this.world.resetCounts();
  }

  // What Drover says.

  recordOf(name: string): GroupRecord {
    const json = this.records.get(this.keyOf(name));
    if (!json) throw new Error(`Drover has no record of ${name}`);
    return JSON.parse(json);
  }

  statusOf(name: string): GroupView["status"] {
    return describeGroup(this.recordOf(name)).status;
  }

  outcomeOf(receipt: Receipt): Outcome {
    return outcomeOf(this.recordOf(receipt.group as GroupKey), receipt);
  }

  conditionOf(name: string, type: Condition["type"]): Condition | undefined {
    return this.statusOf(name).conditions.find((condition) => condition.type === type);
  }

  rolloutOf(name: string): RolloutView | undefined {
    return this.statusOf(name).rollout;
  }

  historyOf(name: string): RevisionView[] {
    return describeHistory(this.recordOf(name));
  }

  get events(): CloudEvent[] {
    return this.world.events;
  }

  // The world around Drover.

  addTemplate(name: string, script: TemplateScript = {}): void {
    const { project = PROJECT, properties } = script;
    this.simulator.addTemplate(project, name, { labels: labelsFor(script), properties });
  }

  /** Gives its link. */
  addImage(name: string, script: Omit<TemplateScript, "properties"> & ImageOptions = {}): string {
    const { project = IMAGE_PROJECT, family, diskSizeGb } = script;
    this.simulator.addImage(project, name, { labels: labelsFor(script), family, diskSizeGb });
    return `projects/${project}/global/images/${name}`;
  }

  /** How many VMs the group's load calls for. */
  setLoad(name: string, vms: number): void {
    this.simulator.setLoad(this.keyOf(name), vms);
  }

  addFault(fault: SandboxFault): void {
    this.world.addFault("group" in fault && fault.group ? { ...fault, group: this.keyOf(fault.group) } : fault);
  }

  clearFaults(): void {
    this.addFault({ type: "clear" });
  }

  /** Scripts a URL on `*.example.com`. One that has no script does not answer. */
  onWebhook(url: string, script: WebhookScript): void {
    this.webhooks.set(url, script);
  }

  /** A colleague's raw Compute call. `path` is `projects/...`, and may end in a query. */
  request(method: string, path: string, body?: unknown): Answer {
    const url = new URL(path, "http://localhost/compute/v1/");
    const query = Object.fromEntries(url.searchParams);
    return structuredClone(this.simulator.request({ method, path: url.pathname, query, body, principal: COLLEAGUE }));
  }

  /** A colleague's change to a group: a merge patch, or a method such as `"resize?size=5"`. Throws if refused. */
  edit(name: string, patch: object): void;
  edit(name: string, method: string, body?: object): void;
  edit(name: string, change: object | string, body?: object): void {
    const answer =
      typeof change === "string"
        ? this.request("POST", `${this.managerPath(name)}/${change}`, body)
        : this.request("PATCH", this.managerPath(name), change);
    if (answer.status !== 200) throw new Error(`Compute refused the edit: ${JSON.stringify(answer.body)}`);
  }

  // Names.

  keyOf(name: string): GroupKey {
    if (name.includes("/")) return name;
    const known = new Set([...this.records.keys(), ...this.simulator.groups()]);
    const [key, ...others] = [...known].filter((candidate) => candidate.endsWith(`/${name}`));
    if (!key || others.length > 0) throw new Error(`No single group is called ${name}: use project/location/name`);
    return key;
  }

  managerPath(name: string): string {
    return managerPath(this.idOf(name));
  }

  locationPath(name: string): string {
    return locationPath(this.idOf(name));
  }

  private peek(method: string, path: string): Answer {
    return structuredClone(this.simulator.peek({ method, path: `/compute/v1/${path}` }));
  }

  private idOf(name: string) {
    return groupId(this.keyOf(name));
  }

  /** Keeps a copy of each saved record, so that a test can read status without awaiting it. */
  private mirrored(store: World["store"]): World["store"] {
    return {
      ...store,
      save: async (record, expected, ...rest) => {
        const json = JSON.stringify(record);
        const version = await store.save(record, expected, ...rest);
        if (version !== undefined) this.records.set(record.group, json);
        return version;
      },
    };
  }

  private async answerWebhook(url: string, body: WebhookBody): Promise<number> {
    this.webhookCalls.push({ ...body, url, time: this.now });
    const script = this.webhooks.get(url);
    if (script === undefined) throw new Error(`Nothing is listening at ${url}`);
    return typeof script === "number" ? script : script(body);
  }

  private describeGroups(): string {
    const describe = (key: GroupKey): string => {
      const { activity, conditions, rollout } = this.statusOf(key);
      const causes = [...conditions, ...(rollout ? [rollout] : [])].map(
        ({ reason, message }) => `${reason}: ${message}`,
      );
      return `${key} is ${activity}. ${causes.join("; ")}`;
    };
    return [...this.records.keys()].slice(0, 5).map(describe).join("\n");
  }
}

export const keyOf = (manifest: Manifest): GroupKey => groupKey(manifest.metadata);
export const isDown = (vm: VmTruth): boolean => !vm.healthy;

function labelsFor({ health, bootSeconds, errorPercent, ...script }: TemplateScript): Record<string, string> {
  const labels = { ...script.labels };
  if (health) labels["sandbox-health"] = health;
  if (bootSeconds !== undefined) labels["sandbox-boot-seconds"] = String(bootSeconds);
  if (errorPercent !== undefined) labels["sandbox-error-percent"] = String(errorPercent);
  return labels;
}

function verbOf({ method, path }: { method: string; path: string }): string {
  // After /compute/v1/projects/P/zones/Z/COLLECTION/NAME, or with `global` in place of the zone.
  const custom = /\/(?:global|(?:zones|regions)\/[^/]+)\/[^/]+\/[^/]+\/([^/]+)$/.exec(path)?.[1];
  return custom ?? VERBS[method] ?? method;
}
