import type { BaseRecord } from "../../model/base-record.ts";
import { sameJson } from "../../model/digest.ts";
import { DAY, SECOND } from "../../time/duration.ts";
import type { Ports, Stored } from "../ports.ts";
import type { Kind, PassResult } from "./kind.ts";
import { publishEvents } from "./publish.ts";
import { saveWithJournal, withIncident } from "./save.ts";

/** Past either of these, an invocation leaves the rest to a timer. */
const MAX_PASSES = 6;
const LAST_PASS_WITHIN_MS = 45 * SECOND;
/** Cloud Tasks takes 30 days. Anything further off is the tick's. */
const FURTHEST_TIMER_MS = 29 * DAY;

/** Read, decide, save, set the timer, act, publish: again while there is more to do at once. */
export async function reconcile<Saved extends BaseRecord, Hint>(
  ports: Ports,
  kind: Kind<Saved, Hint>,
  first: Stored<Saved>,
  hint?: Hint,
): Promise<void> {
  const { now } = ports;
  const key = kind.keyOf(first.record);
  const startedAt = now();
  let stored: Stored<Saved> | undefined = first;
  for (let pass = 0; stored && pass < MAX_PASSES && now() - startedAt < LAST_PASS_WITHIN_MS; pass += 1) {
    const wasDue = isDue(stored.record, now());
    const result = await kind.pass(ports, stored, hint);
    const saved: Stored<Saved> | undefined = result && (await commit(ports, kind, stored, result));
    if (!saved) {
      stored = await kind.records(ports).load(key);
      // A pass that began after the hint has been saved by now, so a burst of hints need not all win in turn.
      if (!hint && pass > 0 && !isDue(stored?.record, now())) return;
      continue;
    }
    // Another pass would change nothing either. Left to timers, each tick would start one more endless chain of them.
    const isStuck: boolean = wasDue && saved === stored;
    const acted: Stored<Saved> = result?.act ? await result.act(saved) : saved;
    stored = await publishEvents(ports, kind, acted);
    if (isStuck || !isDue(stored.record, now())) return;
  }
  await setTimer(ports, kind, key, now() + SECOND);
}

export function isDue(record: BaseRecord | undefined, now: number): boolean {
  return (record?.dueAt ?? Infinity) <= now;
}

/** Undefined when another pass has saved first. */
async function commit<Saved extends BaseRecord>(
  ports: Ports,
  kind: Kind<Saved>,
  stored: Stored<Saved>,
  { record, substance = record }: PassResult<Saved>,
): Promise<Stored<Saved> | undefined> {
  const now = ports.now();
  const next = withIncident(kind, record, now);
  if (next === record && !isWorthSaving(stored.record, substance, now)) return stored;
  const saved = await saveWithJournal(ports, kind, stored, next);
  if (!saved) return undefined;
  const { dueAt = 0 } = record;
  if (dueAt > now && dueAt !== stored.record.dueAt) await setTimer(ports, kind, kind.keyOf(record), dueAt);
  return saved;
}

/** A hint that finds nothing new leaves the record, and the look that is already planned, as they are. */
function isWorthSaving(before: BaseRecord, after: BaseRecord, now: number): boolean {
  const planned = before.dueAt !== undefined && before.dueAt > now && before.dueAt <= (after.dueAt ?? 0);
  return !sameJson(before, planned ? { ...after, dueAt: before.dueAt } : after);
}

/** The record is already saved as due, so a timer that cannot be set only leaves it to the tick. */
async function setTimer<Saved extends BaseRecord>(
  { messenger, log, now }: Ports,
  kind: Kind<Saved>,
  key: string,
  at: number,
): Promise<void> {
  if (at - now() > FURTHEST_TIMER_MS) return;
  try {
    await messenger.wakeAt(at, kind.wakeup(key, "timer"));
  } catch (error) {
    const fields = { ...kind.subject(key), reason: "TimerNotSet", error: String(error) };
    log.warn(fields, "could not set a timer; the tick will stand in");
  }
}
