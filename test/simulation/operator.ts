import { mergePatch } from "../../sandbox/compute/core/json.ts";
import type { Json } from "../../sandbox/compute/core/types.ts";
import { describeGroup } from "../../shared/decide/views/describe.ts";
import { isTombstone } from "../../shared/model/intent.ts";
import type { GroupView } from "../../shared/model/view.ts";
import { permits } from "./asked.ts";
import type { Scene } from "./invariants/watch.ts";
import { awake } from "./live.ts";
import type { Player } from "./player.ts";
import { isBad, isSick } from "./templates.ts";

/** Causes that the manifest has, and that only another manifest can remove. */
const NEEDS_ANOTHER_MANIFEST = [
  "ActionNotAllowed",
  "AlreadyInUse",
  "ComputeRule",
  "DiskInAnotherZone",
  "FixedField",
  "GroupNotFound",
  "KeySetTwice",
  "SharedDisk",
  "StandbyRefused",
  "StatefulBootDisk",
  "StatefulGroup",
  "UnknownTemplate",
];

/** Once the faults have ended, does what Drover's status asks of a person, and nothing else. */
export class Operator {
  private templates = 0;
  /** Each is tried once: a second would only restart the rollout that the first began. */
  private readonly tried = new Set<string>();

  constructor(
    private readonly player: Player,
    private readonly scene: Scene,
  ) {}

  attend(): void {
    const { record, asked } = this.scene.subject;
    if (!record || isTombstone(record)) return;
    const { status } = describeGroup(record);
    const reasons = [...status.conditions, status.rollout].map((cause) => cause?.reason ?? "");
    const says = (...some: string[]): boolean => some.some((reason) => reasons.includes(reason));
    if (status.paused) this.send({ type: "group.resume", revert: true });
    if (status.paused || asked.ending) return;
    if (says("CallFailed", "VmFailed")) this.replaceLostState();
    if (!permits(asked, "Update") && status.activity !== "settled") this.apply({ management: { policies: null } });
    else if (says("NeedsAllowDestroy")) this.allowDestroying();
    else if (says(...NEEDS_ANOTHER_MANIFEST)) this.simplify(status);
    else if (says("Asleep", "Frozen")) this.liftLastingWindows();
    else {
      if (says("NotConverging", "Drifted", "StateAtRisk") && permits(asked, "Update")) this.apply({});
      if (!this.attendToRollout(status)) this.replaceBrokenVms(status);
    }
  }

  /** Says whether a rollout is under way. */
  private attendToRollout({ rollout }: GroupView["status"]): boolean {
    if (!rollout || rollout.phase === "Succeeded" || rollout.phase === "RolledBack") return false;
    const { phase, template, reason } = rollout;
    const isReturning = this.scene.subject.record?.rollouts.current?.state === "returning";
    if (phase === "AwaitingApproval") this.send({ type: isBad(template) ? "rollout.abort" : "rollout.promote" });
    if (phase !== "Paused") return phase !== "Failed";
    const cannotPass =
      isBad(template) || reason === "NoCanaryVms" || this.tried.has(`${rollout.revision} ${rollout.step} ${reason}`);
    if (reason === "NoData" || reason === "CanaryNotCreated")
      this.tried.add(`${rollout.revision} ${rollout.step} ${reason}`);
    this.send({ type: cannotPass && !isReturning ? "rollout.abort" : "rollout.resume" });
    return true;
  }

  /** A template that nothing could judge has reached VMs, or is the only one that there is to go back to. */
  private replaceBrokenVms(status: GroupView["status"]): void {
    const cannotWork = (template: string): boolean => isSick(template) || template.startsWith("clashing");
    const templates = [...this.scene.live.templates, ...[...this.scene.vms.values()].map(({ template }) => template)];
    if (status.activity === "failed" && templates.some(cannotWork)) this.simplify(status);
  }

  /** A new template on a manifest that leaves nothing in its way. */
  private simplify({ rollout }: GroupView["status"]): void {
    const { asked } = this.scene.subject;
    const key = `${this.scene.subject.timeline.length}`;
    if (this.tried.has(key)) return;
    this.tried.add(key);
    const size = Math.max(1, awake(this.scene.vms.values()).length);
    const manager = {
      instanceTemplate: `good-${1000 + ++this.templates}`,
      targetSize: asked.spec?.manager?.targetSize ?? size,
      autoHealingPolicies: asked.spec?.manager?.autoHealingPolicies,
    };
    const names = Object.keys({ ...asked.instances, ...asked.removed });
    if (names.length > 0)
      this.send({ type: "instance.remove", names, onRemove: "removeStateLater", allowDestroy: true });
    if (rollout?.reason === "StatefulBootDisk") this.send({ type: "rollout.abort" });
    this.player.apply(
      this.scene.subject,
      { manager, rollout: {}, disruption: { maxUnavailable: "50%" } },
      { allowDestroy: true },
    );
  }

  /** When Compute cannot be read, Drover accepts a change that it would have refused, and then holds it back. */
  private allowDestroying(): void {
    const { instances, removed } = this.scene.subject.asked;
    this.apply({}, { allowDestroy: true });
    if (Object.keys(instances).length > 0) this.send({ type: "instance.put", instances, allowDestroy: true });
    for (const [name, onRemove] of Object.entries(removed)) {
      this.send({ type: "instance.remove", names: [name], onRemove, allowDestroy: true });
    }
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
          body: { name },
        });
      }
    }
  }

  private apply(patch: Json, flags?: Json): void {
    this.player.apply(this.scene.subject, mergePatch(this.scene.subject.asked.spec, patch), flags);
  }

  private send(fields: Json): void {
    this.player.send(this.scene.subject, fields);
  }
}
