import { inFlightUntil } from "../decide/action.ts";
import { type Decision, decide } from "../decide/decide.ts";
import { afterFailedRead } from "../decide/unreadable.ts";
import { DAY, SECOND } from "../manifest/duration.ts";
import { ComputeError } from "../model/compute.ts";
import { sameJson } from "../model/digest.ts";
import type { GroupRecord } from "../model/record.ts";
import type { OutsideChange } from "../model/status.ts";
import { askQuestions } from "./ask.ts";
import { readGroup, traceAction } from "./observe.ts";
import type { Ports, Stored } from "./ports.ts";
import { publishEvents } from "./publish.ts";
import { sendAction } from "./send.ts";

/** Past either of these, an invocation leaves the rest to a timer. */
const MOST_PASSES = 6;
const LAST_PASS_WITHIN_MS = 45 * SECOND;
/** A function that stalled must not act on what it read. The largest group takes dozens of pages to read. */
const VIEW_LIFETIME_MS = 90 * SECOND;
/** Cloud Tasks takes 30 days. Anything further off is the tick's. */
const FURTHEST_TIMER_MS = 29 * DAY;

/** Load, observe, decide, save, set the timer, send, publish: again while there is more to do at once. */
export async function reconcile(ports: Ports, first: Stored, outsideChange?: OutsideChange): Promise<void> {
  const { store, now } = ports;
  const { group } = first.record;
  const startedAt = now();
  let stored: Stored | undefined = first;
  for (let pass = 0; stored && pass < MOST_PASSES && now() - startedAt < LAST_PASS_WITHIN_MS; pass += 1) {
    const decision = await observeAndDecide(ports, stored, outsideChange);
    const saved: Stored | undefined = decision && (await commit(ports, stored, decision));
    if (!saved) {
      stored = await store.load(group);
      // A pass that began after the hint has been saved by now, so a burst of hints need not all win in turn.
      if (!outsideChange && pass > 0 && !isDue(stored?.record, now())) return;
      continue;
    }
    const sent: Stored = decision?.call ? await sendAction(ports, saved, decision.call) : saved;
    stored = await publishEvents(ports, sent);
    if (!isDue(stored.record, now())) return;
  }
  await setTimer(ports, group, now() + SECOND);
}

export function isDue(record: GroupRecord | undefined, now: number): boolean {
  return (record?.dueAt ?? Infinity) <= now;
}

/** Undefined when what was read is too old to act on. */
async function observeAndDecide(
  ports: Ports,
  stored: Stored,
  outsideChange?: OutsideChange,
): Promise<Decision | undefined> {
  const { record } = stored;
  const { compute, now } = ports;
  const readAt = now();
  const isFresh = (): boolean => now() - readAt <= VIEW_LIFETIME_MS;
  const isBackingOff = readAt < (record.readBackoff?.notBefore ?? 0);
  if (isBackingOff || record.intent.deletion?.finishedAt !== undefined) return { record };
  try {
    // The operation is read first, so that what follows is at least as new as its end.
    const trace = await traceAction(compute, record, readAt);
    const snapshot = inFlightUntil(record, trace, readAt) === undefined ? await readGroup(compute, record) : undefined;
    if (!isFresh()) return undefined;
    if (!snapshot) return decide(record, { trace, outsideChange }, readAt, ports.newUuid());
    const answers = await askQuestions(ports, stored, snapshot);
    if (!answers || !isFresh()) return undefined;
    return decide(record, { trace, snapshot: { ...snapshot, answers }, outsideChange }, now(), ports.newUuid());
  } catch (error) {
    if (!(error instanceof ComputeError)) throw error;
    ports.log.warn({ group: record.group, reason: error.reason }, `could not read the group: ${error.message}`);
    return { record: afterFailedRead(record, error, now()) };
  }
}

/** Undefined when another pass has saved first. */
async function commit(ports: Ports, stored: Stored, { record }: Decision): Promise<Stored | undefined> {
  const now = ports.now();
  if (!isWorthSaving(stored.record, record, now)) return stored;
  const version = await ports.store.save(record, stored.version);
  if (!version) return undefined;
  const { dueAt = 0, group } = record;
  if (dueAt > now && dueAt !== stored.record.dueAt) await setTimer(ports, group, dueAt);
  return { record, version };
}

/** A hint that finds nothing new leaves the record, and the look that is already planned, as they are. */
function isWorthSaving(before: GroupRecord, after: GroupRecord, now: number): boolean {
  const planned = before.dueAt !== undefined && before.dueAt > now && before.dueAt <= (after.dueAt ?? 0);
  return !sameJson(before, planned ? { ...after, dueAt: before.dueAt } : after);
}

/** The record is already saved as due, so a timer that cannot be set only leaves it to the tick. */
async function setTimer({ messenger, log, now }: Ports, group: string, at: number): Promise<void> {
  if (at - now() > FURTHEST_TIMER_MS) return;
  try {
    await messenger.wakeAt(at, { type: "wake", group, cause: "timer" });
  } catch (error) {
    log.warn({ group, reason: "TimerNotSet", error: String(error) }, "could not set a timer; the tick will stand in");
  }
}
