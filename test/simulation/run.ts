import { GoogleApis, isWatchedEntry } from "../../sandbox/apis/google-apis.ts";
import type { Fault } from "../../sandbox/compute/core/faults.ts";
import { defaultSwitches } from "../../sandbox/compute/core/switches.ts";
import { ComputeSimulator } from "../../sandbox/compute/simulator.ts";
import { memoryDatabase } from "../../sandbox/memory/database.ts";
import { memoryStore } from "../../sandbox/memory/store.ts";
import { Timers } from "../../sandbox/memory/timers.ts";
import { type Delivery, jsonMessage, pushEventOf, Topics } from "../../sandbox/memory/topics.ts";
import type { Ports } from "../../shared/engine/ports.ts";
import { type Command, TOPICS, topicOf } from "../../shared/model/commands.ts";
import { MINUTE } from "../../shared/time/duration.ts";
import { Checker } from "./checker.ts";
import { Deployment } from "./deployment.ts";
import { Dice } from "./dice.ts";
import { AGENT_LOGIN } from "./endpoints.ts";
import { deliveryDelays, type FaultRates, NO_FAULTS } from "./fault-rates.ts";
import { faultyPorts } from "./faulty-ports.ts";
import type { History } from "./histories/history.ts";
import { Invocation } from "./invocation.ts";
import type { Release } from "./releases.ts";
import { Scheduler } from "./scheduler.ts";
import { Transcript } from "./transcript.ts";
import type { Invariant } from "./violation.ts";

export const START = Date.parse("2027-01-04T12:00:00Z");

