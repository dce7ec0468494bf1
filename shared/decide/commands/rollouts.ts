import { groupId } from "../../manifest/group-id.ts";
import { nameOf, resourcePath, sameResource } from "../../manifest/links.ts";
import type { CommandOf, RolloutCommand } from "../../model/commands.ts";
import type { GroupRecord } from "../../model/record.ts";
import { isRestarting } from "../../model/restarts.ts";
import type { ActiveRollout, Rollout } from "../../model/rollout.ts";
import { isActive, PAUSED_BY_USER, phaseOf, rollbackOf, standingOf } from "../../model/rollout-state.ts";
import { accept, refuse, superseded, type Times, type Verdict } from "../../model/verdict.ts";
import { pausedRelease } from "../group/claim.ts";
import { namesOneTemplate } from "../group/copies.ts";
import { isPaused } from "../group/permissions.ts";
import { beginRollout, enterStep } from "../rollout/transitions.ts";
import { joinMove, leaveMove } from "../templates/joining.ts";
import { standingTemplate } from "../templates/recipe.ts";
import { takeTemplate, templateSetAt } from "../templates/request.ts";
import { abort, alreadyEnded, undo, withCatchUpHint } from "./going-back.ts";
import { clearedNote, releaseValues, steerRequest } from "./releases.ts";
import { abortRestarts } from "./restarts.ts";
import { placeInSequence } from "./sequences.ts";

type Steering = Exclude<RolloutCommand, { type: "rollout.start" | "rollout.restart" }>;

export function startRollout(record: GroupRecord, command: CommandOf<"rollout.start">, { at, now }: Times): Verdict {
  const { intent, rollouts, live } = record;
  if (!namesOneTemplate(intent.spec)) {
    return refuse(
      "NoTemplate",
      "a rollout needs spec.manager.instanceTemplate or spec.template in the group's manifest",
    );
  }
  const place = placeInSequence(intent, command, at);
  if ("refusal" in place) return place.refusal;
  if (command.template === undefined) {
    intent.sequences = place.sequences;
    return releaseValues(record, command, place.rank, at);
  }
  if (place.rank < (templateSetAt(intent) ?? at)) return superseded("a newer template");

  const template = resourcePath("instanceTemplates", command.template, groupId(record.group));
  const same = sameResource(template, rollouts.current?.template) ? rollouts.current : undefined;
  const isStable = sameResource(template, rollouts.stable?.template);
  const rollback = rollbackOf(same);
  if (rollback && !isStable) {
    return refuse("RolledBack", `${nameOf(template)} was rolled back (${rollback.message}); use drover rollout retry`);
  }
  const cleared = clearedNote(record, template);
  takeTemplate(record, at);
  intent.sequences = place.sequences;
  // A start from before a retry of its template outranks older releases, but has nothing to add to the retry.
  if (same && place.rank < same.requestedAt) {
    return accept(`revision ${same.revision} already has ${nameOf(template)}`, same.revision);
  }
  // As with an apply, what was drift is now work.
  if (!isPaused(record)) delete live.manager.confirmedVersions;
  const existing = same && !rollback && (isActive(same) || isStable) ? same : undefined;
  const started = existing ?? beginRollout(record, template, at, now);
  if (command.ignoreFreeze && isActive(started)) started.controls.ignoreFreeze = true;
  const { revision } = started;
  return accept(
    `revision ${revision} ${existing ? "already has" : "rolls out"} ${nameOf(template)}${cleared}`,
    revision,
  );
}

export function steerRollout(record: GroupRecord, command: Steering, times: Times): Verdict {
  const rollout = record.rollouts.current;
  const ofRequest = steerRequest(record, command, times);
  if (ofRequest) return ofRequest;
  if (command.type === "rollout.abort" && isRestarting(record.intent) && !isActive(rollout)) {
    return abortRestarts(record, times);
  }
  if (!rollout) return refuse("NoRollout", withCatchUpHint(record, "the group has had no rollout"));
  const meant = command.rollout ?? rollout.revision;
  if (meant > rollout.revision) return refuse("NoRollout", `there is no revision ${meant}; see drover history`);
  if (meant < rollout.revision || times.at < rollout.requestedAt) return superseded(`revision ${rollout.revision}`);

  const liftsHold = ["rollout.resume", "rollout.retry"].includes(command.type) || ("full" in command && command.full);
  const barred = liftsHold ? pausedRelease(record) : undefined;
  if (barred) return refuse(barred.reason, barred.message);

  const whileActive = (act: (active: ActiveRollout) => Verdict): Verdict =>
    isActive(rollout) ? act(rollout) : alreadyEnded(record, rollout);
  switch (command.type) {
    case "rollout.abort":
    case "rollout.undo": {
      const verdict =
        command.type === "rollout.abort"
          ? abort(record, rollout, times)
          : undo(record, rollout, command.toRevision, times);
      leaveMove(record);
      return verdict;
    }
    case "rollout.retry":
      return ifNewest(rollout, times, () => retry(record, rollout, times));
    case "rollout.promote":
      return whileActive((active) =>
        command.full ? ifNewest(active, times, () => skipSteps(active)) : approve(active, command.step, times),
      );
    case "rollout.pause":
      return whileActive((active) => ifNewest(active, times, () => pause(active)));
    case "rollout.resume":
      return whileActive((active) => ifNewest(active, times, () => resume(record, active)));
  }
}

