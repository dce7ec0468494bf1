import { SECOND } from "../manifest/duration.ts";
import type { ComputeCall } from "../model/compute.ts";
import { digest } from "../model/digest.ts";
import type { Attempt } from "../model/record.ts";
import { REQUEST_ID_LIFETIME_MS } from "./action.ts";
import { markOrdered } from "./disruption/orders.ts";
import { announce, CALL_ORDER, isPaused, mayUpdate, type Pass, type Proposal, wakeAt } from "./pass.ts";

const SEND_WITHIN_MS = 15 * SECOND;
/** The operation's audit entry usually comes sooner. */
const FIRST_LOOK_MS = 5 * SECOND;
const MOST_FRUITLESS_CALLS = 3;

/** Makes the first proposal that may go now the record's action. `freshId` is used unless it is a repeat. */
export function dispatch(pass: Pass, freshId: string): ComputeCall | undefined {
  const { record, now } = pass;
  const allowed = pass.proposals
    .filter((proposal) => isAllowed(pass, proposal))
    .sort((a, b) => CALL_ORDER.indexOf(a.kind) - CALL_ORDER.indexOf(b.kind))
    .map((proposal) => ({ proposal, key: digest(proposal.call) }));
  // A call that is no longer wanted has either worked or become obsolete.
  const wanted = new Set(allowed.map(({ key }) => key));
  record.attempts = Object.fromEntries(Object.entries(record.attempts).filter(([key]) => wanted.has(key)));

  const next = allowed.filter(({ proposal, key }) => isDue(pass, proposal, record.attempts[key]))[0];
  // A call that was accepted and does not show yet means that what was read may be out of date.
  const stale = Object.values(record.attempts).some(
    ({ outcome, count, notBefore }) => outcome === "accepted" && count === 1 && notBefore > now,
  );
  if (!next || stale) return undefined;

  const { call, summary, orders } = next.proposal;
  const { repeat } = record.attempts[next.key] ?? {};
  const repeats = repeat !== undefined && now - repeat.decidedAt < REQUEST_ID_LIFETIME_MS;
  record.action = {
    ...(repeats ? repeat : { requestId: freshId, decidedAt: now }),
    method: call.method,
    digest: next.key,
    summary,
    orderedAt: now,
    sendBy: now + SEND_WITHIN_MS,
  };
  if (orders) {
    markOrdered(pass, orders, call);
    const instances = orders.slice(0, 100);
    if (!record.attempts[next.key])
      announce(record, now, { type: "instances.ordered", reason: "Wave", message: summary, instances });
  }
  record.awaited = call.method === "insert" ? "create" : (record.awaited ?? "update");
  wakeAt(pass, now + FIRST_LOOK_MS);
  return call;
}

function isAllowed({ record }: Pass, { despitePause }: Proposal): boolean {
  return (despitePause || !isPaused(record)) && (record.intent.deletion !== undefined || mayUpdate(record));
}

function isDue(pass: Pass, { summary }: Proposal, attempt: Attempt | undefined): boolean {
  if (!attempt) return true;
  if (attempt.notBefore > pass.now) {
    wakeAt(pass, attempt.notBefore);
    const failed = attempt.outcome === "failed";
    const why = attempt.message ?? "it was accepted, and does not show yet";
    pass.obstacles.push({
      kind: failed ? "failure" : "wait",
      reason: failed ? "CallFailed" : "Retrying",
      message: `${failed ? "could not" : "waiting to"} ${summary}: ${why}${attempt.reason ? ` (${attempt.reason})` : ""}`,
    });
    return false;
  }
  if (attempt.outcome !== "accepted" || attempt.count < MOST_FRUITLESS_CALLS) return true;
  const message = `the group is not converging: Compute accepted "${summary}" ${attempt.count} times with no effect; apply again to retry`;
  pass.obstacles.push({ kind: "failure", reason: "NotConverging", message });
  return false;
}
