import type { HttpCall } from "../../manifest/types.ts";
import { digest } from "../../model/digest.ts";
import type { Answer, CheckSubject } from "../../model/probes.ts";
import { MINUTE } from "../../time/duration.ts";
import { answerNote, endpointProbe, statusOf } from "./endpoint.ts";
import { type Finding, noData, type Question } from "./question.ts";

/** A VM can be ready for Compute before its server has warmed up. */
const GRACE_MS = 2 * MINUTE;

/** One question for each new VM, so all must pass. */
export function httpQuestions(checkName: string, http: HttpCall, subject: CheckSubject): Question[] {
  const { group, revision, template, canaries, now } = subject;
  return canaries.map(({ name, readySince }) => {
    const instances = [name];
    const id = digest({ group, revision, template, checkName, instances });
    return {
      probes: [endpointProbe({ http }, name, { id, group, template, instances, phase: "check" })],
      judge: ([answer]) => judgeReply(name, answer, now - readySince >= GRACE_MS),
    };
  });
}

/** A webhook's 5xx says nothing of the release, but a VM's own does. Silence may be a firewall's. */
function judgeReply(vm: string, answer: Answer | undefined, isWarm: boolean): Finding {
  const status = statusOf(answer) ?? 0;
  if (status === 200) return { verdict: "pass", message: "Every new VM answered 200" };
  const fails = status >= 500 ? isWarm : status >= 400;
  if (fails) return { verdict: "fail", message: `${vm} did not pass${answerNote(answer)}` };
  return noData(`${vm} has not passed yet${answerNote(answer)}`);
}
