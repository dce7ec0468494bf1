import type { Cause } from "../../model/cause.ts";
import type { Manager } from "../../model/compute.ts";
import type { Override } from "../../model/intent.ts";
import { UPDATE_POLICY } from "../fields/named.ts";
import type { Facts } from "../group/facts.ts";
import type { Proposal } from "../group/findings.ts";
import { lostVms } from "../group/roster.ts";
import { updateMayRunOn } from "../group/updater.ts";
import type { WantedVersions } from "../group/versions.ts";
import { type ConfigWork, configWork } from "../instances/work.ts";
import { wantedManagerFields } from "../resources/implied.ts";
import type { WantedManager } from "../resources/manager.ts";
import { bootDiskRefusal } from "../rollout/boot-disk.ts";
import { type CatchUp, wantCatchUp, withCatchUp } from "../rollout/catch-up.ts";
import { withHalt } from "../rollout/halt.ts";
import { goesInSteps, steer, steppedRollout } from "../rollout/steer.ts";
import { templateForNewVms } from "../rollout/work.ts";
import { isSleeping, sizeGoal } from "../size/goal.ts";
import type { WantedSize } from "../size/resize.ts";

export type Wanted = { kind: "deletion" } | { kind: "creation" } | WantedGroup;

/** What a group that exists should hold now. */
export interface WantedGroup {
  kind: "group";
  /** The group as it was read. */
  actual: Manager;
  manager: WantedManager;
  /** In place of the manager's versions, while an ordered rollout is giving VMs its template. */
  versionsForWave?: WantedVersions;
  /** Why the group must not get its new template. */
  refusal?: Cause;
  /** The autoscaler's overlay is part of this. */
  size: WantedSize;
  configs: ConfigWork;
  catchUp?: CatchUp;
  mayCreateVms: boolean;
}

/** What Compute should hold, given the manifest, the commands, the clock and the rollout. */
export function want(facts: Facts): Wanted {
  const { record, manager } = facts;
  if (record.intent.deletion) return { kind: "deletion" };
  if (!manager) return { kind: "creation" };

  const configs = configWork(facts);
  const { turnover } = configs;
  const goal = sizeGoal(facts, manager, turnover);
  const fields = wantedManagerFields(facts);
  const catchUp = wantCatchUp(facts, manager, configs);
  const { versionsForWave, ...steering } = withHalt(facts, withCatchUp(facts, steer(facts), catchUp));
  // Compute makes named VMs only under an opportunistic policy.
  if (turnover.joining > 0 && !steering.steeredFor) steering.overlay.set(`${UPDATE_POLICY}.type`, "OPPORTUNISTIC");
  const refusal = bootDiskRefusal(facts);
  // A release with steps is held for this. An undo, or a template that would only be patched in, is kept out here.
  const versions = refusal && steppedRollout(facts)?.state !== "forward" ? undefined : steering.versions;
  const newVmsGet = templateForNewVms(facts);
  const { override } = record.intent;
  const serves = override && !override.restored ? commandBehind(override) : undefined;

  return {
    kind: "group",
    actual: manager,
    manager: {
      ...steering,
      versions,
      // With every VM asleep, a split is of those that will wake.
      comingSize: goal.counts ? goal.counts.running || goal.counts.total : goal.present.awake,
      sizedFor: serves,
      fields,
      mayHoldAllInstances: goesInSteps(facts) || updateMayRunOn(facts),
      sleeping: isSleeping(facts, goal) || goal.present.sleepers.length > 0,
    },
    versionsForWave,
    refusal,
    size: {
      goal,
      turnover,
      // A VM that is to be deleted is not missed until it has gone.
      lost: lostVms(facts, goal.present.total + goal.present.going),
      templateOnTrial: newVmsGet === "onTrial",
      serves,
    },
    configs,
    catchUp,
    mayCreateVms: newVmsGet === "meant",
  };
}

function commandBehind({ until }: Override): Proposal["serves"] {
  return until === 0 ? "schedule.clear" : "schedule.override";
}
