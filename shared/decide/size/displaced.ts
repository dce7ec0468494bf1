import type { Manager } from "../../model/compute.ts";
import { digest } from "../../model/digest.ts";
import type { Override } from "../../model/intent.ts";
import type { Counts, Displaced, Underlying } from "../../model/live-group.ts";
import { SECOND } from "../../time/duration.ts";
import { overrideIsOverruled } from "../group/drift.ts";
import { type Draft, type Facts, lookAgainAt } from "../group/facts.ts";
import { isPaused, repairsDrift } from "../group/permissions.ts";
import type { Turnover } from "../instances/work.ts";
import { liveScaling, SCALING_PATHS, type Scaling } from "./bounds.ts";
import { nextChangeUnderOverride, openDemand } from "./demand.ts";
import { type SizeGoal, sizeGoal } from "./goal.ts";
import { type Headcount, headcount, keepsItsVms } from "./headcount.ts";
import { asFound, isAutoscalerGone, scheduledBase, withEveryVm } from "./override.ts";
import { allRunning, countsOf, hasCounts, namedSize, scheduledSetting } from "./setting.ts";

const LAST_LOOK_MS = 10 * SECOND;

/** Keeps track of what the group would have without its override, until the override has ended and that is back. */
export function followOverride(draft: Draft, manager: Manager, turnover: Turnover): void {
  const { intent, live } = draft.record;
  const { override } = intent;
  if (!override || override.restored) {
    delete live.displaced;
    return;
  }
  const present = headcount(draft, manager, turnover, namedSize(draft));
  const displaced = live.displaced ?? asFound(draft, present);
  live.displaced = displaced;
  lookAgainAt(draft, nextChangeUnderOverride(draft.record, draft.now));
  const asked = scheduledBase(draft, present, scheduledSetting(draft, present));
  if (asked.counts) follow(draft, displaced.counts, asked.counts);
  else if (isAutoscalerGone(draft)) leaveAsItIs(draft, displaced, present);
  for (const [path, setting] of Object.entries(displaced.scaling)) follow(draft, setting, asked.scaling?.[path]);

  if (keepsItsVms(draft)) stopShort(draft, displaced, present);
  const goal = sizeGoal(draft, manager, turnover);
  if (displaced.overriddenAt === override.at) takeOutsideChanges(draft, displaced, goal, asked.scaling);
  else askAfresh(draft, goal);
  if (turnover.joining === 0) takeOutsideGrowth(draft, displaced, goal);
  displaced.overriddenAt = override.at;
  displaced.accountedFor = goal.counts && larger(goal.counts, countsOf(goal.present));

  const hasEnded = draft.now >= override.until;
  noteWhetherMet(draft, override);
  if (hasEnded && isBack(draft, displaced, sizeGoal(draft, manager, turnover))) {
    handBack(draft, displaced);
    override.restored = true;
  }
}

/** The pass that ends an override judges the group by its usual size, so an unmet one gets a last look before that. */
function noteWhetherMet(draft: Draft, override: Override): void {
  const { intent, status } = draft.record;
  const wasInForce = status.generation >= (intent.overrideIn ?? 0) && status.size?.owner === "override";
  const lastLookAt = override.until - LAST_LOOK_MS;
  const wasReady = status.conditions[0]?.status === "True" && !overrideIsOverruled(draft.record);
  if (override.wasMet || (wasInForce && wasReady)) override.wasMet = true;
  else if (draft.now >= override.until) override.wasMet = false;
  else if (draft.now < lastLookAt) lookAgainAt(draft, lastLookAt);
}

/** Does to a displaced setting what Drover would have done to the group. */
function follow<Value>({ record }: Facts, setting: Underlying<Value>, asked: Value): void {
  const isLeftStanding = isPaused(record) || (!repairsDrift(record) && setting.confirmed === digest(asked));
  if (!isLeftStanding) Object.assign(setting, { value: asked, confirmed: digest(asked) });
}

/** With its autoscaler deleted, the group keeps the VMs that it gave it, and goes back to no sleep that has ended. */
function leaveAsItIs(draft: Draft, displaced: Displaced, present: Headcount): void {
  const { value, confirmed } = displaced.counts;
  const wasAsleep = value.running === 0 || value.running < Math.min(value.total, present.awake);
  const sleepHasEnded = confirmed !== undefined && wasAsleep;
  if (!displaced.accountedFor || sleepHasEnded) takeSize(draft, displaced, present);
  delete displaced.counts.confirmed;
}

