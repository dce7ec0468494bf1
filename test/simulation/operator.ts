import { mergePatch } from "../../sandbox/compute/core/json.ts";
import type { Json } from "../../sandbox/compute/core/types.ts";
import { describeGroup } from "../../shared/decide/views/describe.ts";
import { isBulk } from "../../shared/manifest/rules/compute.ts";
import { isTombstone } from "../../shared/model/intent.ts";
import type { Receipt } from "../../shared/model/receipt.ts";
import type { GroupView } from "../../shared/model/view.ts";
import { permits } from "./asked.ts";
import { editGroup } from "./colleague.ts";
import type { Scene } from "./invariants/watch.ts";
import { awake, members } from "./live.ts";
import type { Player } from "./player.ts";
import { isBad, isClashing, isSick, PROJECT } from "./templates.ts";

/** Causes that the manifest has, and that only another manifest can remove. */
const NEEDS_ANOTHER_MANIFEST = [
  "ActionNotAllowed",
  "AlreadyInUse",
  "ComputeRule",
  "DiskInAnotherZone",
  "FixedField",
  "GroupNotFound",
  "KeySetTwice",
  "NoEffect",
  "SharedDisk",
  "StandbyRefused",
  "StatefulBootDisk",
  "StatefulGroup",
  "UnknownImage",
  "UnknownMachineType",
  "UnknownTemplate",
];

/** The same, where no review can foresee it: it depends on the group's size by then, on others' keys or on a template. */
const FOUND_LATE =
  /can grow only from 0|the least count that Compute takes|keeps Google's updater from|but the most disruptive allowed action is|read-only disk cannot|; use drover rollout retry|a change that was rolled back/;

/** Once the faults have ended, does what Drover's status asks of a person, and nothing else. */
export class Operator {
  private templates = 0;
  /** Each is tried once: a second would only restart the rollout that the first began. */
  private readonly tried = new Set<string>();

  private readonly sentByOthers: number;

  constructor(
    private readonly player: Player,
    private readonly scene: Scene,
  ) {
    this.sentByOthers = scene.subject.sent.length;
  }

  attend(): void {
    const { record, asked } = this.scene.subject;
    if (!record || isTombstone(record)) return;
    const { status } = describeGroup(record);
    const causes = [...status.conditions, status.rollout, this.lastRefusal()];
    const reasons = causes.map((cause) => cause?.reason ?? "");
    const told = [...causes, status.attention].map((cause) => cause?.message).join("; ");
    const says = (...some: string[]): boolean => some.some((reason) => reasons.includes(reason));
    if (status.paused) this.send({ type: "group.resume", revert: true });
    const isRestoreRefused = says("ComputeRule") && status.warnings.some((one) => one.includes("--orphan lets go"));
    if (says("UpdatePending") || isRestoreRefused) this.send({ type: "group.delete", orphan: true });
    if (told.includes("/backendServices/")) this.leaveBackendService();
    if (says("TimedOut") && told.includes("apply the manifest with Update")) this.apply({});
    if (says("CallFailed", "VmFailed")) this.replaceLostState();
    if (status.paused || asked.ending) return;
    if (told.includes("call the restart off")) this.send({ type: "rollout.abort" });
    this.startStoppedVms(told);
    if (says("TimedOut")) this.restartHungVm(told);
    // The last release accepts manifests that today's review refuses, and a review may be of a group that then goes.
    const isRemade = told.includes("could not create the group") && this.scene.subject.hasAccepted("group.delete");
    const hadLastRelease = this.scene.run.tally["invocation of the last release"] !== undefined;
    const lacksTemplate = hadLastRelease && /instanceTemplates\/missing-\S+ was not found/.test(told);
    const wasLetIn = lacksTemplate || (told.includes("(invalid)") && (isRemade || hadLastRelease));
    // A config that is being removed, or that a colleague wrote, can outlast the review.
    const hasStrayConfig =
      /A stateful .*group/.test(told) && this.scene.live.configs.some(({ name }) => !asked.instances[name]);
    const cannotFallAsleep = says("GoingToSleep") && says("TimedOut") && this.hasBrokenVms();
    if (says(...NEEDS_ANOTHER_MANIFEST) || FOUND_LATE.test(told) || hasStrayConfig || wasLetIn) this.simplify(status);
    else if (this.isBeyondElections(status, told)) this.simplify(status);
    else if (says("NeedsAllowDestroy") || this.putLacksGrant()) this.allowDestroying();
    else if (!permits(asked, "Update") && status.activity !== "settled") this.apply({});
    else if (says("Asleep", "AwakeInWindow", "Frozen") || cannotFallAsleep) this.liftLastingWindows();
    else {
      const asksForApply = says("NotConverging", "Drifted", "StateAtRisk") || told.includes("drift is only reported");
      if (asksForApply && permits(asked, "Update")) this.askAgain();
      if (!this.attendToRollout(status)) this.replaceBrokenVms(status);
    }
  }

