import { type Action, type Attempt, wasInvalid } from "../../model/calls.ts";
import { digest } from "../../model/digest.ts";
import { SECOND } from "../../time/duration.ts";
import { hasBeenOrdered } from "../disruption/stage.ts";
import type { Facts } from "../group/facts.ts";
import { CALL_ORDER, combine, type Found, obstacle, type Proposal } from "../group/findings.ts";
import { REQUEST_ID_LIFETIME_MS } from "./action.ts";

const SEND_WITHIN_MS = 15 * SECOND;
/** The operation's audit entry usually comes sooner. */
const FIRST_LOOK_MS = 5 * SECOND;
const MAX_CALLS_WITHOUT_EFFECT = 3;
export const CALL_FAILED = "CallFailed";

export interface NextCall {
  /** Absent when nothing can be sent now. */
  chosen?: { proposal: Proposal; action: Action };
  /** Those that are still wanted. Any other has either worked or become obsolete. */
  attempts: Record<string, Attempt>;
  found: Found;
}

/** Chooses the first proposal that is not backing off. `freshId` is used unless it is a repeat. */
export function nextCall(proposals: Proposal[], { record, now }: Facts, freshId: string): NextCall {
  const queue = proposals
    .toSorted((a, b) => CALL_ORDER.indexOf(a.kind) - CALL_ORDER.indexOf(b.kind))
    .map((proposal) => {
      const forms = [proposal.call, ...(proposal.fallbacks ?? [])].map((call) => ({ call, key: digest(call) }));
      const { call, key } = forms.reduce((form, next) => (wasInvalid(record.calls.attempts[form.key]) ? next : form));
      return {
        proposal: { ...proposal, call },
        key,
        forms,
        held: backoffOf(proposal, record.calls.attempts[key], now),
      };
    });
  const proposed = new Set(queue.flatMap(({ forms }) => forms.map(({ key }) => key)));
  const postponed = betweenTries(record, proposed);
  const wanted = new Set([...proposed, ...postponed.map(({ key }) => key)]);
  const attempts = Object.fromEntries(Object.entries(record.calls.attempts).filter(([key]) => wanted.has(key)));
  const found = combine(...queue.map(({ held }) => held), ...postponed.map(({ found }) => found));

  const next = queue.find(({ held }) => !held);
  // A call that was accepted and does not show yet means that what was read may be out of date.
  const isStale = Object.values(attempts).some(
    ({ outcome, count, notBefore }) => outcome === "accepted" && count === 1 && notBefore > now,
  );
  if (!next || isStale) return { attempts, found };

  const { proposal, key } = next;
  const { repeat } = attempts[key] ?? {};
  const repeats = repeat !== undefined && now - repeat.decidedAt < REQUEST_ID_LIFETIME_MS;
  const action = {
    ...(repeats ? repeat : { requestId: freshId, decidedAt: now }),
    method: proposal.call.method,
    ...("template" in proposal.call && { template: proposal.call.template }),
    digest: key,
    summary: proposal.summary,
    orderedAt: now,
    sendBy: now + SEND_WITHIN_MS,
  };
  return { chosen: { proposal, action }, attempts, found: combine(found, { lookAgainAt: [now + FIRST_LOOK_MS] }) };
}

/** A VM that could not drain itself is asked again before each try of its order. The last try counts all the while. */
function betweenTries({ calls, live }: Facts["record"], proposed: Set<string>): { key: string; found?: Found }[] {
  return Object.entries(live.disrupted).flatMap(([name, disruption]) => {
    const { call: key, undrained } = disruption;
    if (!key || !undrained || hasBeenOrdered(disruption) || proposed.has(key)) return [];
    const { outcome = "accepted", reason, message } = calls.attempts[key] ?? {};
    const why = `the last order for ${name} failed: ${message} (${reason}); it is asked to drain before the next try`;
    return outcome === "accepted"
      ? []
      : { key, found: outcome === "failed" ? obstacle("failure", CALL_FAILED, why) : undefined };
  });
}

/** Why the call must not be tried again now. */
function backoffOf(
  { summary, advice, adviceIfDenied }: Proposal,
  attempt: Attempt | undefined,
  now: number,
): Found | undefined {
  if (!attempt) return undefined;
  const { outcome, count, notBefore, reason, message = "it was accepted, and does not show yet" } = attempt;
  if (notBefore > now) {
    const why = `${summary}: ${message}${reason ? ` (${reason})` : ""}`;
    const fix = reason === "forbidden" ? adviceIfDenied : wasInvalid(attempt) && advice;
    const held =
      outcome === "failed"
        ? obstacle("failure", CALL_FAILED, `could not ${why}${fix ? `; ${fix}` : ""}`)
        : obstacle("wait", "Retrying", `waiting to ${why}`);
    return { ...held, lookAgainAt: [notBefore] };
  }
  if (outcome !== "accepted" || count < MAX_CALLS_WITHOUT_EFFECT) return undefined;
  const what = `Compute accepted "${summary}" ${count} times with no effect`;
  return obstacle("failure", "NotConverging", `the group is not converging: ${what}; apply again to retry`);
}
