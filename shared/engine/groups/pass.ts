import { inFlightUntil } from "../../decide/calls/action.ts";
import { afterFailedRead } from "../../decide/calls/failed-read.ts";
import { type Decision, decide } from "../../decide/decide.ts";
import { ComputeError } from "../../model/compute.ts";
import { isTombstone } from "../../model/intent.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { OutsideChange } from "../../model/status.ts";
import { SECOND } from "../../time/duration.ts";
import type { PassResult } from "../loop/kind.ts";
import type { Ports, Stored } from "../ports.ts";
import { askQuestions } from "./ask.ts";
import { readGroup, traceAction } from "./observe.ts";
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
  const isBackingOff = readAt < (record.calls.readBackoff?.notBefore ?? 0);
  if (isBackingOff || isTombstone(record)) return { record };
  try {
    // The operation is read first, so that what follows is at least as new as its end.
    const trace = await traceAction(compute, record, readAt);
    const isInFlight = inFlightUntil(record.calls, trace, readAt) !== undefined;
    const snapshot = isInFlight ? undefined : await readGroup(compute, record);
    if (!isFresh()) return undefined;
    if (!snapshot) return decide(record, { trace, outsideChange }, readAt, ports.newUuid());
    const answers = await askQuestions(ports, stored, snapshot);
    if (!answers || !isFresh()) return undefined;
    return decide(record, { trace, snapshot: { ...snapshot, answers, readAt }, outsideChange }, now(), ports.newUuid());
  } catch (error) {
    if (!(error instanceof ComputeError)) throw error;
    ports.log.warn({ group: record.group, reason: error.reason }, `could not read the group: ${error.message}`);
    return { record: afterFailedRead(record, error, now()) };
  }
}
