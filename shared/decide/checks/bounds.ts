import type { Answer, CheckSubject, Series } from "../../model/probes.ts";
import { listOf } from "../../model/wording.ts";
import { type Query, queriesFor, relevantSeries, type Source, silentVms, vmOf, withVmNames } from "./queries.ts";
import { type Finding, formatValue, noData, type Question, unanswered } from "./question.ts";

interface Bounds extends Source {
  min?: number;
  max?: number;
}

interface Reading {
  source: string;
  value: number;
}

/** Is the query's present value within `min` and `max` on every new VM? */
export function boundsQuestion(bounds: Bounds, subject: CheckSubject): Question {
  const names = subject.canaries.map(({ name }) => name);
  const queries = queriesFor(bounds, names, subject);
  return {
    probes: queries.map(({ probe }) => ({ ...probe, at: subject.now })),
    judge: (answers) => judgeBounds(bounds, queries, answers),
  };
}

function judgeBounds({ min = -Infinity, max = Infinity }: Bounds, queries: Query[], answers: Answer[]): Finding {
  const readings: Reading[] = [];
  const silent: string[] = [];
  let failedQuery: Finding | undefined;
  for (const [index, query] of queries.entries()) {
    const answer = answers[index];
    if (answer?.kind !== "series") {
      failedQuery ??= unanswered(answer);
      continue;
    }
    const named = withVmNames(answer.series, query);
    for (const series of relevantSeries(named, query)) {
      readings.push({ source: vmOf(series) ?? "The query", value: latestValue(series) });
    }
    silent.push(...silentVms(named, query, (series) => Number.isFinite(latestValue(series))));
  }

  // Worst first: farthest past a bound, or else nearest to one.
  const excess = ({ value }: Reading): number => Math.max(value - max, min - value);
  const [worst] = readings
    .filter(({ value }) => Number.isFinite(value) || value > max || value < min)
    .sort((a, b) => Number(Number.isFinite(a.value)) - Number(Number.isFinite(b.value)) || excess(b) - excess(a));
  if (worst && (worst.value > max || worst.value < min)) {
    const bound = worst.value > max ? `above the maximum of ${max}` : `below the minimum of ${min}`;
    const message = `${worst.source} reports ${formatValue(worst.value)}, ${bound}`;
    return { verdict: "fail", message, ...(Number.isFinite(worst.value) && { value: worst.value }) };
  }
  if (failedQuery) return failedQuery;
  if (!worst || silent.length > 0) return noData(`The query has no value for ${listOf(silent, 3)}`);
  return { verdict: "pass", message: `The worst value, ${formatValue(worst.value)}, is in bounds`, value: worst.value };
}

function latestValue(series: Series): number {
  return series.samples.at(-1)?.value ?? Number.NaN;
}
