import { type Endpoint, INSTANCE_PLACEHOLDER } from "../../manifest/types.ts";
import type { Answer, Probe, WebhookBody } from "../../model/probes.ts";
import { whyTurnedAway } from "./turned-away.ts";

/** The request that asks an endpoint about one VM. The engine finds the VM's address. */
export function endpointProbe({ webhook = "", http }: Endpoint, vm: string, body: WebhookBody): Probe {
  if (!http) return { kind: "webhook", url: webhook, body };
  const named = (text: string): string => text.split(INSTANCE_PLACEHOLDER).join(vm);
  const texts = {
    path: named(http.path),
    body: http.body && named(http.body),
    contains: http.contains && named(http.contains),
  };
  return { kind: "http", vm, call: { ...http, ...texts }, body };
}

/** Undefined if the endpoint said nothing. A 200 that lacks the `contains` text says what a 503 does: no, or not yet. */
export function statusOf(answer: Answer | undefined): number | undefined {
  if (answer?.kind === "vmReply") return answer.lacksText ? 503 : answer.status;
  return answer?.kind === "http" ? answer.status : undefined;
}

/** What came back, in brackets, to follow a message. */
export function answerNote(answer: Answer | undefined): string {
  if (answer?.kind === "noData") return ` (${answer.message})`;
  if (answer?.kind === "vmReply" && answer.lacksText) return " (it answered 200, without the text in contains)";
  const status = statusOf(answer);
  return whyTurnedAway(answer) || (status === undefined ? "" : ` (it answered ${status})`);
}
