import type { Answer, Measurement, Probe } from "../../model/probes.ts";

export type Finding = Omit<Measurement, "at">;

/** What to ask, and how to read the answers, which come in the same order. */
export interface Question {
  probes: Probe[];
  judge(answers: Answer[]): Finding;
}

export function noData(message: string): Finding {
  return { verdict: "noData", message };
}

/** Why an answer is not of the kind that was asked for. */
export function unanswered(answer: Answer | undefined): Finding {
  return noData(answer?.kind === "noData" ? answer.message : "The check got no usable answer");
}

export function formatValue(value: number): string {
  return String(Number(value.toPrecision(4)));
}
