import { setImmediate as nextTurn } from "node:timers/promises";
import { HANDLERS } from "../functions/handlers.ts";
import { teams } from "../functions/teams.ts";
import type { Log, LogFields, Messenger, Ports, Store } from "../shared/engine/ports.ts";
import { computeAdapter } from "../shared/google/compute/compute.ts";
import { type CallVm, vmCaller } from "../shared/google/http/call-vm.ts";
import { encodeMessage } from "../shared/google/messaging/message-codec.ts";
import { proberAdapter } from "../shared/google/probes/prober.ts";
import type { OpenPrometheus } from "../shared/google/probes/prometheus.ts";
import { TOPICS, teamTopic } from "../shared/model/commands.ts";
import type { CloudEvent } from "../shared/model/events.ts";
import type { Settings } from "../shared/model/settings.ts";
import { MINUTE, SECOND } from "../shared/time/duration.ts";
import { GoogleApis, isWatchedEntry } from "./apis/google-apis.ts";
import { Clock } from "./compute/core/clock.ts";
import type { Fault } from "./compute/core/faults.ts";
import { Random } from "./compute/core/random.ts";
import type { ComputeCall, SimulatorOptions } from "./compute/core/types.ts";
import { ComputeSimulator } from "./compute/simulator.ts";
import { copy } from "./memory/copy.ts";
import { type MessageFault, MessageFaults, type MessageSource } from "./memory/message-faults.ts";
import { meteredStore, type StoreCounts } from "./memory/metered-store.ts";
import { memoryStore } from "./memory/store.ts";
import { Timers } from "./memory/timers.ts";
import { type Delivery, jsonMessage, type Message, pushEventOf, Topics } from "./memory/topics.ts";
import { seededUuid } from "./uuid.ts";
import { hookSecretPath, sandboxVmAccess, type VmOptions } from "./vm-access.ts";

export interface WorldOptions extends Omit<SimulatorOptions, "onAuditEntry" | "loopback">, VmOptions {
  settings?: Partial<Settings>;
  /** Gives a webhook's HTTP status. Without it, no webhook answers. */
  postWebhook?: (url: string, body: unknown) => Promise<number>;
  /** Stands in for the servers on VMs. Without it, `http` calls go to their loopback addresses. */
  callVm?: CallVm;
  /** Reaches a check's own Prometheus. Without it, none answers. */
  openPrometheus?: OpenPrometheus;
  onLog?: (entry: LogEntry) => void;
  /** Hears of the handlers' own calls. */
  onComputeCall?: (call: ComputeCall) => void;
  /** A handler threw, so its message will come again. */
  onHandlerError?: (error: unknown, delivery: Delivery) => void;
  store?: Store;
  remote?: Remote;
}

/** Functions that run outside this process, behind topics of their own. */
export interface Remote {
  /** Gives the message id. */
  publish(topic: string, message: { data: Buffer; attributes?: Record<string, string> }): Promise<string>;
  /** Resolves once every published message has been handled. */
  quiet(): Promise<void>;
}

export interface LogEntry extends LogFields {
  time: number;
  level: keyof Log;
  message: string;
}

/** What a deployment would be billed or rationed for. */
export interface Counts extends StoreCounts {
  invocations: number;
  tasks: number;
  computeCalls: number;
}

export type SandboxFault = Fault | MessageFault;

export const LOOPBACK_HOSTS = ["127.0.0.1", "localhost", "[::1]"];

const AUDIT_DELAY_MS = SECOND;
const DELIVERIES_PER_TURN = 200;
const MAX_ROUNDS_AT_ONE_INSTANT = 1000;

const noCounts = (): Counts => ({
  invocations: 0,
  storeReads: 0,
  storeWrites: 0,
  recordWrites: 0,
  journalWrites: 0,
  tasks: 0,
  computeCalls: 0,
});

