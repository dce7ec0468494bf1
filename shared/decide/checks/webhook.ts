import { digest } from "../../model/digest.ts";
import type { Answer, CheckSubject } from "../../model/probes.ts";
import { type Finding, noData, type Question, unanswered } from "./question.ts";
import { whyTurnedAway } from "./turned-away.ts";

export function webhookQuestion(checkName: string, url: string, subject: CheckSubject): Question {
  const { group, revision, template } = subject;
  const instances = subject.canaries.map(({ name }) => name).sort();
  const id = digest({ group, revision, template, checkName, instances });
  return {
    probes: [{ kind: "webhook", url, body: { id, group, template, instances, phase: "check" } }],
    judge: ([answer]) => judgeStatus(answer),
  };
}

function judgeStatus(answer: Answer | undefined): Finding {
  if (answer?.kind !== "http") return unanswered(answer);
  const message = `The webhook answered ${answer.status}`;
  if (answer.status === 200) return { verdict: "pass", message };
  if (answer.status === 202) return noData(`${message}: ask again`);
  if (answer.status >= 400 && answer.status < 500) return { verdict: "fail", message: message + whyTurnedAway(answer) };
  return noData(`${message}, but only 200 passes and only 4xx fails`);
}
