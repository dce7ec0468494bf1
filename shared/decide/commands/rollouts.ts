import { groupId } from "../../manifest/group-id.ts";
import { nameOf, resourcePath, sameResource } from "../../manifest/links.ts";
import type { CommandOf, RolloutCommand } from "../../model/commands.ts";
import type { GroupRecord } from "../../model/record.ts";
import { isActive, type Revision, type Rollout } from "../../model/rollout.ts";
import { CONFIRMED_AS } from "../group/versions.ts";
import { isPaused, mayUpdate } from "../pass.ts";
import { beginRollout, blankRollout, turnBack } from "../rollout/history.ts";
import { enterStep } from "../rollout/steps.ts";
import { accept, NOT_PERMITTED, refuse, superseded, type Times, type Verdict } from "./verdict.ts";

const MOVES_VMS = ["rollout.start", "rollout.restart", "rollout.retry", "rollout.undo"];

export function steerRollout(record: GroupRecord, command: RolloutCommand, times: Times): Verdict {
  if (MOVES_VMS.includes(command.type) && !mayUpdate(record)) {
    return NOT_PERMITTED;
  }
  if (command.type === "rollout.start") return start(record, command, times);
  if (command.type === "rollout.restart") return restart(record, times);
  const { rollout } = record;
  if (command.type === "rollout.abort" && record.restart && !isActive(rollout)) {
    if (times.at < record.restart.at) return superseded("a newer restart");
    delete record.restart;
    record.restartAbortedIn = record.generation;
    return accept("the restart was called off");
  }
  if (!rollout) return refuse("NoRollout", "the group has had no rollout");
  const meant = command.rollout ?? rollout.revision;
  if (meant > rollout.revision) return refuse("NoRollout", `there is no revision ${meant}; see drover history`);
  if (meant < rollout.revision || times.at < rollout.requestedAt) return superseded(`revision ${rollout.revision}`);
  if (command.type === "rollout.abort") return abort(record, rollout, times);
  if (command.type === "rollout.undo") return undo(record, rollout, command, times);
  if (command.type !== "rollout.retry" && !isActive(rollout)) return ended(record, rollout);
  if (command.type === "rollout.promote" && !command.full) return approve(rollout, command.step, times);

  // Each of the rest would reverse a pause or an abort, so of those the newest wins.
  if (times.at < (rollout.steeredAt ?? times.at)) return superseded("a newer rollout command");
  rollout.steeredAt = times.at;
  switch (command.type) {
    case "rollout.retry":
      return retry(record, rollout, times);
    case "rollout.promote":
      return skipSteps(rollout);
    case "rollout.pause":
      rollout.hold ??= { reason: "PausedByUser", message: "paused until drover rollout resume" };
      return accept("the rollout is pausing", rollout.revision);
    case "rollout.resume":
      if (isPaused(record)) return refuse("GroupPaused", "the whole group is paused; use drover resume");
      release(rollout);
      return accept("the rollout is resuming", rollout.revision);
  }
}

function ended(record: GroupRecord, { revision, phase }: Rollout): Verdict {
  const back = undoTarget(record, undefined)
    ? "drover rollout undo goes back"
    : "there is no earlier one to go back to";
  const hint = phase === "Succeeded" ? back : "drover rollout retry tries it again";
  return refuse("NoRollout", `revision ${revision} has already ended as ${phase}; ${hint}`);
}

function start(record: GroupRecord, command: CommandOf<"rollout.start">, { at, now }: Times): Verdict {
  const { intent, rollout } = record;
  const { sequence, ignoreFreeze } = command;
  if (!intent.spec.manager?.instanceTemplate) {
    return refuse("NoTemplate", "a rollout needs spec.manager.instanceTemplate in the group's manifest");
  }
  if (sequence !== undefined && sequence < (intent.sequence ?? sequence)) return superseded(`build ${intent.sequence}`);
  const laterBuild = sequence !== undefined && sequence > (intent.sequence ?? sequence);
  if (at < (intent.templateAt ?? at) && !laterBuild) return superseded("a newer template");

  const template = resourcePath("instanceTemplates", command.template, groupId(record.group));
  const same = sameResource(template, rollout?.template) ? rollout : undefined;
  const isStable = sameResource(template, record.stable?.template);
  if (same?.retreat && !isStable) {
    return refuse(
      "RolledBack",
      `${nameOf(template)} was rolled back (${same.retreat.message}); use drover rollout retry`,
    );
  }
  Object.assign(intent, { templateAt: Math.max(at, intent.templateAt ?? at), sequence: sequence ?? intent.sequence });
  // As with an apply, what was drift is now work.
  if (!isPaused(record)) delete record.confirmed[CONFIRMED_AS];
  const current = same && !same.retreat && (isActive(same) || isStable) ? same : undefined;
  const started = current ?? beginRollout(record, template, at, now);
  if (ignoreFreeze) started.ignoreFreeze = true;
  return accept(
    `revision ${started.revision} ${current ? "already has" : "rolls out"} ${nameOf(template)}`,
    started.revision,
  );
}

function restart(record: GroupRecord, { at }: Times): Verdict {
  if (at >= (record.restart?.at ?? at)) record.restart = { at };
  return accept("every running VM will be restarted");
}

