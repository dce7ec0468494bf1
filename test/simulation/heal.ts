import type { VmTruth } from "../../sandbox/compute/core/types.ts";
import { nextBoundary } from "../../shared/decide/schedules/windows.ts";
import { isTombstone } from "../../shared/model/intent.ts";
import { HOUR, MINUTE } from "../../shared/time/duration.ts";
import { permits } from "./asked.ts";
import { settingsShortfall, sizeShortfall, vmShortfall } from "./expected.ts";
import { NO_FAULTS } from "./fault-rates.ts";
import { templatesLeftBehind } from "./invariants/templates.ts";
import type { Scene } from "./invariants/watch.ts";
import { awake } from "./live.ts";
import { Operator } from "./operator.ts";
import type { Player } from "./player.ts";
import { isSick } from "./templates.ts";
import type { Invariant } from "./violation.ts";

const ATTEND_EVERY_MS = 5 * MINUTE;
/** From the end of the faults to the last change. */
const CONVERGENCE_BOUND_MS = 6 * HOUR;
/** Long enough for the hourly full read of a stateful group. */
const QUIET_MS = 65 * MINUTE;
/** With nothing happening to a VM, whatever calls are made. */
const STUCK_MS = 3 * HOUR;
/** By then several ticks have woken it. */
const OVERDUE_MS = 5 * MINUTE;
/** A window that opens or closes later than this is tomorrow's. */
const WINDOWS_AHEAD_MS = 2 * HOUR;

/** Ends the faults and waits for every group to come to rest. Gives the time from then to the last change. */
export async function heal(player: Player): Promise<number> {
  const { run } = player;
  const { scheduler, checker } = run;
  run.deployment.upgrade("as the faults end");
  run.setFaultRates(NO_FAULTS);
  run.addFault({ type: "clear" });
  const faultsEndedAt = scheduler.now;
  const operators = checker.scenes.map((scene) => new Operator(player, scene));
  let busyUntil = faultsEndedAt;
  for (;;) {
    await run.advance(ATTEND_EVERY_MS);
    const { now } = scheduler;
    if (checker.scenes.some((scene) => awaitsWindow(scene, now))) busyUntil = now;
    else for (const operator of operators) operator.attend();
    const changedAfter = Math.max(checker.lastChange.at - faultsEndedAt, 0);
    const isQuiet = now - Math.max(checker.lastChange.at, busyUntil) >= QUIET_MS;
    const isStuck = now - Math.max(run.simulator.vmLog.at(-1)?.time ?? 0, busyUntil) >= STUCK_MS;
    // Autohealing can keep VMs busy for ever with no change of Drover's.
    const isEndless = now - faultsEndedAt > 2 * CONVERGENCE_BOUND_MS;
    const isOverdue = isStuck || isEndless || changedAfter > CONVERGENCE_BOUND_MS;
    if (!isQuiet && !isOverdue) continue;
    const unfinished = checker.scenes.map(firstUnfinished).find(Boolean) ?? firstUnpublished(player);
    if (!unfinished && isQuiet) return changedAfter;
    if (!isOverdue) continue;
    checker.violate(...(unfinished ?? ["each group goes quiet", checker.lastChange.what]));
    checker.review();
    return changedAfter;
  }
}

function awaitsWindow({ subject: { asked } }: Scene, now: number): boolean {
  const recurrences = [...(asked.spec?.schedules ?? []), ...(asked.spec?.rollout?.freeze ?? [])];
  const boundaries = [...recurrences.map((one) => nextBoundary(one, now)), asked.override?.until];
  return boundaries.some((at = 0) => at > now && at < now + WINDOWS_AHEAD_MS);
}

function firstUnpublished({ run }: Player): [Invariant, string] | undefined {
  const id = run.checker.events.firstUnpublished();
  return id === undefined ? undefined : ["every event is published", `${id} was not`];
}

function firstUnfinished(scene: Scene): [Invariant, string] | undefined {
  const { key, sent, receipts, record } = scene.subject;
  // The operator's latest commands are still on their way.
  const unanswered = sent.find(({ command, at }) => !receipts.has(command.id) && at < scene.run.scheduler.now);
  if (unanswered) return ["no accepted command is lost", `${unanswered.command.id} has no receipt`];
  if (!record) return undefined;
  if ((record.dueAt ?? Infinity) < scene.run.scheduler.now - OVERDUE_MS)
    return ["each group goes quiet", `${key} stays due, however often it is woken`];
  const { activity, conditions } = record.status;
  const isAtRest = activity === "settled" || isTombstone(record);
  const problem = shortfall(scene);
  // Status never excuses anything. It only tells a forgotten command from work that is stuck.
  if (problem && isAtRest) return ["no accepted command is lost", `${key}: ${problem}`];
  const leftBehind = isAtRest && templatesLeftBehind(scene);
  if (leftBehind) return ["a template lasts as long as it is needed", `${key}: ${leftBehind}`];
  if (!problem && isAtRest) return undefined;
  const said = conditions.map(({ reason, message }) => `${reason}: ${message}`).join("; ");
  return ["each group converges", `${key}: ${problem ?? "done"}, and is ${activity} (${said})`];
}

function shortfall(scene: Scene): string | undefined {
  const { subject, live, vms } = scene;
  const { asked } = subject;
  if (asked.ending === "orphan" || !permits(asked, "Update")) return undefined;
  if (asked.ending) {
    const isLeft = (asked.spec?.manager && live.manager) || (asked.spec?.autoscaler && live.autoscaler);
    return isLeft ? "the group was deleted, but it or its autoscaler exists" : undefined;
  }
  // Without a health check, nothing shows that a VM is sick or hangs.
  const isUnseen = ({ template, status }: VmTruth): boolean =>
    (isSick(template) || (subject.hadIllHealth && status === "RUNNING")) && !live.manager?.autoHealingPolicies;
  const unwell = awake(vms.values()).find((vm) => (!vm.healthy && !isUnseen(vm)) || vm.currentAction !== "NONE");
  if (unwell) return `${unwell.name} is ${unwell.status} and ${unwell.currentAction}, on ${unwell.template}`;
  return settingsShortfall(scene, false) ?? vmShortfall(scene, false) ?? sizeShortfall(scene);
}
