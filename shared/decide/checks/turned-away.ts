import type { Answer } from "../../model/probes.ts";

/** Cloud Run and Cloud Functions give these themselves, before the webhook's own code is reached. */
const LIKELY_CAUSES: Record<number, string> = {
  401: "the token's audience is probably wrong: use the service's own run.app or cloudfunctions.net URL, or add the origin as a custom audience",
  403: "drover-functions probably lacks the invoker role: grant it roles/run.invoker on the service, or roles/cloudfunctions.invoker on a 1st gen function",
  404: "the URL is wrong, or the service's ingress is internal, which Drover's calls are not",
};

/** To follow a message about a webhook's answer. Empty unless the request was probably stopped at the door. */
export function whyTurnedAway(answer: Answer | undefined): string {
  const cause = answer?.kind === "http" && LIKELY_CAUSES[answer.status];
  return cause ? ` (with a ${answer.status}, ${cause})` : "";
}