/** Drover and the Google Cloud around it, on a virtual clock. Handlers run one at a time and take no time. */
export class World {
  readonly simulator: ComputeSimulator;
  readonly apis: GoogleApis;
  readonly topics: Topics;
  /** Reading this one is not counted. */
  readonly store: Store;
  /** What the handlers are given. */
  readonly ports: Ports;
  readonly counts = noCounts();
  /** As published on the events topic, repeats included. */
  readonly events: CloudEvent[] = [];

  private readonly options: WorldOptions;
  private readonly clock: Clock;
  private readonly timers: Timers;
  private readonly messageFaults: MessageFaults;
  private readonly deliver: (delivery: Delivery) => Promise<void>;
  private due: Delivery[] = [];
  private stopped = false;
  private running: Promise<unknown> = Promise.resolve();

  constructor(options: WorldOptions) {
    this.options = options;
    this.clock = new Clock(options.startTime);
    this.simulator = new ComputeSimulator({
      ...options,
      loopback: true,
      onAuditEntry: (entry) => this.forwardAuditEntry(entry),
    });
    this.apis = new GoogleApis(this.simulator);
    for (const [name, value] of Object.entries(options.hookSecrets ?? {}))
      this.apis.secrets.put(hookSecretPath(name), value);
    this.topics = new Topics(this.clock, (delivery) => this.due.push(delivery));
    this.timers = new Timers(this.clock);
    this.messageFaults = new MessageFaults(new Random((options.seed ?? 1) + 1));
    this.store = options.store ?? memoryStore();
    this.ports = this.createPorts();
    this.deliver = options.remote ? forwardingTo(options.remote) : handlersOn(this.ports);
    this.scheduleTick();
  }

  /** Epoch milliseconds. */
  get now(): number {
    return this.simulator.now;
  }

  /** Queues a message, which is handled at the next `settle` or `advance`. Gives its id. */
  publish(topic: string, message: Message, source: MessageSource = "command"): string {
    return this.topics.publish(topic, message, this.messageFaults.delaysFor(source));
  }

  /** Publishes a value as the CLI would. */
  publishJson(topic: string, value: unknown): string {
    const { data, attributes } = encodeMessage(value);
    return this.publish(topic, { data: data.toString("base64"), attributes });
  }

  /** Runs all that is due now. */
  settle(): Promise<void> {
    return this.advance(0);
  }

  /** Resolves when all that fell due has run. Overlapping calls take turns. */
  advance(ms: number): Promise<void> {
    const turn = this.running.then(() => this.runUntil(this.now + ms));
    // The caller hears of a failure; the next turn must not.
    this.running = turn.catch(() => undefined);
    return turn;
  }

  /** A timer for a function that runs elsewhere. Faults in timers apply to it too. */
  setTimer(at: number, fire: () => void): void {
    this.clock.at(at, () => {
      for (const delay of this.messageFaults.delaysFor("timer")) this.clock.at(this.now + delay, fire);
    });
  }

  addFault(fault: SandboxFault): void {
    if (fault.type === "lost-events" || fault.type === "repeated-events" || fault.type === "late-events") {
      this.messageFaults.add(fault);
      return;
    }
    if (fault.type === "clear") this.messageFaults.clear();
    this.simulator.addFault(fault);
  }

  /** Cuts short any advance. Time never moves again. */
  stop(): void {
    this.stopped = true;
  }

  resetCounts(): void {
    Object.assign(this.counts, noCounts());
  }

  private async runUntil(end: number): Promise<void> {
    await this.runDue();
    while (this.now < end && !this.stopped) {
      const next = Math.min(end, this.clock.nextEventAt() ?? end, this.simulator.nextEventAt() ?? end);
      this.simulator.advanceTo(next);
      await this.runDue();
    }
  }

  private async runDue(): Promise<void> {
    for (let round = 0; round < MAX_ROUNDS_AT_ONE_INSTANT; round++) {
      if (this.options.remote) await this.options.remote.quiet();
      this.clock.advanceTo(this.now);
      const batch = this.due;
      if (batch.length === 0) return;
      this.due = [];
      for (const delivery of batch) await this.invoke(delivery);
    }
    throw new Error(`The handlers keep waking each other at ${new Date(this.now).toISOString()}`);
  }