  /** Too few VMs can work for the cluster to elect a leader, or one that cannot work passes for healthy. */
  private isBeyondElections({ attention }: GroupView["status"], told: string): boolean {
    const { cluster } = this.scene;
    if (!attention || !told.includes("disruption.leader is removed") || cluster.isUpset) return false;
    return !cluster.hasQuorum() || this.hasBrokenVms();
  }

  /** Why Drover refused the operator's last command of this type, if it did. */
  private lastRefusal(type = "group.apply"): Receipt | undefined {
    const { sent, receipts } = this.scene.subject;
    const last = sent.slice(this.sentByOthers).findLast(({ command }) => command.type === type);
    const receipt = last && receipts.get(last.command.id);
    return receipt?.accepted === false ? receipt : undefined;
  }

  private putLacksGrant(): boolean {
    const hasInstances = Object.keys(this.scene.subject.asked.instances).length > 0;
    return hasInstances && this.lastRefusal("instance.put")?.reason === "NeedsAllowDestroy";
  }

  /** Compute deletes no group that one has. */
  private leaveBackendService(): void {
    const { run, subject } = this.scene;
    if (subject.asked.ending) run.simulator.addBackendService(PROJECT, `${subject.id.name}-backend`, []);
  }

  private startStoppedVms(told: string): void {
    const { run, subject, vms } = this.scene;
    if (!told.includes("someone to start")) return;
    for (const { name, pool } of members(vms.values())) {
      if (pool !== "running" && told.includes(name)) editGroup(run, subject, { kind: "start", vm: name });
    }
  }

  /** With no health check, nothing else repairs it. */
  private restartHungVm(told: string): void {
    const name = /if it has hung, run drover instance restart \S+ ([-\w]+)/.exec(told)?.[1];
    const vm = name === undefined ? undefined : this.scene.vms.get(name);
    if (!vm || vm.healthy || this.hasBrokenVms() || this.tried.has(vm.name)) return;
    this.tried.add(vm.name);
    this.send({ type: "instance.restart", names: [vm.name] });
  }

  /** Says whether a rollout is under way. */
  private attendToRollout(status: GroupView["status"]): boolean {
    const { rollout } = status;
    if (!rollout || rollout.phase === "Succeeded" || rollout.phase === "RolledBack") return false;
    const { phase, template, reason } = rollout;
    const isReturning = this.scene.subject.record?.rollouts.current?.state === "returning";
    if (phase === "AwaitingApproval") this.send({ type: isBad(template) ? "rollout.abort" : "rollout.promote" });
    if (phase !== "Paused") return phase !== "Failed";
    // A VM on a template that cannot work answers no call of its own, so only a manifest without that call gets past it.
    if (rollout.message.includes("ECONNREFUSED") && this.hasBrokenVms() && !isBad(template)) {
      this.simplify(status);
      return true;
    }
    const cannotPass =
      isBad(template) || reason === "NoCanaryVms" || this.tried.has(`${rollout.revision} ${rollout.step} ${reason}`);
    if (["NoData", "CanaryNotCreated", "CheckFailed"].includes(reason))
      this.tried.add(`${rollout.revision} ${rollout.step} ${reason}`);
    this.send({ type: cannotPass && !isReturning ? "rollout.abort" : "rollout.resume" });
    return true;
  }

  /** A template that nothing could judge has reached VMs, or is the only one that there is to go back to. */
  private replaceBrokenVms(status: GroupView["status"]): void {
    if (status.activity === "failed" && this.hasBrokenVms()) this.simplify(status);
  }

  private hasBrokenVms(): boolean {
    const cannotWork = (template: string): boolean => isSick(template) || isClashing(template);
    const templates = [...this.scene.live.templates, ...[...this.scene.vms.values()].map(({ template }) => template)];
    return templates.some(cannotWork);
  }

