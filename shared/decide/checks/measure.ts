import { CHECK_TYPES, type CheckSpec, type CheckType } from "../../manifest/types.ts";
import type { Answer, CheckSubject, Measurement, Probe } from "../../model/probes.ts";
import { backendQuestion } from "./backend-health.ts";
import { boundsQuestion } from "./bounds.ts";
import { comparisonQuestion } from "./comparison.ts";
import { httpQuestions } from "./http.ts";
import { type Finding, noData, type Question } from "./question.ts";
import { webhookQuestion } from "./webhook.ts";

/** The value of the field that each type is named after. */
type Targets = Required<Pick<CheckSpec, CheckType>>;

/** What each type of check asks. */
const QUESTIONS: {
  [Type in CheckType]: (target: Targets[Type], check: CheckSpec, subject: CheckSubject) => Question[];
} = {
  promql: promqlQuestions,
  backendService: (service, _check, subject) => [backendQuestion(service, subject)],
  webhook: (url, { name }, subject) => [webhookQuestion(name, url, subject)],
  http: (call, { name }, subject) => httpQuestions(name, call, subject),
};

/** The requests that one measurement of a check needs. */
export function checkProbes(check: CheckSpec, subject: CheckSubject): Probe[] {
  return questionsOf(check, subject).flatMap((question) => question.probes);
}

/** Judges the answers to `checkProbes`, in the same order. A failure outweighs missing data, which outweighs a pass. */
export function measure(check: CheckSpec, subject: CheckSubject, answers: Answer[]): Measurement {
  const unread = [...answers];
  const findings = questionsOf(check, subject).map(({ probes, judge }) => judge(unread.splice(0, probes.length)));
  const first = (verdict: Finding["verdict"]): Finding | undefined => findings.find((each) => each.verdict === verdict);
  const finding = first("fail") ?? first("noData") ?? first("pass") ?? noData("There is nothing to measure yet");
  return { at: subject.now, ...finding };
}

function questionsOf(check: CheckSpec, subject: CheckSubject): Question[] {
  if (subject.canaries.length === 0) return [];
  const targets: Partial<Targets> = check;
  return CHECK_TYPES.flatMap(<Type extends CheckType>(type: Type) => {
    const target: Targets[Type] | undefined = targets[type];
    return target === undefined ? [] : QUESTIONS[type](target, check, subject);
  });
}

function promqlQuestions(promql: string, check: CheckSpec, subject: CheckSubject): Question[] {
  const { prometheus, min, max, worse, minEffect } = check;
  const questions: Question[] = [];
  if (worse !== undefined) questions.push(comparisonQuestion({ promql, prometheus, worse, minEffect }, subject));
  if (min !== undefined || max !== undefined) questions.push(boundsQuestion({ promql, prometheus, min, max }, subject));
  return questions;
}
