import { inFlightUntil } from "../../decide/calls/action.ts";
import { afterFailedRead } from "../../decide/calls/failed-read.ts";
import { type Decision, decide } from "../../decide/decide.ts";
import type { Snapshot } from "../../decide/group/observed.ts";
import { afterGlance, mayGlance } from "../../decide/rollout/glance.ts";
import { onlyWaits } from "../../decide/rollout/recall.ts";
import { ComputeError } from "../../model/compute.ts";
import { isTombstone } from "../../model/intent.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { OutsideChange } from "../../model/status.ts";
import { SECOND } from "../../time/duration.ts";
import type { PassResult } from "../loop/kind.ts";
import type { Ports, Stored } from "../ports.ts";
import { askQuestions } from "./ask.ts";
import { listMembers, readGroup, readRecalled, traceAction } from "./observe.ts";
import { sendAction } from "./send.ts";
import { pipelinesWithNews, tellPipeline } from "./tell-pipelines.ts";

/** A function that stalled must not act on what it read. The largest group takes dozens of pages to read. */
const VIEW_LIFETIME_MS = 90 * SECOND;

export async function groupPass(
  ports: Ports,
  stored: Stored,
  outsideChange?: OutsideChange,
): Promise<PassResult<GroupRecord> | undefined> {
  const { record, call } = (await observeAndDecide(ports, stored, outsideChange)) ?? {};
  if (!record) return undefined;
  // The first time is worth a write, since it says that this release has read the group.
  const { observedAt = record.status.observedAt } = stored.record.status;
  const substance = { ...record, status: { ...record.status, observedAt } };
  const news = pipelinesWithNews(stored.record, record);
  async function act(saved: Stored): Promise<Stored> {
    const sent = call ? await sendAction(ports, saved, call) : saved;
    for (const pipeline of news) await tellPipeline(ports, pipeline);
    return sent;
  }
  return { record, substance, act: call || news.length > 0 ? act : undefined };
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
  // A command, or the late answer to a call, can make even these due.
  if (isTombstone(record)) return { record: { ...record, dueAt: undefined } };
  const { notBefore = 0 } = record.calls.readBackoff ?? {};
  if (readAt < notBefore) return { record: { ...record, dueAt: notBefore } };
  try {
    const members = !outsideChange && mayGlance(record, readAt) ? await listMembers(compute, record) : undefined;
    if (!isFresh()) return undefined;
    const glanced = members && afterGlance(record, { members, readAt }, now());
    if (glanced) return { record: glanced };

    // The operation is read first, so that what follows is at least as new as its end.
    const trace = await traceAction(compute, record, readAt);
    const isInFlight = inFlightUntil(record.calls, trace, readAt) !== undefined;
    const snapshot = isInFlight ? undefined : await readGroup(compute, record, false, { members, readAt });
    if (!isFresh()) return undefined;
    if (!snapshot) return decide(record, { trace, outsideChange }, readAt, ports.newUuid());
    const answers = await askQuestions(ports, stored, snapshot);
    if (!answers || !isFresh()) return undefined;
    const freshId = ports.newUuid();
    const decideOn = (seen: Snapshot): Decision =>
      decide(record, { trace, snapshot: { ...seen, answers, readAt }, outsideChange }, now(), freshId);
    const decision = decideOn(snapshot);
    if (!snapshot.recalled?.length || onlyWaits(record, decision.record)) return decision;
    // Nothing is done on the strength of a template that may be gone.
    const confirmed = await readRecalled(compute, snapshot);
    return isFresh() ? decideOn(confirmed) : undefined;
  } catch (error) {
    if (!(error instanceof ComputeError)) throw error;
    ports.log.warn({ group: record.group, reason: error.reason }, `could not read the group: ${error.message}`);
    return { record: afterFailedRead(record, error, now()) };
  }
}
