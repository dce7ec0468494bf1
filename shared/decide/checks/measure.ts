import type { CheckSpec } from "../../manifest/types.ts";
import type { Answer, CheckSubject, Measurement, Probe } from "../../model/probes.ts";
import { backendQuestion } from "./backend-health.ts";
import { boundsQuestion } from "./bounds.ts";
import { comparisonQuestion } from "./comparison.ts";
import { type Finding, noData, type Question } from "./question.ts";
import { webhookQuestion } from "./webhook.ts";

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
  const { name, promql, min, max, worse, minEffect, backendService, webhook } = check;
  if (subject.canaries.length === 0) return [];
  if (backendService !== undefined) return [backendQuestion(backendService, subject)];
  if (webhook !== undefined) return [webhookQuestion(name, webhook, subject)];
  if (promql === undefined) return [];
  const questions: Question[] = [];
  if (worse !== undefined) questions.push(comparisonQuestion({ promql, worse, minEffect }, subject));
  if (min !== undefined || max !== undefined) questions.push(boundsQuestion({ promql, min, max }, subject));
  return questions;
}