  /** A new template on a manifest that leaves nothing in its way. */
  private simplify({ rollout, conditions }: GroupView["status"]): void {
    const { asked } = this.scene.subject;
    const key = `${this.scene.subject.timeline.length} ${this.lastRefusal()?.reason}`;
    if (this.tried.has(key)) return;
    this.tried.add(key);
    const live = this.scene.live.manager;
    const size = Math.max(1, awake(this.scene.vms.values()).length);
    // A stateful boot disk is given up in an apply of its own.
    const kept = /use a template that boots from (\S+),/.exec(this.lastRefusal()?.message ?? "")?.[1];
    const isCapped = live?.updatePolicy?.mostDisruptiveAllowedAction !== undefined;
    // By default Google's updater would take hundreds of VMs one at a time.
    const isLarge = size >= 100;
    // An orphan can be left with the limit that its rollout had borrowed.
    const isBlocked = conditions.some(({ message }) => message.includes("maxUnavailable is 0 as the group has it"));
    const manager = {
      instanceTemplate: kept ?? `good-${1000 + ++this.templates}`,
      updatePolicy:
        isCapped || isLarge || isBlocked
          ? {
              ...(isCapped && { mostDisruptiveAllowedAction: "REPLACE" }),
              ...(isBlocked && { maxUnavailable: { fixed: 3 } }),
              ...(isLarge && { maxUnavailable: { percent: 50 } }),
            }
          : undefined,
      distributionPolicy:
        (isBulk(live) || live?.instanceFlexibilityPolicy) && live?.distributionPolicy
          ? { targetShape: live.distributionPolicy.targetShape }
          : undefined,
      baseInstanceName: this.scene.subject.id.name,
      targetSize: (isBulk(live) && live?.targetSize) || (asked.spec?.manager?.targetSize ?? size),
      autoHealingPolicies: asked.spec?.manager?.autoHealingPolicies,
      instanceLifecyclePolicy: conditions.some(({ message }) => message.includes("defaultActionOnFailure to REPAIR"))
        ? { defaultActionOnFailure: "REPAIR" }
        : undefined,
    };
    const names = Object.keys({ ...asked.instances, ...asked.removed });
    if (names.length > 0)
      this.send({ type: "instance.remove", names, onRemove: "removeStateLater", allowDestroy: true });
    if (rollout?.reason === "StatefulBootDisk" || (kept && /^(Paused|Progressing)$/.test(rollout?.phase ?? "")))
      this.send({ type: "rollout.abort" });
    this.player.apply(
      this.scene.subject,
      { manager, rollout: {}, disruption: { maxUnavailable: "50%" } },
      { allowDestroy: true },
    );
  }

  /** For an apply of its own that was refused, or a change that was accepted unread and is now held back. */
  private allowDestroying(): void {
    const { subject } = this.scene;
    const grant = { allowDestroy: true };
    if (this.lastRefusal()?.reason === "NeedsAllowDestroy") this.player.apply(subject, subject.draft, grant);
    else this.apply({}, grant);
    this.putAgain(grant);
    for (const [name, onRemove] of Object.entries(subject.asked.removed)) {
      this.send({ type: "instance.remove", names: [name], onRemove, allowDestroy: true });
    }
  }

  private askAgain(): void {
    this.apply({});
    this.putAgain();
  }

  private putAgain(flags?: Json): void {
    const { instances } = this.scene.subject.asked;
    if (Object.keys(instances).length > 0) this.send({ type: "instance.put", instances, ...flags });
  }

  /** By now, only a window or an override that lasts all day is still open. */
  private liftLastingWindows(): void {
    const { spec, override } = this.scene.subject.asked;
    if (override) this.send({ type: "schedule.clear" });
    if (spec?.schedules || spec?.rollout?.freeze)
      this.apply({ schedules: null, ...(spec.rollout && { rollout: { freeze: null } }) });
  }

  /** A VM that is made again names disks and addresses that went with it. */
  private replaceLostState(): void {
    const { simulator } = this.scene.run;
    const kinds = { disks: simulator.deletedDisks, addresses: simulator.deletedAddresses };
    for (const [collection, deleted] of Object.entries(kinds)) {
      for (const { project, location, name } of deleted) {
        const scope = `${location === "us-central1" ? "regions" : "zones"}/${location}`;
        simulator.request({
          method: "POST",
          path: `/compute/v1/projects/${project}/${scope}/${collection}`,
          body: { name, ...(/-(ip|internal)$/.test(name) && { addressType: "INTERNAL" }) },
        });
      }
    }
  }

  private apply(patch: Json, flags?: Json): void {
    const { subject } = this.scene;
    const policies = permits(subject.asked, "Update") ? {} : { management: { policies: null } };
    this.player.apply(subject, mergePatch(subject.asked.spec, { ...patch, ...policies }), flags);
  }

  private send(fields: Json): void {
    this.player.send(this.scene.subject, fields);
  }
}
