import { nameOf } from "../../manifest/links.ts";
import type { AttentionLevel } from "../../model/attention.ts";
import { type Cause, causeOf } from "../../model/cause.ts";
import { own } from "../../model/own.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { ForwardRollout, ReadonlyRollout, ReturningRollout, Rollback } from "../../model/rollout.ts";
import { withChange } from "../../model/template-changes.ts";
import { listOf, namesOf } from "../../model/wording.ts";
import { isRolloutOf, pausedRelease } from "../group/claim.ts";
import { copyAt } from "../group/copies.ts";
import { isPaused, mayUpdate } from "../group/permissions.ts";
import { currentChanges } from "../rollout/history.ts";
import { type Concern, command, resumeGroup, steering } from "./concern.ts";

/** A release that failed, was taken back, or waits for a person. One that waits for the clock needs nobody. */
export function releaseConcern(record: ReadonlyRecord): Concern | undefined {
  const rollout = record.rollouts.current;
  switch (rollout?.state) {
    case undefined:
      return undefined;
    case "pending":
    case "direct":
      return rollout.controls.hold && concern(record, "warning", rollout.controls.hold, resumeOrAbort(record));
    case "forward":
      return whileForward(record, rollout);
    case "returning":
      return whileReturning(record, rollout);
    case "ended":
      return rollout.result.kind === "success" ? undefined : rolledBack(record, rollout, rollout.result);
  }
}

/** What speaks against a release that has not been judged bad. */
export function doubtAboutRelease({ rollouts: { current }, intent, status }: ReadonlyRecord): string | undefined {
  if (current?.state !== "forward") return undefined;
  const sick = status.instances.filter(({ name, template, health, currentAction }) => {
    const { fell, lasting, backAt } = own(status.outage?.vms, name) ?? {};
    const isFailing = currentAction === "NONE" && (health === "UNHEALTHY" || health === "TIMEOUT");
    const isDown = (fell || lasting) && backAt === undefined && !(currentAction === "NONE" && health === "UNKNOWN");
    return template === nameOf(current.template) && (isFailing || isDown);
  });
  if (sick.length > 0) return `unhealthy on ${nameOf(current.template)}: ${listOf(namesOf(sick), 3)}`;
  for (const { name, measurements } of current.progress.checks) {
    const check = intent.spec.rollout?.checks?.find((one) => one.name === name);
    const latest = measurements.at(-1);
    if (check && !check.dryRun && latest?.verdict === "fail") return `check ${name} is failing: ${latest.message}`;
  }
  return undefined;
}

/** Without Update, a rollout stays where it is whatever it is told. */
function concern(record: ReadonlyRecord, level: AttentionLevel, cause: Cause, steps: string[]): Concern {
  return { level, ...causeOf(cause), next: [...(mayUpdate(record) ? steps : []), command(record, "rollout status")] };
}

function resumeOrAbort(record: ReadonlyRecord): string[] {
  const resume = pausedRelease(record)?.resume ?? steering(record, "resume");
  return [...(isPaused(record) ? [resumeGroup(record)] : []), resume, steering(record, "abort")];
}

function whileForward(
  record: ReadonlyRecord,
  { standing, controls }: DeepReadonly<ForwardRollout>,
): Concern | undefined {
  const { hold } = controls;
  const doubt = doubtAboutRelease(record);
  const abort = [steering(record, "abort")];
  if (standing.lacks === "rollbackTarget") {
    // An abort has nowhere to go, and a bad release must not be pushed on.
    if (hold?.blamesRelease) {
      return concern(record, "critical", { ...hold, message: `${hold.message}; ${standing.message}` }, []);
    }
    return concern(record, "warning", standing, doubt ? [] : [steering(record, "promote", "--full")]);
  }
  if (hold?.blamesRelease) return concern(record, "critical", hold, abort);
  const waiting = (cause: Cause, steps: string[]): Concern =>
    doubt
      ? concern(record, "critical", { ...cause, message: `${cause.message}; ${doubt}` }, abort)
      : concern(record, "warning", cause, steps);
  if (hold) return waiting(hold, resumeOrAbort(record));
  switch (standing.kind) {
    case "gate":
      return waiting(standing, [steering(record, "promote"), ...abort]);
    case "blocked":
      return waiting(standing, abort);
    case "paused":
    case "notPermitted":
      // Unless something is missing, a person has stopped the whole group, and nothing judges its canaries.
      return standing.lacks || doubt ? waiting(standing, abort) : undefined;
    case "moving":
    case "halting":
    case "preparing":
    case "frozen":
    case "asleep":
      return undefined;
  }
}

/** Never `retry`, which would release the bad template again. */
function whileReturning(record: ReadonlyRecord, rollout: DeepReadonly<ReturningRollout>): Concern | undefined {
  const { standing, rollback, controls, template } = rollout;
  const vms = command(record, "instance list");
  if (standing.kind === "stalled" || standing.kind === "blocked" || standing.lacks) {
    return concern(record, "critical", standing, [vms]);
  }
  if (!rollback) return controls.hold && concern(record, "warning", controls.hold, resumeOrAbort(record));
  const isStopped = standing.kind === "paused" || standing.kind === "notPermitted";
  const state = isStopped ? `its rollback is held (${standing.message})` : "it is being rolled back";
  const cause = { reason: rollback.reason, message: `${whyBack(record, template, rollback)}; ${state}` };
  // Asked for again, an abort lifts the rollout's hold and goes through the group's pause.
  return concern(record, "warning", cause, isStopped ? [steering(record, "abort")] : []);
}

/** It stays until the next release. Where a retry is unwanted or cannot work, that can be of the template that runs. */
function rolledBack(record: ReadonlyRecord, rollout: ReadonlyRollout, rollback: Rollback): Concern {
  const { intent, status, rollouts } = record;
  const stable = rollouts.stable?.template ?? "";
  const back = `${whyBack(record, rollout.template, rollback)}; the group is back on ${nameOf(stable)}`;
  const advise = (message: string, step: string): Concern => {
    const steps = mayUpdate(record) && !isPaused(record) ? [step] : [];
    return { level: "warning", reason: "RolledBack", message, next: [command(record, "rollout status"), ...steps] };
  };
  // A retry here would give one group a release that all the others have gone back from.
  const [pipeline] =
    Object.entries(record.pipelines ?? {}).find(([, { move }]) => move?.return && isRolloutOf(move, rollout)) ?? [];
  if (pipeline) return advise(back, `drover release status ${pipeline}`);
  const named = nameOf(intent.spec.manager?.instanceTemplate ?? "");
  const isWithdrawn = named === nameOf(stable) && (intent.templateAt ?? 0) > rollout.requestedAt;
  const isGone = status.missingTemplates?.includes(rollout.template) && !copyAt(record, rollout.template);
  if (!isWithdrawn && !isGone) return advise(back, steering(record, "retry"));
  const why = isGone ? `${nameOf(rollout.template)} no longer exists` : "the manifest has gone back too";
  const clears = `a release of ${nameOf(stable)} clears this, and replaces no VM`;
  return advise(`${back}; ${why}, so ${clears}`, command(record, "rollout start", "--template", stable));
}

function whyBack(record: ReadonlyRecord, template: string, { kind, message }: Rollback): string {
  const changes = currentChanges(record);
  return kind === "failure"
    ? `${withChange(nameOf(template), changes)} failed: ${message}`
    : withChange(message, changes);
}
