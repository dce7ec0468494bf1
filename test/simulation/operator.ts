import { groupId, locationPath } from "../../shared/manifest/group-id.ts";
import { nameOf } from "../../shared/manifest/links.ts";
import { type IntentCommand, topicOf } from "../../shared/model/commands.ts";
import type { GroupRecord } from "../../shared/model/record.ts";
import { isActive, phaseOf, rollbackOf } from "../../shared/model/rollout-state.ts";
import { MINUTE } from "../../shared/time/duration.ts";
import { sortByReceipt } from "./expected.ts";
import type { Run } from "./run.ts";
import { type Draft, FIRST_DISKS, isBad, PROJECT, type Subject } from "./subject.ts";

type Unaddressed<Command> = Command extends unknown ? Omit<Command, "group"> : never;

/** The people who run one group: they send commands, without waiting to see what came of the last. */
export class Operator {
  private readonly run: Run;
  private readonly subject: Subject;
  private changes = 0;
  private hasDeleted = false;

  constructor(run: Run, subject: Subject) {
    this.run = run;
    this.subject = subject;
  }

  apply(change: Partial<Draft> = {}, allowDestroy?: boolean): void {
    const draft = { ...this.subject.draft, ...change };
    this.subject.draft = draft;
    this.send({ type: "group.apply", manifest: this.subject.manifest(), allowDestroy }, draft);
  }

  makeAMove(): void {
    const { dice } = this.run;
    const { stateful } = this.subject.shape;
    const move = dice.weighted<() => void>([
      [5, () => this.apply({ template: this.newTemplate() })],
      [3, () => this.send({ type: "rollout.start", template: this.newTemplate() })],
      [4, () => this.steerRollout()],
      [2, () => this.send({ type: "rollout.restart" })],
      [2, () => this.apply({ port: 8000 + ++this.changes })],
      [2, () => this.addSchedule()],
      [2, () => this.override()],
      [1, () => this.apply({ freeze: [this.nextWindow()] })],
      [1, () => this.send(dice.chance(0.6) ? { type: "group.pause" } : { type: "group.resume", revert: true })],
      [1, () => this.deleteGroup()],
      [stateful ? 0 : 3, () => this.apply({ size: dice.between(2, 7) })],
      [stateful ? 4 : 0, () => this.changeSettings()],
      [stateful ? 3 : 0, () => this.putInstance()],
      [stateful ? 2 : 0, () => this.addInstance()],
      [stateful ? 2 : 0, () => this.removeInstance()],
    ]);
    move();
  }

  /** Does what Drover's status asks of a person, and nothing else. */
  async attend(): Promise<void> {
    const record = (await this.run.store.load(this.subject.key))?.record;
    if (!record || record.intent.deletion?.finishedAt !== undefined) return;
    const rollout = record.rollouts.current;
    if (record.intent.pause?.paused) this.send({ type: "group.resume", revert: true });
    const { reason } = record.status.conditions.find(({ type }) => type === "Synced") ?? {};
    if (reason === "NotConverging") await this.applyAgain();
    if (reason === "CallFailed") this.replaceLostState(record);
    if (reason === "NeedsAllowDestroy") this.confirmRemovals(record);
    if (!isActive(rollout)) return;
    const { phase } = phaseOf(rollout);
    if (phase === "AwaitingApproval") this.send({ type: "rollout.promote" });
    if (phase !== "Paused" && phase !== "Failed") return;
    if (isBad(nameOf(rollout.template)) && !rollbackOf(rollout)) this.send({ type: "rollout.abort" });
    else this.send({ type: phase === "Failed" && !rollbackOf(rollout) ? "rollout.retry" : "rollout.resume" });
  }

  private async applyAgain(): Promise<void> {
    const { accepted } = await sortByReceipt(this.run, this.subject);
    const { command, draft } = accepted.findLast((sent) => sent.draft) ?? {};
    if (command) this.send(command, draft);
  }

  /** A group that is made again after a delete names disks and addresses that went with it. */
  private replaceLostState({ intent: { instances } }: GroupRecord): void {
    const location = locationPath(groupId(this.subject.key));
    const create = (path: string, name: string): unknown =>
      this.run.simulator.request({ method: "POST", path: `/compute/v1/${path}`, body: { name } });
    for (const vm of Object.keys(instances)) {
      create(`${location}/disks`, `${vm}-data`);
      create(`projects/${PROJECT}/regions/us-central1/addresses`, `${vm}-ip`);
    }
  }

  /** When Compute cannot be read, Drover accepts a removal that it would have refused, and then holds it back. */
  private confirmRemovals({ intent: { instances } }: GroupRecord): void {
    const names = Object.keys(instances).filter((name) => instances[name]?.state === "removing");
    if (names.length > 0) this.send({ type: "instance.remove", names, onRemove: "deleteInstance", allowDestroy: true });
  }

