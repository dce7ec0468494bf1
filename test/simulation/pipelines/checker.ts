import type { VmChange, VmTruth } from "../../../sandbox/compute/core/types.ts";
import { groupId, groupKey } from "../../../shared/manifest/group-id.ts";
import { nameOf } from "../../../shared/manifest/links.ts";
import type { Manifest } from "../../../shared/manifest/types.ts";
import type { CloudEvent } from "../../../shared/model/events.ts";
import type { PipelineRecord } from "../../../shared/model/pipeline-record.ts";
import type { Receipt } from "../../../shared/model/receipt.ts";
import type { GroupRecord } from "../../../shared/model/record.ts";
import { durationMs, MINUTE } from "../../../shared/time/duration.ts";
import { leavesOfCommand } from "../histories/schema.ts";
import { Live } from "../live.ts";
import { Referee } from "../referee.ts";
import { KnownRelease } from "./known-release.ts";

/** Two functions' clocks may differ, and a soak is timed by several. */
const SOAK_SLACK_MS = MINUTE / 2;

/** Who last gave a group a template, as its receipts tell. */
type Setter = { by: "person"; template?: string } | { by: "pipeline"; release: KnownRelease };

/** Holds releases to the VMs. It takes their stages from the record, as they were fixed, and nothing else but when one ends. */
export class PipelineChecker extends Referee {
  readonly manifests = new Map<string, Manifest>();
  readonly sent = new Map<string, { type: string; manifest?: Manifest; template?: string }>();
  readonly answered = new Set<string>();
  readonly pipelines = new Map<string, PipelineRecord>();
  readonly groups = new Map<string, GroupRecord>();
  private readonly releases = new Map<string, KnownRelease>();
  private readonly setters = new Map<string, Setter>();

  savedPipeline(invocation, record: PipelineRecord, receipt?: Receipt): void {
    const { pipeline, current, waiting, outbox } = record;
    const before = this.pipelines.get(pipeline)?.current;
    this.pipelines.set(pipeline, structuredClone(record));
    this.events.saved({ group: pipeline, outbox });
    for (const planned of [current, waiting]) {
      const name = `${pipeline} release ${planned?.number}`;
      if (!planned || this.releases.has(name)) continue;
      const release = new KnownRelease(name, structuredClone(planned));
      for (const other of this.releases.values()) release.compareWith(other);
      this.releases.set(name, release);
    }
    const release = this.releases.get(`${pipeline} release ${current?.number}`);
    if (release && current && before?.number !== current.number && current.since < current.number) {
      release.replaced = this.releases.get(`${pipeline} release ${before?.number}`);
    }
    if (receipt) this.receiptWritten(invocation, receipt);
    if (current && JSON.stringify(current.standing) !== JSON.stringify(before?.standing)) {
      this.run.trace(() => `${invocation.name} saves ${release?.name}: ${JSON.stringify(current.standing)}`);
    }
    if (!release || !current) return;
    const hasEnded = current.course.kind === "ended" && release.ending !== current.standing.phase;
    release.ending = current.course.kind === "ended" ? current.standing.phase : undefined;
    if (hasEnded) this.run.count(`release ${release.ending}`);
    if (hasEnded && release.ending === "Succeeded") this.checkPassed(release, release.stages.length, "it succeeded");
    if (hasEnded && release.ending === "RolledBack") this.checkWentBack(release);
  }

  saved(invocation, record: GroupRecord, receipt?: Receipt): void {
    this.events.saved(record);
    const shown = ({ status }: GroupRecord): string => `${status.activity}: ${status.conditions[1]?.message}`;
    const before = this.groups.get(record.group);
    if (this.run.isTraced && (!before || shown(before) !== shown(record))) {
      this.run.trace(() => `${invocation.name} saves ${nameOf(record.group)}: ${shown(record)}`);
    }
    this.groups.set(record.group, record);
    if (receipt) this.receiptWritten(invocation, receipt);
  }

  receiptWritten(invocation, receipt: Receipt): void {
    const { id, type, group = "", pipeline, accepted, reason, message, revision } = receipt;
    this.run.trace(() => `${invocation.name} answers ${type} ${id} ${group}: ${reason}, ${message}`);
    this.run.count(accepted ? `${type} accepted` : `${type} refused as ${reason}`);
    this.answered.add(id);
    if (!accepted) return;
    const command = this.sent.get(id);
    for (const leaf of command ? leavesOfCommand(command) : []) this.run.played.add(leaf);
    if (type === "group.apply" && command?.manifest)
      this.manifests.set(groupKey(command.manifest.metadata), command.manifest);
    if (type === "release.promote") this.releases.get(`${pipeline} release ${revision}`)?.approve();
    const sender = id.replace(/^pipeline:|\/\d+$/g, "");
    if (type === "member.start") this.started(group, sender);
    if (type === "member.return" && this.groups.get(group)?.pipelines?.[sender]?.move?.return?.kind === "asked") {
      for (const release of this.releases.values()) if (!release.name.startsWith(`${sender} `)) release.disturb(group);
    }
    // A rollout that has joined a release is held to going back with it.
    const moves = Object.values(this.groups.get(group)?.pipelines ?? {}).map(({ move }) => move?.revision);
    if (type === "rollout.start" && !command?.template && revision && moves.includes(revision)) return;
    if (["rollout.start", "rollout.abort", "rollout.undo", "rollout.retry"].includes(type ?? "")) {
      this.setters.set(group, { by: "person", template: command?.template });
      for (const release of this.releases.values()) release.disturb(group);
    }
  }