/** Lifts a hold, and gives the release a clean slate. */
function release(rollout: Rollout): void {
  if (!rollout.hold) return;
  rollout.hold = undefined;
  rollout.stalledMs = 0;
  for (const check of rollout.checks) check.failures = 0;
  for (const canary of Object.values(rollout.canaries)) canary.restarts = 0;
}

function skipSteps(rollout: Rollout): Verdict {
  if (rollout.retreat) return refuse("NoGate", `revision ${rollout.revision} is being rolled back`);
  release(rollout);
  enterStep(rollout, rollout.steps.length);
  rollout.forced = true;
  return accept("the remaining steps are skipped", rollout.revision);
}

/** An approval is for the gate that its sender could see, and is never kept for a later one. */
function approve(rollout: Rollout, step: number | undefined, { at }: Times): Verdict {
  if (rollout.retreat) return refuse("NoGate", `revision ${rollout.revision} is being rolled back`);
  const { gateOpenedAt = Infinity, approvedAt } = rollout;
  const sawGate = gateOpenedAt < at || (gateOpenedAt === at && (step !== undefined || at !== approvedAt));
  if (!sawGate || (step !== undefined && step !== rollout.step + 1)) {
    return refuse("NoGate", "no gate was open for this approval; promote --full skips the remaining steps");
  }
  rollout.approvedAt = at;
  enterStep(rollout, rollout.step + 1);
  return accept(`step ${rollout.step} is approved`, rollout.revision);
}

function abort(record: GroupRecord, rollout: Rollout, { at, now }: Times): Verdict {
  if (rollout.phase === "RolledBack") return accept("it is already rolled back", rollout.revision);
  if (rollout.phase === "Succeeded") return ended(record, rollout);
  if (!record.stable) return refuse("NoRollbackTarget", "the group has no earlier revision to go back to");
  const cause = { reason: "Aborted", message: `${nameOf(rollout.template)} was aborted` };
  if (!rollout.retreat) turnBack(record, rollout, now, "Aborted", cause);
  // A rollout that never changed the group has no VMs to bring back.
  if (!rollout.begun) rollout.strategy = "direct";
  Object.assign(rollout, { hold: undefined, steeredAt: Math.max(at, rollout.steeredAt ?? at) });
  return accept(`going back to ${nameOf(record.stable.template)}`, rollout.revision);
}

function undo(record: GroupRecord, rollout: Rollout, { toRevision }: CommandOf<"rollout.undo">, times: Times): Verdict {
  const { stable, intent } = record;
  // A second undo, or one that lost the race with a rollback, must not take back the release before as well.
  if (toRevision === undefined && rollout.phase === "RolledBack") {
    return accept("it is already rolled back; --to-revision goes further", rollout.revision);
  }
  if (toRevision === undefined && isActive(rollout)) return abort(record, rollout, times);
  const target = undoTarget(record, toRevision);
  if (!stable || !target) {
    const which = toRevision === undefined ? "no earlier revision that" : `no revision ${toRevision} that`;
    return refuse("NoRollbackTarget", `the group has ${which} finished healthy; see drover history`);
  }
  const name = nameOf(target.template);
  if (sameResource(target.template, stable.template)) {
    return isActive(rollout) ? abort(record, rollout, times) : accept(`the group already runs ${name}`);
  }

  const cause = { reason: "Undone", message: `${nameOf(stable.template)} was undone, back to ${name}` };
  for (const revision of record.revisions) {
    if (revision.revision > target.revision && revision.outcome === "Succeeded") {
      Object.assign(revision, { outcome: "Undone", ...cause });
    }
  }
  if (target.outcome === "Undone") {
    Object.assign(target, { outcome: "Succeeded", reason: "Restored", message: `${name} was brought back` });
  }
  const back = { ...blankRollout(rollout.revision, rollout.template, times.at), begun: true, steeredAt: times.at };
  record.rollout = back;
  record.stable = { revision: target.revision, template: target.template };
  intent.templateAt = Math.max(times.at, intent.templateAt ?? 0);
  // Only a revision that finished is ever Undone, so that undo cannot be used to ship an untried one.
  turnBack(record, back, times.now, "Aborted", cause);
  return accept(`going back to ${name}`, back.revision);
}

function undoTarget({ revisions, stable }: GroupRecord, toRevision: number | undefined): Revision | undefined {
  const finished = revisions.filter(({ outcome }) => ["Succeeded", "Adopted", "Undone"].includes(outcome));
  if (toRevision !== undefined) return finished.find(({ revision }) => revision === toRevision);
  return finished.findLast(
    ({ revision, template, outcome }) =>
      outcome !== "Undone" && revision < (stable?.revision ?? 0) && !sameResource(template, stable?.template),
  );
}

function retry(record: GroupRecord, rollout: Rollout, { at, now }: Times): Verdict {
  if (!rollout.retreat && !rollout.hold) {
    return refuse("NothingToRetry", `revision ${rollout.revision} has not failed: it is ${rollout.phase}`);
  }
  record.intent.templateAt = Math.max(at, record.intent.templateAt ?? 0);
  const { revision, template } = beginRollout(record, rollout.template, at, now);
  return accept(`revision ${revision} tries ${nameOf(template)} again`, revision);
}