const LINK_START = /https:[^"]*\//g;
/** Faults that befall VMs, and leave every call and message alone. */
const VM_FAULTS = ["crash-vm", "vm-health", "silence-metrics", "health-signal-loss", "vm-quota", "stock-out"];
const HARMLESS_FAULTS = ["health-delay", "odd-answers"];
/** After faults end, messages are still late and calls still backing off. */
const AFTERMATH_MS = 25 * MINUTE;
/** The last release keeps to these. The rest hold once today's code has brought a group to rest. */
const KEPT_BY_LAST_RELEASE: Invariant[] = [
  "no accepted command is lost",
  "no change is sent twice",
  "every event is published",
  "a handler throws only when a port fails",
  "each group converges",
  "each group goes quiet",
  "nothing stateful goes without allowDestroy",
  "the disruption budget holds",
  "no VM goes down undrained",
  "no VM restarts twice for one change",
];

/** A bug, put in on purpose. */
export interface Plant {
  /** Changes what each invocation sees of its ports. */
  ports?: (ports: Ports, run: Run) => Ports;
  /** Changes the engine for one run, and gives the way to put it back. */
  install?: () => () => void;
}

export interface RunOptions {
  plant?: Plant;
  /** The others are not enforced. */
  only?: Invariant;
  /** Plays the first part of the seed. */
  upgradeFrom?: Release;
  /** Tells the story, for a person. */
  trace?: (line: string) => void;
  /** Takes the lines of the `Transcript`. */
  transcribe?: (line: string) => void;
}

/** One seed's cloud: the simulator, the store, the topics and the real handlers, on one scheduler. */
export class Run {
  readonly dice: Dice;
  readonly simulator: ComputeSimulator;
  readonly apis: GoogleApis;
  readonly scheduler: Scheduler;
  readonly timers: Timers;
  readonly deployment: Deployment;
  readonly transcript: Transcript;
  readonly database = memoryDatabase();
  /** Today's, whichever release is running. */
  readonly store = memoryStore(this.database);
  readonly checker: Checker;
  /** How often each kind of fault and move came up. */
  readonly commandsSent: { topic: string; messageId: string; at: number; command: Command }[] = [];
  readonly tally: Record<string, number> = {};
  /** The fields, choices and flags of the commands that were accepted. */
  readonly played = new Set<string>();
  readonly sharedImage: boolean;
  faultRates: FaultRates = NO_FAULTS;
  /** From then on, every message arrives and every call is answered. */
  calmSince = 0;
  hasVmFaults = false;
  /** A read may have shown the group as it was before its last change. */
  hasStaleReads = false;

  private readonly options: RunOptions;
  private readonly topics: Topics;
  private invocations = 0;

  constructor(
    { seed, operationSeconds = 2, flipped = [], sharedImage = false }: Omit<History, "moves">,
    options: RunOptions,
    checkerFor = (run: Run) => new Checker(run),
  ) {
    this.checker = checkerFor(this);
    this.options = options;
    const dice = new Dice(seed);
    this.dice = dice;
    this.sharedImage = sharedImage;
    this.deployment = new Deployment(this, options.upgradeFrom);
    this.simulator = new ComputeSimulator({
      startTime: START,
      seed,
      operationSeconds,
      switches: Object.fromEntries(flipped.map((name) => [name, !defaultSwitches[name]])),
      onUpdaterMove: (move) => this.checker.updaterMoved?.(move),
      onVmChange: (change) => this.checker.vmChanged(change),
      onAuditEntry: (entry) => {
        if (isWatchedEntry(entry)) this.scheduler.after(dice.between(1, 2000), () => this.publish(TOPICS.audit, entry));
      },
    });
    this.apis = new GoogleApis(this.simulator);
    this.apis.secrets.put(AGENT_LOGIN.secret, AGENT_LOGIN.header);
    this.scheduler = new Scheduler(this.simulator);
    this.transcript = new Transcript(this.scheduler, options.transcribe);
    this.timers = new Timers(this.scheduler.clock);
    this.topics = new Topics(this.scheduler.clock, (delivery) => this.invoke(delivery));
    this.trace(() => `operations take ${operationSeconds}s; flipped: ${flipped.join(" ")}`);
    this.tickEachMinute();
  }

  advance(ms: number): Promise<void> {
    return this.scheduler.runFor(ms, () => this.checker.review());
  }

  get isCalm(): boolean {
    return this.scheduler.now >= this.calmSince;
  }

  get isTraced(): boolean {
    return this.options.trace !== undefined;
  }

  enforces(invariant: Invariant): boolean {
    const isKept = this.deployment.isPastLastRelease || KEPT_BY_LAST_RELEASE.includes(invariant);
    return isKept && (this.options.only ?? invariant) === invariant;
  }

  setFaultRates(faultRates: FaultRates): void {
    this.trace(() => (faultRates === NO_FAULTS ? "FAULTS END" : `FAULTS BEGIN ${JSON.stringify(faultRates)}`));
    this.faultRates = faultRates;
    if (faultRates !== NO_FAULTS) this.calmSince = Infinity;
  }

  addFault(fault: Fault): void {
    this.noteFault(fault.type, JSON.stringify(fault));
    this.simulator.addFault(fault);
    this.hasStaleReads ||= fault.type === "stale-read";
    if (fault.type === "clear") {
      this.hasVmFaults = false;
      if (this.faultRates === NO_FAULTS) this.calmSince = Math.min(this.calmSince, this.scheduler.now + AFTERMATH_MS);
    } else if (VM_FAULTS.includes(fault.type)) this.hasVmFaults = true;
    else if (!HARMLESS_FAULTS.includes(fault.type)) this.calmSince = Infinity;
  }

  /** Everything but a person's command may be lost. */
  /** Pub/Sub may repeat or delay a person's command, but never loses it. */
  send(command: Command): void {
    const topic = topicOf(command.type);
    this.commandsSent.push({ topic, messageId: this.publish(topic, command, false), at: this.scheduler.now, command });
  }

  publish(topic: string, value: unknown, mayBeLost = true): string {
    const delays = deliveryDelays(this.dice, this.faultRates, mayBeLost);
    if (delays.length !== 1) this.count(delays.length === 0 ? "lost message" : "repeated message");
    if (delays.some((delay) => delay > MINUTE)) this.count("late message");
    return this.topics.publish(topic, jsonMessage(value), delays);
  }

  count(kind: string): void {
    this.tally[kind] = (this.tally[kind] ?? 0) + 1;
  }

  noteFault(kind: string, detail: string): void {
    this.count(kind);
    this.trace(() => `FAULT ${kind}: ${detail}`);
  }

  trace(line: () => string): void {
    this.options.trace?.(
      `${new Date(this.scheduler.now).toISOString().slice(11, 23)}  ${line().replace(LINK_START, "")}`,
    );
  }

  private tickEachMinute(): void {
    this.scheduler.after(MINUTE, () => {
      this.publish(TOPICS.schedules, { type: "tick" });
      this.checker.eachMinute?.();
      this.tickEachMinute();
    });
  }

  private invoke(delivery: Delivery): void {
    const { release, isUpgraded } = this.deployment;
    const [name, handler] = Object.entries(release.handlers).find(([, { topic }]) => topic === delivery.topic) ?? [];
    const invocation = new Invocation(this, `${name}#${++this.invocations}`, () => this.topics.retry(delivery));
    const ports = faultyPorts(this, invocation, release);
    const plant = isUpgraded ? this.options.plant?.ports : undefined;
    this.count("invocation");
    if (!isUpgraded) this.count("invocation of the last release");
    handler
      ?.create(plant?.(ports, this) ?? ports)(pushEventOf(delivery))
      .catch((error: unknown) => {
        if (release.isOvertaken(error)) this.noteFault("overtaken by the upgrade", invocation.name);
        else this.checker.threw(invocation, error);
        this.topics.retry(delivery);
      });
  }
}