  vmChanged({ group }: VmChange): void {
    const now = this.run.scheduler.now;
    const vms = this.servingVms(group);
    for (const release of this.releases.values()) {
      const stage = release.stageOf(group);
      const carriers = vms.filter((vm) => release.isOn(vm));
      if (carriers.length > 0 && !release.reached.has(group)) {
        release.reached.add(group);
        this.checkTurn(release, stage, group);
      }
      const isWhole = carriers.length > 0 && carriers.length === vms.length && vms.every(({ healthy }) => healthy);
      if (isWhole && !release.wholeAt.has(group)) release.wholeAt.set(group, now);
    }
  }

  published(events: CloudEvent[]): void {
    for (const event of events) {
      // The groups' own simulation judges their verdicts.
      if (this.events.arrived(event, true)) this.run.count(event.type);
    }
  }

  /** Once all is at rest: sleepers have gone back too, and what a person last put on a group is still there. */
  checkAtRest(): void {
    for (const { pipeline, current } of this.pipelines.values()) {
      const release = this.releases.get(`${pipeline} release ${current?.number}`);
      if (release?.ending === "RolledBack") this.checkWentBack(release);
    }
    for (const [group, setter] of this.setters) {
      const other = setter.by === "person" && this.lacks(group, setter.template);
      if (other)
        this.violate("a failed release goes back, and nothing else does", `${other}, which a person put there`);
    }
  }

  /** `onFailure: stop` leaves a failed release in place, and later ones build on it. */
  isPiledOnFailure(group: string): boolean {
    const arrived = [...this.releases.values()].filter(({ reached }) => reached.has(group));
    return arrived.length > 1 && arrived.some(({ ending }) => ending === "Failed");
  }

  private servingVms(group: string): VmTruth[] {
    const isServing = ({ pool, currentAction }: VmTruth): boolean => pool === "running" && currentAction !== "DELETING";
    return this.run.simulator.vmsOf(group).filter(isServing);
  }

  private lacks(group: string, template: string | undefined, excused?: Map<string, string>): string | undefined {
    const other =
      template &&
      this.servingVms(group).find((vm) => vm.template !== template && vm.template !== excused?.get(vm.name));
    return other ? `${other.name} runs ${other.template} and not ${template}` : undefined;
  }

  private started(group: string, pipeline: string): void {
    const release = this.releases.get(
      `${pipeline} release ${this.groups.get(group)?.pipelines?.[pipeline]?.move?.release}`,
    );
    if (!release) return;
    const last = this.setters.get(group);
    const unfinished =
      last?.by === "person" && this.manifests.get(group)?.spec.rollout && this.lacks(group, last.template);
    if (unfinished)
      this.violate("a pipeline replaces no other rollout", `${release.name} started, though ${unfinished}`);
    this.setters.set(group, { by: "pipeline", release });

    const { versions = [] } = new Live(this.run.simulator, groupId(group)).manager ?? {};
    // A rollout that was halted may have left the group on either template.
    const isSettled =
      last?.by !== "pipeline" || last.release.wholeAt.has(group) || last.release.ending === "RolledBack";
    const template = isSettled && versions.length === 1 ? nameOf(versions[0].instanceTemplate) : undefined;
    release.start(group, template, this.servingVms(group));
    for (const other of this.releases.values()) if (!release.chain.includes(other)) other.disturb(group);
  }

  private checkTurn(release: KnownRelease, stage: number, group: string): void {
    const when = `${nameOf(group)} got ${release.name}`;
    if (stage < 0) this.violate("stages pass in order", `${when}, though it is in no stage`);
    this.checkPassed(release, stage, when);
    const gates = release.stages.slice(0, stage + 1).filter(({ approve }) => approve).length;
    if (release.approvals < gates) this.violate("stages pass in order", `${when} before its approval`);
    const { members = [], maxParallel = 1 } = release.stages[stage] ?? {};
    const moving = members.filter((one) => release.reached.has(one.group) && !release.wholeAt.has(one.group));
    if (moving.length > maxParallel)
      this.violate("maxParallel holds", `${when}, which makes ${moving.length} of at most ${maxParallel}`);
  }

  /** Every group of the stages before this one has been whole and well on the release, and for their soaks. */
  private checkPassed(release: KnownRelease, stage: number, when: string): void {
    if (!release.isTraceable) return;
    for (const { name, members, soak = "0s" } of release.stages.slice(0, Math.max(0, stage))) {
      for (const { group } of members) {
        const wellMs = this.run.scheduler.now - (release.wholeAt.get(group) ?? Infinity);
        const isCaught = release.servesErrors && this.manifests.get(group)?.spec.rollout?.checks;
        if (wellMs + SOAK_SLACK_MS >= durationMs(soak) && !isCaught) continue;
        this.violate("stages pass in order", `${when} before ${nameOf(group)} had passed stage ${name}`);
      }
    }
  }

  private checkWentBack(release: KnownRelease): void {
    for (const [group, { template, behind, isDisturbed }] of release.waysBack()) {
      if (isDisturbed) continue;
      const carrier = this.servingVms(group).find((vm) => vm.healthy && release.chain.some((one) => one.isOn(vm)));
      const fault = carrier
        ? `${carrier.name} still has it`
        : this.isWaking(group)
          ? undefined
          : this.lacks(group, template, behind);
      if (fault && !(carrier && this.isWaking(group))) {
        this.violate(
          "a failed release goes back, and nothing else does",
          `${release.name} was rolled back, but ${fault}`,
        );
      }
    }
  }

  /** A group that slept through the rollback goes back once it has woken, which takes a while. */
  private isWaking(group: string): boolean {
    const slept = this.run.simulator.vmLog.findLast((entry) => entry.group === group && entry.kind === "started");
    return slept !== undefined && this.run.scheduler.now - slept.time < 20 * MINUTE;
  }
}