/** Of the commands that could reverse a pause or an abort, the newest wins. */
function ifNewest(rollout: Rollout, { at }: Times, act: () => Verdict): Verdict {
  if (at < (rollout.steeredAt ?? at)) return superseded("a newer rollout command");
  rollout.steeredAt = at;
  return act();
}

function pause({ controls, revision }: ActiveRollout): Verdict {
  if (!controls.hold || controls.hold.byPipeline) controls.hold = { ...PAUSED_BY_USER };
  return accept("the rollout is pausing", revision);
}

function resume(record: GroupRecord, rollout: ActiveRollout): Verdict {
  if (isPaused(record)) return refuse("GroupPaused", "the whole group is paused; use drover resume");
  clearHold(rollout);
  if (rollout.state === "forward") rollout.deadline.unknownMs = 0;
  return accept("the rollout is resuming", rollout.revision);
}

/** What led to the hold is forgotten with it. */
export function clearHold(rollout: ActiveRollout): void {
  if (!rollout.controls.hold) return;
  delete rollout.controls.hold;
  for (const check of rollout.progress.checks) check.failures = 0;
  if ("deadline" in rollout) rollout.deadline.stalledMs = 0;
  if (rollout.state === "forward") for (const canary of Object.values(rollout.canaries)) canary.restarts = 0;
}

function skipSteps(rollout: ActiveRollout): Verdict {
  if (rollbackOf(rollout)) return refuse("NoGate", `revision ${rollout.revision} is being rolled back`);
  clearHold(rollout);
  rollout.progress.skippedFrom ??= rollout.progress.step;
  enterStep(rollout, rollout.progress.steps.length);
  rollout.controls.forced = true;
  return accept("the remaining steps are skipped", rollout.revision);
}

/** An approval is for the gate that its sender could see, and is never kept for a later one. */
function approve(rollout: ActiveRollout, step: number | undefined, { at }: Times): Verdict {
  if (rollbackOf(rollout)) return refuse("NoGate", `revision ${rollout.revision} is being rolled back`);
  const noGate = refuse("NoGate", "no gate was open for this approval; promote --full skips the remaining steps");
  if (rollout.state !== "forward" || rollout.wait.kind !== "approval") return noGate;
  const { openedAt } = rollout.wait;
  const gateNumber = rollout.progress.step + 1;
  const sawGate = openedAt < at || (openedAt === at && (step !== undefined || at !== rollout.approvedAt));
  if (!sawGate || (step ?? gateNumber) !== gateNumber) return noGate;
  rollout.approvedAt = at;
  enterStep(rollout, rollout.progress.step + 1);
  return accept(`step ${gateNumber} is approved`, rollout.revision);
}

function retry(record: GroupRecord, rollout: Rollout, { at, now }: Times): Verdict {
  const isStopped = isActive(rollout) && (rollout.controls.hold || standingOf(rollout) === "blocked");
  if (!rollbackOf(rollout) && !isStopped) {
    const { phase, message } = phaseOf(rollout);
    const why = phase === "Failed" ? `is still being tried: ${message}` : `has not failed: it is ${phase}`;
    return refuse("NothingToRetry", `revision ${rollout.revision} ${why}`);
  }
  // It names no template, so `templateAt` stays: a release that was published before it, and comes late, still wins.
  const replaced = standingTemplate(record);
  const { revision, template } = beginRollout(record, rollout.template, at, now);
  return accept(`revision ${revision} tries ${nameOf(template)} again${joinMove(record, replaced)}`, revision);
}
