import type { Manager } from "../model/compute.ts";
import { isActive } from "../model/rollout.ts";
import { bootDiskRefusal } from "./boot-disk.ts";
import { admitWaves } from "./disruption/admit.ts";
import { followDisruptions } from "./disruption/follow.ts";
import { proposeOrders, reportDisruptions } from "./disruption/orders.ts";
import { decideRestart } from "./disruption/restart.ts";
import { confirm } from "./fields/drift.ts";
import { decideAutoscaler } from "./group/autoscaler.ts";
import { GROUP_EXISTS } from "./group/create.ts";
import { decideManager } from "./group/manager.ts";
import { configWork, decideConfigs } from "./instances/configs.ts";
import { templateIsInPlace } from "./instances/pending.ts";
import type { Pass } from "./pass.ts";
import { advanceRollout } from "./rollout/advance.ts";
import { recordMeasurements } from "./rollout/checking.ts";
import { listRollout, rolloutDemands, steer } from "./rollout/steer.ts";
import { inLastStretch } from "./rollout/steps.ts";
import { followSecret } from "./secret.ts";
import { sizeDemand } from "./size/demand.ts";
import { countLostVms, sizeGoal } from "./size/goal.ts";
import { requestedVms } from "./size/resize-requests.ts";
import { decideSize } from "./size/size.ts";
import { reportSize } from "./status/size.ts";

/** Works out all that differs between an existing group and what is wanted of it. */
export function converge(pass: Pass, manager: Manager): void {
  const { record, now } = pass;
  const { override } = record.intent;
  confirm(pass, GROUP_EXISTS, true);
  recordMeasurements(pass);
  followSecret(pass);
  followDisruptions(pass);

  const configs = configWork(pass);
  const demand = sizeDemand(record, now);
  const goal = sizeGoal(pass, manager, demand, configs);
  const { total = Infinity, running = Infinity } = goal.counts ?? {};
  countLostVms(pass, goal);
  const requested = requestedVms(pass, goal.present.total - (goal.counts?.total ?? 0));
  const sleeping = running < total || record.asleep.length > 0;
  advanceRollout(pass, {
    size: Math.min(running, manager.targetSize ?? 0),
    asleep: sleeping || (demand?.size ?? demand?.max) === 0,
    requested,
  });
  listRollout(pass);

  const { rollout } = record;
  const ordered = isActive(rollout) && rollout.strategy === "ordered";
  const overriding = override !== undefined && !override.undone;
  const configDemands = decideConfigs(pass, configs);
  const sizeDemands = decideSize(pass, manager, {
    goal,
    turnover: configs,
    templateOnTrial: ordered && !inLastStretch(rollout) && !templateIsInPlace(pass),
    requested,
    despitePause: overriding,
  });
  const waves = admitWaves(pass, [...sizeDemands, ...rolloutDemands(pass), ...configDemands, ...decideRestart(pass)]);
  for (const wave of waves) proposeOrders(pass, wave);
  reportDisruptions(pass);

  const needs = steer(pass, waves);
  const refusal = bootDiskRefusal(pass);
  if (refusal) pass.obstacles.push({ kind: "refusal", ...refusal });
  // A rollout with steps is held by now. A template that would only be patched in is kept out here.
  if (refusal && (rollout?.strategy ?? "direct") === "direct") needs.versions = undefined;
  // Compute makes named VMs only under an opportunistic policy.
  if (configs.joining > 0 && !needs.steering) needs.overlay.set("manager.updatePolicy.type", "OPPORTUNISTIC");
  decideManager(
    pass,
    manager,
    { ...needs, sleeping: sleeping || goal.present.sleepers.length > 0 },
    goal.counts?.total,
  );
  decideAutoscaler(pass, goal.overlay, overriding);
  reportSize(pass, demand, goal, requested);

  // Other changes to the autoscaler wait out a pause, and must not keep the override's way through it open.
  const restoring = pass.proposals.some(({ kind, despitePause }) => kind === "autoscaler" && despitePause);
  const resized = !restoring && !pass.changes.some(({ resource }) => resource === "size");
  if (override && override.until <= now && resized) override.undone = true;
  if (pass.changes.length === 0) delete record.creating;
}
