import type { Fault } from "../../sandbox/compute/core/faults.ts";
import { mergePatch, valueAt } from "../../sandbox/compute/core/json.ts";
import type { Json } from "../../sandbox/compute/core/types.ts";
import { MINUTE } from "../../shared/time/duration.ts";
import type { Sent } from "./asked.ts";
import { editGroup, makeGroup } from "./colleague.ts";
import { NO_FAULTS } from "./fault-rates.ts";
import type { Deed, Move } from "./histories/history.ts";
import { manifestFor } from "./histories/manifests.ts";
import type { Run } from "./run.ts";
import { Subject } from "./subject.ts";
import { COLLEAGUES_TEMPLATE, PROJECT, Stock } from "./templates.ts";

const FAULTS_OF_GROUPS = ["crash-vm", "vm-health", "health-signal-loss", "stale-read"];

/** Carries out the moves of a history. People send commands without waiting to see what came of the last. */
export class Player {
  readonly run: Run;
  readonly subjects = new Map<string, Subject>();
  private readonly stock: Stock;
  private group = "us-central1-a/app";

  constructor(run: Run) {
    this.run = run;
    this.stock = new Stock(run);
    this.stock.provide(`${COLLEAGUES_TEMPLATE} good-image-0`);
  }

  /** `group` is `location/name`. */
  subject(group: string): Subject {
    const known = this.subjects.get(group);
    if (known) return known;
    const subject = new Subject(`${PROJECT}/${group}`);
    const { name } = subject.id;
    this.subjects.set(group, subject);
    this.run.checker.watch(subject);
    this.run.apis.answer({
      method: "POST",
      path: `/v1/projects/${PROJECT}/secrets`,
      query: { secretId: `${name}-links` },
    });
    return subject;
  }

  async play({ group = this.group, wait = 0, ...deed }: Move): Promise<void> {
    this.group = group;
    this.carryOut(this.subject(group), deed);
    await this.run.advance(wait);
  }

  apply(subject: Subject, spec: Json, flags: Json = {}): void {
    subject.draft = spec;
    this.publish(subject, { type: "group.apply", ...flags, manifest: manifestFor(subject.id, spec) });
  }

  send(subject: Subject, fields: Json): void {
    this.publish(subject, { ...fields, group: subject.key });
  }

  private carryOut(subject: Subject, deed: Deed): void {
    const { run } = this;
    if ("apply" in deed) this.apply(subject, mergePatch(subject.draft, deed.apply), deed.flags);
    else if ("send" in deed) this.send(subject, deed.send);
    else if ("colleague" in deed) editGroup(run, subject, deed.colleague);
    else if ("fault" in deed) this.inject(subject, deed.fault);
    else if ("cluster" in deed) run.checker.upsetCluster(subject, deed.cluster, deed.minutes * MINUTE);
    else if ("faultRates" in deed) run.setFaultRates({ ...NO_FAULTS, ...deed.faultRates });
    else if ("image" in deed) this.stock.provide(deed.image);
    else if ("upgrade" in deed) run.deployment.upgradeSoon();
    else if ("exists" in deed) {
      this.stock.provide(JSON.stringify(deed.exists));
      makeGroup(run, subject, deed.exists);
    } else {
      run.trace(() => `the load on ${subject.id.name} now needs ${deed.load} VMs`);
      run.simulator.setLoad(subject.key, deed.load);
    }
  }

  private publish(subject: Subject, fields: Json): void {
    const { run } = this;
    const text = JSON.stringify({ id: `${subject.id.name}-command-${subject.sent.length}`, ...fields });
    const command: Sent["command"] = JSON.parse(text);
    this.stock.provide(text);
    // A backend service keeps its group from being deleted, so it has the group only while a check needs that.
    if (command.type === "group.delete" || text.includes("backendService")) {
      const groups = command.type === "group.delete" ? [] : [subject.key];
      run.simulator.addBackendService(PROJECT, `${subject.id.name}-backend`, groups);
    }
    subject.sent.push({ command, at: run.scheduler.now });
    run.count(command.type);
    run.trace(
      () => `SEND ${JSON.stringify({ ...command, group: undefined, manifest: valueAt(command, "manifest.spec") })}`,
    );
    run.send(command);
  }

  private inject(subject: Subject, { vm: place, ...given }: Extract<Deed, { fault: unknown }>["fault"]): void {
    const { run } = this;
    const vms = run.simulator.vmsOf(subject.key);
    const isOfGroup = FAULTS_OF_GROUPS.includes(given.type);
    if (vms.length === 0 && (isOfGroup || place !== undefined)) return;
    const vm = place === undefined ? {} : { vm: vms[place % vms.length]?.name };
    if (given.type === "crash-vm" || given.type === "vm-health") subject.hadIllHealth = true;
    run.addFault({ ...given, ...vm, ...(isOfGroup && { group: subject.key }) } as Fault);
  }
}
