import { GoogleApis, isWatchedEntry } from "../../sandbox/apis/google-apis.ts";
import { defaultSwitches } from "../../sandbox/compute/core/switches.ts";
import { ComputeSimulator } from "../../sandbox/compute/simulator.ts";
import { memoryDatabase } from "../../sandbox/memory/database.ts";
import { memoryStore } from "../../sandbox/memory/store.ts";
import { Timers } from "../../sandbox/memory/timers.ts";
import { type Delivery, jsonMessage, pushEventOf, Topics } from "../../sandbox/memory/topics.ts";
import type { Ports } from "../../shared/engine/ports.ts";
import { TOPICS } from "../../shared/model/commands.ts";
import { MINUTE } from "../../shared/time/duration.ts";
import { Checker } from "./checker.ts";
import { Deployment } from "./deployment.ts";
import { Dice } from "./dice.ts";
import { deliveryDelays, type FaultRates, NO_FAULTS } from "./fault-rates.ts";
import { faultyPorts } from "./faulty-ports.ts";
import { Invocation } from "./invocation.ts";
import type { Release } from "./releases.ts";
import { Scheduler } from "./scheduler.ts";
import { Transcript } from "./transcript.ts";

export const START = Date.parse("2027-01-04T12:00:00Z");

export interface RunOptions {
  seed: number;
  /** Changes what each invocation sees of its ports. */
  plant?: (ports: Ports, run: Run) => Ports;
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
  readonly checker = new Checker(this);
  /** How often each kind of fault and move came up. */
  readonly tally: Record<string, number> = {};
  faultRates: FaultRates = NO_FAULTS;

  private readonly options: RunOptions;
  private readonly topics: Topics;
  private invocations = 0;

  constructor(options: RunOptions) {
    this.options = options;
    const dice = new Dice(options.seed);
    this.dice = dice;
    this.deployment = new Deployment(this, options.upgradeFrom);
    const flipChance = dice.pick([0, 0.5, 0.5, 1]);
    const flipped = Object.entries(defaultSwitches).filter(() => dice.chance(flipChance));
    const operationSeconds = dice.pick([1, 2, 15, 75]);
    this.simulator = new ComputeSimulator({
      startTime: START,
      seed: options.seed,
      operationSeconds,
      switches: Object.fromEntries(flipped.map(([name, value]) => [name, !value])),
      onVmChange: (change) => this.checker.vmChanged(change),
      onAuditEntry: (entry) => {
        if (isWatchedEntry(entry)) this.scheduler.after(dice.between(1, 2000), () => this.publish(TOPICS.audit, entry));
      },
    });
    this.apis = new GoogleApis(this.simulator);
    this.scheduler = new Scheduler(this.simulator);
    this.transcript = new Transcript(this.scheduler, options.transcribe);
    this.timers = new Timers(this.scheduler.clock);
    this.topics = new Topics(this.scheduler.clock, (delivery) => this.invoke(delivery));
    this.trace(() => `operations take ${operationSeconds}s; flipped: ${flipped.map(([name]) => name).join(" ")}`);
    this.tickEachMinute();
  }

  advance(ms: number): Promise<void> {
    return this.scheduler.runFor(ms, () => this.checker.review());
  }

  /** Everything but a person's command may be lost. */
  publish(topic: string, value: unknown, mayBeLost = true): void {
    const delays = deliveryDelays(this.dice, this.faultRates, mayBeLost);
    if (delays.length !== 1) this.count(delays.length === 0 ? "lost message" : "repeated message");
    if (delays.some((delay) => delay > MINUTE)) this.count("late message");
    this.topics.publish(topic, jsonMessage(value), delays);
  }

  count(kind: string): void {
    this.tally[kind] = (this.tally[kind] ?? 0) + 1;
  }

  noteFault(kind: string, detail: string): void {
    this.count(kind);
    this.trace(() => `FAULT ${kind}: ${detail}`);
  }

  trace(line: () => string): void {
    this.options.trace?.(`${new Date(this.scheduler.now).toISOString().slice(11, 23)}  ${line()}`);
  }

  private tickEachMinute(): void {
    this.scheduler.after(MINUTE, () => {
      this.publish(TOPICS.schedules, { type: "tick" });
      this.tickEachMinute();
    });
  }

  private invoke(delivery: Delivery): void {
    const { release, isUpgraded } = this.deployment;
    const [name, handler] = Object.entries(release.handlers).find(([, { topic }]) => topic === delivery.topic) ?? [];
    const invocation = new Invocation(this, `${name}#${++this.invocations}`, () => this.topics.retry(delivery));
    const ports = faultyPorts(this, invocation, release);
    const plant = isUpgraded ? this.options.plant : undefined;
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