/** A pause stops a stateful group on its way to another size. The rest of the way is work that waits, and not drift. */
function stopShort({ record }: Facts, displaced: Displaced, present: Headcount): void {
  const { value, confirmed } = displaced.counts;
  const { size } = record.live;
  // A size that is borrowed was changed by the override itself, before the group had state, and is still owed.
  const isOnItsWay = confirmed === digest(value) && !size.confirmed && size.borrowed === undefined;
  if (isOnItsWay && value.total !== present.total) displaced.counts = { value: withEveryVm(value, present) };
}

/** A new override may ask for the very value that has drifted, which is then work even where drift is not repaired. */
function askAfresh({ record: { live } }: Draft, { overlay }: SizeGoal): void {
  delete live.size.confirmed;
  for (const path of overlay.keys()) delete live.autoscaler.confirmed[path];
}

/** What someone changes meanwhile, and Drover would leave standing, is what the override's end goes back to. */
function takeOutsideChanges(draft: Draft, displaced: Displaced, goal: SizeGoal, asked: Scaling = {}): void {
  const { record } = draft;
  const { size, autoscaler } = record.live;
  const { counts, present, overlay, requested } = goal;
  const wasResized = counts && !requested && size.confirmed === digest(counts) && !hasCounts(present, counts);
  if (wasResized && letsSizeStand(draft, goal)) takeSize(draft, displaced, present);
  if (repairsDrift(record)) return;
  const found = liveScaling(draft);
  for (const [path, setting] of Object.entries(displaced.scaling)) {
    const wanted = overlay.get(path) ?? asked[path];
    if (autoscaler.confirmed[path] === digest(wanted) && found[path] !== wanted) setting.value = found[path];
  }
}

/** A floor takes no VM away, so under one growth stands even if the floor itself was never seen in place. */
function takeOutsideGrowth(draft: Draft, displaced: Displaced, goal: SizeGoal): void {
  const { accountedFor, counts } = displaced;
  if (!accountedFor || !goal.counts || goal.requested || !isOnlyFloor(goal) || !letsSizeStand(draft, goal)) return;
  const { total, running } = larger(accountedFor, counts.value);
  if (goal.present.total > total || goal.present.awake > running) takeSize(draft, displaced, goal.present);
}

function isOnlyFloor({ demand }: SizeGoal): boolean {
  return demand?.owner === "override" && demand.size === undefined;
}

/** Drift is not repaired, or nothing but a floor has a say in the size. */
function letsSizeStand(facts: Facts, goal: SizeGoal): boolean {
  const { record, now } = facts;
  return !repairsDrift(record) || (isOnlyFloor(goal) && namedSize(facts) === undefined && !openDemand(record, now));
}

function larger(one: Counts, other: Counts): Counts {
  return { total: Math.max(one.total, other.total), running: Math.max(one.running, other.running) };
}

function takeSize({ record: { live } }: Draft, { counts }: Displaced, present: Headcount): void {
  if (live.size.borrowed === counts.value.total) live.size.borrowed = present.total;
  // Where only the override has put VMs to sleep, its end still wakes them.
  counts.value = counts.value.running < counts.value.total ? countsOf(present) : allRunning(present.total);
}

function isBack(facts: Facts, displaced: Displaced, { counts, present, overlay }: SizeGoal): boolean {
  const found = liveScaling(facts);
  const { borrowed } = facts.record.live.autoscaler;
  const isInPlace = (path: string): boolean =>
    !(path in borrowed || overlay.has(path)) || found[path] === (overlay.get(path) ?? displaced.scaling[path]?.value);
  return (!counts || hasCounts(present, counts)) && SCALING_PATHS.every(isInPlace);
}

/** What was drift before the override is drift again, and what was waiting goes on waiting. */
function handBack({ record, now }: Draft, { counts, scaling }: Displaced): void {
  const { live } = record;
  const isRepaid = !openDemand(record, now) && live.asleep.length === 0 && live.size.borrowed === counts.value.total;
  live.size = { confirmed: counts.confirmed, borrowed: isRepaid ? undefined : live.size.borrowed };
  for (const [path, { confirmed }] of Object.entries(scaling)) {
    if (confirmed) live.autoscaler.confirmed[path] = confirmed;
    else delete live.autoscaler.confirmed[path];
  }
  delete live.displaced;
}