  private send(content: Unaddressed<IntentCommand>, draft?: Draft): void {
    const { run, subject } = this;
    const id = `${subject.shape.name}-command-${subject.sent.length}`;
    const address = content.type === "group.apply" ? {} : { group: subject.key };
    const command = { ...content, ...address, id } as IntentCommand & { id: string };
    subject.sent.push({ command, at: run.scheduler.now, draft });
    run.count(command.type);
    run.trace(() => `SEND ${id} ${JSON.stringify({ ...content, manifest: draft })}`);
    run.publish(topicOf(command.type), command, false);
  }

  private newTemplate(): string {
    const { dice, simulator } = this.run;
    const { name, rollout, inPlace } = this.subject.shape;
    // A group that is created from a bad template has no release to go back to.
    const bad = this.hasDeleted ? [] : ["sick", rollout.checks ? "buggy" : "sick"];
    const kind = dice.pick(["good", "good", "good", ...bad]);
    const template = `${kind}-${name}${++this.changes}`;
    const labels = {
      "sandbox-boot-seconds": String(dice.pick([10, 30, 90])),
      "sandbox-health": kind === "sick" ? "failing" : "passing",
      "sandbox-error-percent": kind === "buggy" ? "10" : "0",
    };
    simulator.addTemplate(PROJECT, template, { labels, properties: inPlace ? { disks: FIRST_DISKS } : {} });
    return template;
  }

  private steerRollout(): void {
    const verb = this.run.dice.pick(["promote", "promote", "pause", "resume", "abort", "retry", "undo"] as const);
    this.send({ type: `rollout.${verb}` });
  }

  /** A window that opens within minutes, and not again before the run is over. */
  private nextWindow(): { start: string; duration: string } {
    const { dice, scheduler } = this.run;
    const opens = new Date(scheduler.now + dice.between(0, 10) * MINUTE);
    return { start: `${opens.getUTCMinutes()} ${opens.getUTCHours()} * * *`, duration: `${dice.between(5, 20)}m` };
  }

  private addSchedule(): void {
    const { dice } = this.run;
    const { stateful, autoscaled } = this.subject.shape;
    const window = { name: `window-${++this.changes}`, ...this.nextWindow() };
    const standby = { standby: dice.pick(["stop", "suspend"] as const), size: dice.between(0, 1) };
    const sized = autoscaled && dice.chance(0.5) ? { min: dice.between(5, 8) } : { size: dice.between(0, 7) };
    this.apply({ schedules: [...this.subject.draft.schedules, { ...window, ...(stateful ? standby : sized) }] });
  }

  private override(): void {
    const { dice } = this.run;
    const lasts = dice.pick(["5m", "20m", "20h"]);
    const size = this.subject.shape.stateful ? dice.between(0, 2) : dice.between(0, 7);
    this.send(
      dice.weighted<Unaddressed<IntentCommand>>([
        // A group that is left asleep would hold its rollouts for ever, and rightly so.
        [3, { type: "schedule.override", size, for: lasts === "20h" && size < 3 ? "20m" : lasts }],
        [1, { type: "schedule.override", wake: true, for: "10m" }],
        [1, { type: "schedule.clear" }],
      ]),
    );
  }

  private deleteGroup(): void {
    const allowDestroy = this.run.dice.chance(0.6);
    this.send({ type: "group.delete", allowDestroy });
    if (!allowDestroy) return;
    this.hasDeleted = true;
    this.subject.draft = { ...this.subject.draft, template: this.newTemplate() };
  }

  private changeSettings(): void {
    const setting = ++this.changes;
    const changed = Object.keys(this.subject.draft.settings).filter(() => this.run.dice.chance(0.7));
    this.apply({
      settings: { ...this.subject.draft.settings, ...Object.fromEntries(changed.map((vm) => [vm, setting])) },
    });
  }

  private putInstance(): void {
    const vm = this.run.dice.pick(this.lastingVms());
    this.send({ type: "instance.put", instances: { [vm]: this.subject.instance(vm, ++this.changes) } });
  }

  private addInstance(): void {
    const vm = `${this.subject.shape.name}-extra${++this.changes}`;
    this.apply({ settings: { ...this.subject.draft.settings, [vm]: 0 } });
  }

  /** Without `allowDestroy`, Drover has to refuse. */
  private removeInstance(): void {
    const { dice } = this.run;
    const { settings } = this.subject.draft;
    const removable = Object.keys(settings).filter((vm) => !this.lastingVms().includes(vm));
    if (removable.length === 0) return;
    const vm = dice.pick(removable);
    const allowDestroy = dice.chance(0.7);
    const { [vm]: _removed, ...rest } = settings;
    if (dice.chance(0.5)) this.apply({ settings: rest }, allowDestroy);
    else this.send({ type: "instance.remove", names: [vm], onRemove: "deleteInstance", allowDestroy });
    this.subject.draft = { ...this.subject.draft, settings: allowDestroy ? rest : settings };
  }

  private lastingVms(): string[] {
    return [0, 1].map((index) => `${this.subject.shape.name}-${index}`);
  }
}
