import { noteOperation } from "../../decide/calls/action.ts";
import { groupId } from "../../manifest/group-id.ts";
import { type ComputeCall, ComputeError, type Operation } from "../../model/compute.ts";
import { amend } from "../loop/amend.ts";
import type { Ports, Stored } from "../ports.ts";

/** Sends the action that has just been saved, and records Compute's answer. */
export async function sendAction(
  { compute, store, log, now }: Ports,
  stored: Stored,
  call: ComputeCall,
): Promise<Stored> {
  const { group } = stored.record;
  const { action } = stored.record.calls;
  // Past `sendBy`, another pass is free to conclude that this call was never made.
  if (!action || now() > action.sendBy) return stored;
  const answer: Operation | ComputeError = await compute.send(groupId(group), call, action.requestId).catch((error) => {
    if (error instanceof ComputeError) return error;
    throw error;
  });
  const fields = { group, method: call.method, requestId: action.requestId };
  if (answer instanceof ComputeError)
    log.warn({ ...fields, reason: answer.reason }, `could not ${action.summary}: ${answer.message}`);
  else log.info({ ...fields, reason: "Sent", operation: answer.name }, action.summary);

  return amend(store, group, stored, (current) => {
    const sent = current.calls.action;
    if (sent?.requestId !== action.requestId || sent.sendBy !== action.sendBy) return undefined;
    const calls = { ...current.calls, action: { ...sent } };
    if (answer instanceof ComputeError) {
      calls.action.error = { status: answer.status, reason: answer.reason, message: answer.message };
    } else noteOperation(calls, answer.name);
    const hasEnded = answer instanceof ComputeError || answer.status === "DONE";
    return { ...current, calls, dueAt: hasEnded ? now() : current.dueAt };
  });
}
