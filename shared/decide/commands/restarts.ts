import type { CommandOf } from "../../model/commands.ts";
import type { GroupRecord } from "../../model/record.ts";
import { type NamedRestart, PAST_TENSE } from "../../model/restarts.ts";
import { accept, superseded, type Times, type Verdict } from "../../model/verdict.ts";
import { listOf } from "../../model/wording.ts";

/** The journal knows the VMs only from the receipt's message. */
const NAMES_SHOWN = 50;

export function restartEveryVm({ intent }: GroupRecord, { at }: Times): Verdict {
  if (at < (intent.restartAbortedAt ?? at)) return superseded("a newer abort");
  if (at >= (intent.restart?.at ?? at)) intent.restart = { at };
  return accept("every running VM will be restarted");
}

export function restartNamedVms(
  { intent, generation }: GroupRecord,
  { type, names }: CommandOf<"instance.restart" | "instance.replace">,
  { at }: Times,
): Verdict {
  if (at < (intent.restartAbortedAt ?? at)) return superseded("a newer abort");
  const action = type === "instance.replace" ? "replace" : "restart";
  const pending = [...new Set(names)];
  intent.namedRestarts = [...(intent.namedRestarts ?? []), { action, at, generation, pending }];
  return accept(`${listOf(pending, NAMES_SHOWN)} will be ${PAST_TENSE[action]}`);
}

/** Calls off every restart and replacement that was published before the abort. An order that has been sent stands. */
export function abortRestarts({ intent, generation }: GroupRecord, { at }: Times): Verdict {
  const named = (intent.namedRestarts ?? []).filter((one) => one.pending.length > 0 && one.at <= at);
  const ofEveryVm = intent.restart !== undefined && intent.restart.at <= at;
  if (!ofEveryVm && named.length === 0) return superseded("a newer restart");
  intent.restartAbortedAt = Math.max(at, intent.restartAbortedAt ?? at);
  if (ofEveryVm) {
    delete intent.restart;
    intent.restartAbortedIn = generation;
  }
  const messages = [...(ofEveryVm ? ["the restart was called off"] : []), ...named.map(callOff)];
  return accept(messages.join("; "));
}

function callOff(request: NamedRestart): string {
  const what = request.action === "replace" ? "replacement" : "restart";
  const message = `the ${what} of ${listOf(request.pending)} was called off`;
  request.missed ??= { reason: "Aborted", message };
  request.pending = [];
  return message;
}
