import type { Answer } from "../../model/probes.ts";

/** Cloud Run and Cloud Functions give these themselves, before the webhook's own code is reached. */
const AT_A_WEBHOOK: Record<number, string> = {
  401: "the token's audience is probably wrong: use the service's own run.app or cloudfunctions.net URL, or add the origin as a custom audience",
  403: "drover-functions probably lacks the invoker role: grant it roles/run.invoker on the service, or roles/cloudfunctions.invoker on a 1st gen function",
  404: "the URL is wrong, or the service's ingress is internal, which Drover's calls are not",
};

const AT_A_VM: Record<number, string> = {
  401: "authSecret is probably missing, or its secret is not a whole Authorization header, such as Basic and the encoded password",
  403: "the VM probably does not accept the credentials in authSecret, or calls from the subnet in vpc_egress",
  404: "the path or the port is probably wrong",
};

/** To follow a message about an answer. Empty unless the request was probably stopped at the door. */
export function whyTurnedAway(answer: Answer | undefined): string {
  if (answer?.kind !== "http" && answer?.kind !== "vmReply") return "";
  const cause = (answer.kind === "http" ? AT_A_WEBHOOK : AT_A_VM)[answer.status];
  return cause ? ` (with a ${answer.status}, ${cause})` : "";
}
