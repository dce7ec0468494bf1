import { nameOf } from "../../manifest/links.ts";
import type { Cause } from "../../model/cause.ts";
import { type Claim, claimantOf, type Move, type Soak, type Watch } from "../../model/membership.ts";
import { own } from "../../model/own.ts";
import { type Phase, rollbackOf, standingOf } from "../../model/rollout-state.ts";
import { countOf } from "../../model/wording.ts";
import { durationMs, formatDuration, MINUTE } from "../../time/duration.ts";
import { hasFinishedMove } from "../group/claim.ts";
import { type Draft, type Facts, lookAgainAt } from "../group/facts.ts";
import { isPaused } from "../group/permissions.ts";
import { unknownHealthNote, vmsOn } from "../group/vm.ts";
import { illHealth, watchVms } from "../rollout/canaries.ts";
import type { Capacity } from "../rollout/capacity.ts";
import { failedCheck, nextCheckAt, unpassedInSoak } from "../rollout/checking.ts";
import { deadlineOf, LOOK_EVERY_MS, MAX_WATCHED_GAP_MS } from "../rollout/deadline.ts";
import { openFreeze } from "../rollout/freeze.ts";

type Standing = NonNullable<Watch["standing"]>;
type Hold = { phase: Phase } & Cause;

/** Judges the VMs for the pipeline that has the claim. */
export function followClaim(draft: Draft, capacity: Capacity): void {
  const { record } = draft;
  const [, { claim, move } = {}] = claimantOf(record) ?? [];
  if (claim?.watch && move) followWatch(draft, { claim, move, watch: claim.watch }, capacity);
}

/** A lease outlasts its claim only while the group is on its way back, so that it does not sleep on a bad release. */
export function followLeases(draft: Draft): void {
  const { pipelines = {}, rollouts } = draft.record;
  const isGoingBack = rollbackOf(rollouts.current) !== undefined && standingOf(rollouts.current) !== undefined;
  for (const membership of Object.values(pipelines)) {
    const { claim, wakeUntil = 0 } = membership;
    if (wakeUntil > draft.now && (claim || isGoingBack)) lookAgainAt(draft, wakeUntil);
    else delete membership.wakeUntil;
  }
}

interface Watched {
  claim: Claim;
  move: Move;
  watch: Watch;
}

function followWatch(draft: Draft, watched: Watched, capacity: Capacity): void {
  const { move, watch } = watched;
  const { kind } = watch.standing ?? {};
  if (kind === "failed") return;
  const wellAt = watch.soak?.wellAt;
  delete watch.soak?.wellAt;
  const standing = hasFinishedMove(draft.record, move) ? judge(draft, watched, capacity, wellAt) : undefined;
  // Once it has arrived, a group can fail the release, but does not take its siblings' place again.
  if (!(kind === "arrived" && standing?.kind === "moving")) watch.standing = standing;
}

function judge(draft: Draft, { claim, move, watch }: Watched, capacity: Capacity, wellAt?: number): Standing {
  const { record, now } = draft;
  const { soak } = watch;
  const kind = soak ? "soaking" : "moving";
  const held = (hold: Hold): Standing => {
    delete soak?.unprovenSince;
    return { kind, ...hold };
  };
  if (isPaused(record) || (soak && claim.paused)) {
    for (const canary of Object.values(watch.canaries)) delete canary.unreadySince;
    const [reason, what] = isPaused(record) ? ["GroupPaused", "group"] : ["PausedByUser", "release"];
    return held({ phase: "Paused", reason, message: `the ${what} is paused` });
  }

  // A VM that Drover itself takes down, as for a restart, says nothing of the release.
  const vms = draft.vms.filter(({ name }) => !own(record.live.disrupted, name));
  watch.canaries = watchVms({ ...draft, vms }, { template: move.template, canaries: watch.canaries });
  const failure = illHealth(draft, { ...move, ...watch }) ?? failedCheck(record, watch);
  if (failure) return { kind: "failed", phase: "Failed", ...failure };
  if (vmsOn(draft.vms, move.template).length > 0) lookAgainAt(draft, now + LOOK_EVERY_MS.standing);
  const hold = holdOn(draft, watch, capacity);
  if (hold) return held(hold);

  const lacking = vmsLacking(draft, move.template);
  if (soak) return runSoak(draft, soak, lacking, wellAt);
  if (lacking) return { kind, phase: "Progressing", ...lacking };
  const message = `every running VM has ${nameOf(move.template)}`;
  return { kind: "arrived", phase: "Succeeded", reason: "Succeeded", message };
}

function holdOn(facts: Facts, { soak, ignoreFreeze }: Watch, { sleep }: Capacity): Hold | undefined {
  if (sleep)
    return { phase: "Asleep", reason: "Asleep", message: "the group is asleep; the release goes on at waking" };
  if (!facts.vms.some((vm) => vm.pool === "running") && !facts.manager?.targetSize) {
    return { phase: "Paused", reason: "NoVms", message: "the group has no VM to show that the release works" };
  }
  const freeze = soak && !ignoreFreeze ? openFreeze(facts) : undefined;
  return freeze && { phase: "Frozen", ...freeze };
}

function vmsLacking({ vms, manager }: Facts, template: string): Cause | undefined {
  const size = Math.max(vms.filter((vm) => vm.pool === "running").length, manager?.targetSize ?? 0);
  const ready = vmsOn(vms, template).filter((vm) => vm.ready).length;
  if (ready >= size) return undefined;
  const message = `${ready} of ${countOf(size)} ready on ${nameOf(template)}${unknownHealthNote(vms)}`;
  return { reason: "Updating", message };
}

/** Only the time between two looks that both found all well counts. */
function runSoak(draft: Draft, soak: Soak, lacking: Cause | undefined, wellAt: number | undefined): Standing {
  const { record, now } = draft;
  const isWell = !lacking && !unpassedInSoak(record);
  if (isWell) {
    soak.soakedMs += Math.min(now - (wellAt ?? now), MAX_WATCHED_GAP_MS);
    soak.wellAt = now;
  }
  const leftMs = durationMs(soak.for) - soak.soakedMs;
  if (isWell && leftMs <= 0) soak.servedAt ??= now;
  lookAgainAt(draft, nextCheckAt(draft));
  const unproven = lacking ?? unpassedInSoak(record);
  if (unproven) {
    soak.unprovenSince ??= now;
    const isOverdue = now - soak.unprovenSince >= durationMs(deadlineOf(draft));
    return { kind: "soaking", phase: isOverdue ? "Paused" : "Progressing", ...unproven };
  }
  delete soak.unprovenSince;
  if (leftMs <= 0) return { kind: "soaked", phase: "Succeeded", reason: "Succeeded", message: "it has stayed well" };
  lookAgainAt(draft, now + leftMs);
  const message = `soaking: ${formatDuration(Math.ceil(leftMs / MINUTE) * MINUTE)} of ${soak.for} to go`;
  return { kind: "soaking", phase: "Progressing", reason: "Soaking", message };
}