  private async invoke(delivery: Delivery): Promise<void> {
    // Nothing here waits for I/O, so a long advance would starve the rest of the process.
    if (++this.counts.invocations % DELIVERIES_PER_TURN === 0) await nextTurn();
    try {
      await this.deliver(delivery);
    } catch (error) {
      this.topics.retry(delivery);
      this.options.onHandlerError?.(error, delivery);
    }
  }

  private scheduleTick(): void {
    this.clock.at((Math.floor(this.clock.now / MINUTE) + 1) * MINUTE, () => {
      this.publish(TOPICS.schedules, jsonMessage({ type: "tick" }), "tick");
      this.scheduleTick();
    });
  }

  private forwardAuditEntry(entry: object): void {
    if (!isWatchedEntry(entry)) return;
    this.clock.at(this.now + AUDIT_DELAY_MS, () => this.publish(TOPICS.audit, jsonMessage(entry), "audit"));
  }

  private createPorts(): Ports {
    const {
      seed = 1,
      postWebhook = noWebhooks,
      openPrometheus = noPrometheus,
      callVm = vmCaller(),
      onLog,
      onComputeCall,
    } = this.options;
    const random = new Random(seed + 2);
    const settings: Settings = {
      projects: "any",
      webhookHosts: LOOPBACK_HOSTS,
      vmAccess: sandboxVmAccess(this.options),
      callsPerMinute: 1500,
      ...this.options.settings,
    };
    const transport: typeof this.apis.transport = (request) => {
      if (request.service === "compute") {
        this.counts.computeCalls += 1;
        onComputeCall?.(request);
      }
      return this.apis.transport(request);
    };
    const logAt = (level: keyof Log) => (fields: LogFields, message: string) =>
      onLog?.({ ...fields, time: this.now, level, message });
    return {
      compute: computeAdapter(transport),
      store: meteredStore(this.store, this.counts),
      messenger: this.createMessenger(),
      prober: proberAdapter({ transport, postWebhook, openPrometheus, callVm, ...settings }),
      log: { info: logAt("info"), warn: logAt("warn"), error: logAt("error") },
      settings,
      now: () => this.now,
      newUuid: () => seededUuid(random),
    };
  }

  private createMessenger(): Messenger {
    return {
      wake: async (wakeups) => {
        for (const wakeup of wakeups) this.publish(TOPICS.wakeups, jsonMessage(wakeup), "sweep");
      },
      wakeAt: async (at, wakeup) => {
        const message = jsonMessage(wakeup);
        this.counts.tasks += 1;
        this.timers.set(`${at}/${message.data}`, at, () => this.publish(TOPICS.wakeups, message, "timer"));
      },
      publishEvents: async (events) => {
        this.events.push(...copy(events));
      },
    };
  }
}

/** Hands each message to the function that its topic triggers. */
export function handlersOn(ports: Ports): (delivery: Delivery) => Promise<void> {
  const byTopic = new Map(Object.values(HANDLERS).map(({ topic, create }) => [String(topic), create(ports)]));
  for (const name of Object.keys(ports.settings.teams ?? {})) byTopic.set(teamTopic(name), teams(ports));
  return async (delivery) => byTopic.get(delivery.topic)?.(pushEventOf(delivery));
}

function forwardingTo(remote: Remote): (delivery: Delivery) => Promise<void> {
  return async ({ topic, message: { data = "", attributes } }) => {
    await remote.publish(topic, { data: Buffer.from(data, "base64"), attributes });
  };
}

const noPrometheus: OpenPrometheus = (url) => () => Promise.reject(new Error(`Nothing is listening at ${url}`));

async function noWebhooks(url: string): Promise<number> {
  throw new Error(`Nothing is listening at ${url}`);
}
