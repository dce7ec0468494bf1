import { groupId, locationPath } from "../../manifest/group-id.ts";
import { nameOf, resourcePath } from "../../manifest/links.ts";
import type { Reference } from "../../manifest/types.ts";
import type { Answer, CheckSubject } from "../../model/probes.ts";
import { listOf } from "../../model/wording.ts";
import { MINUTE } from "../../time/duration.ts";
import { type Finding, noData, type Question, unanswered } from "./question.ts";

/** A balancer calls a VM unhealthy until its own health check has passed a few times. */
const GRACE_MS = 2 * MINUTE;

export function backendQuestion(reference: Reference, subject: CheckSubject): Question {
  const group = groupId(subject.group);
  const backendService = resourcePath("backendServices", reference, group);
  const instanceGroup = `${locationPath(group)}/instanceGroups/${group.name}`;
  return {
    probes: [{ kind: "backendHealth", backendService, instanceGroup }],
    judge: ([answer]) => judgeHealth(nameOf(backendService), subject, answer),
  };
}

function judgeHealth(service: string, { canaries, now }: CheckSubject, answer: Answer | undefined): Finding {
  if (answer?.kind !== "backendHealth") return unanswered(answer);
  const states = new Map(Object.entries(answer.states));
  const waiting = canaries.filter(({ name }) => states.get(name) !== "HEALTHY");
  if (waiting.length === 0) return { verdict: "pass", message: `${service} finds every new VM healthy` };

  const unhealthy = waiting
    .filter(({ name, readySince }) => states.get(name) === "UNHEALTHY" && now - readySince >= GRACE_MS)
    .map(({ name }) => name);
  if (unhealthy.length > 0) return { verdict: "fail", message: `${service} finds ${listOf(unhealthy, 3)} unhealthy` };

  const names = waiting.map(({ name }) => name);
  const unlisted = names.filter((name) => !states.has(name));
  if (unlisted.length > 0) return noData(`${service} does not list ${listOf(unlisted, 3)}`);
  return noData(`${service} does not find ${listOf(names, 3)} healthy yet`);
}
