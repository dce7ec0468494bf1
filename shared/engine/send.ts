import { noteOperation } from "../decide/action.ts";
import { groupId } from "../manifest/group-id.ts";
import { type ComputeCall, ComputeError, type Operation } from "../model/compute.ts";
import { amend } from "./amend.ts";
import type { Ports, Stored } from "./ports.ts";

/** Sends the action that has just been saved, and records Compute's answer. */
export async function sendAction(
  { compute, store, log, now }: Ports,
  stored: Stored,
  call: ComputeCall,
): Promise<Stored> {
  const { group, action } = stored.record;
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

  return amend(store, stored, (current) => {
    if (current.action?.requestId !== action.requestId || current.action.sendBy !== action.sendBy) return undefined;
    const record = { ...current, action: { ...current.action } };
    if (answer instanceof ComputeError) {
      record.action.error = { status: answer.status, reason: answer.reason, message: answer.message };
    } else noteOperation(record, answer.name);
    if (answer instanceof ComputeError || answer.status === "DONE") record.dueAt = now();
    return record;
  });
}
