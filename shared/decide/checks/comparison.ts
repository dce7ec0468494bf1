import { selectsVms, VM_NAMES } from "../../manifest/vm-placeholders.ts";
import type { Answer, CheckSubject, Series } from "../../model/probes.ts";
import { listOf } from "../../model/wording.ts";
import { MINUTE } from "../../time/duration.ts";
import { type Contrast, contrast, mean, type Track } from "./contrast.ts";
import { type Query, queriesFor, relevantSeries, type Source, silentVms, vmOf, withVmNames } from "./queries.ts";
import { type Finding, formatValue, noData, type Question, unanswered } from "./question.ts";

interface Comparison extends Source {
  worse: "higher" | "lower";
  minEffect?: number;
}

interface Side {
  tracks: Track[];
  /** VMs without a recent value. */
  silent: string[];
  /** Some VM has a recent value. */
  reporting: boolean;
  failedQuery?: Finding;
}

const DEFAULT_MIN_EFFECT = 0.25;
const STEP_MS = MINUTE;
const LOOKBACK_MS = 30 * MINUTE;
/** A VM's first moments are not typical of it. */
const WARM_UP_MS = MINUTE;
/** Metrics arrive late, but a VM that has been quiet for longer than this has stopped reporting. */
const STALE_MS = 5 * MINUTE;
const MIN_STEPS = 3;
/** Until there are this many steps, a release that looks worse is watched further. It fits the default deadline. */
const PATIENCE_STEPS = 15;
const MAX_OLD_VMS = 100;
/** One bar for every time the question is asked, set by simulating whole bakes rather than single looks. */
const FAILING_Z = 2.33;

/** Have the new VMs been worse than the old ones, over the same minutes? */
export function comparisonQuestion(comparison: Comparison, subject: CheckSubject): Question {
  const { canaries, baseline, now } = subject;
  if (!selectsVms(comparison.promql)) return cannotAsk(`The query needs ${VM_NAMES} to tell new VMs from old ones`);
  if (baseline.length === 0) return cannotAsk("No old VM is ready to compare with");

  const warmAt = new Map(canaries.map(({ name, readySince }) => [name, readySince + WARM_UP_MS]));
  const from = Math.max(now - LOOKBACK_MS, Math.min(...warmAt.values()));
  if (from > now) return cannotAsk("The new VMs are warming up");

  const range = { from, to: now, stepMs: STEP_MS };
  const newQueries = queriesFor(comparison, [...warmAt.keys()], subject);
  const oldQueries = queriesFor(comparison, baseline.toSorted().slice(0, MAX_OLD_VMS), subject);
  // A name can outlive its VM, so what it reported before it was ready belongs to the old template.
  const usable = (series: Series): Series => {
    const since = warmAt.get(vmOf(series) ?? "") ?? from;
    const samples = series.samples.filter(({ at, value }) => Number.isFinite(value) && at > since - STEP_MS / 2);
    return { ...series, samples };
  };
  return {
    probes: [...newQueries, ...oldQueries].map(({ probe }) => ({ ...probe, range })),
    judge: (answers) => {
      const fresh = readSide(newQueries, answers, range, usable);
      const old = readSide(oldQueries, answers.slice(newQueries.length), range, usable);
      return judgeSides(comparison, fresh, old);
    },
  };
}

function cannotAsk(message: string): Question {
  return { probes: [], judge: () => noData(message) };
}

function readSide(
  queries: Query[],
  answers: Answer[],
  range: { from: number; to: number },
  usable: (series: Series) => Series,
): Side {
  const side: Side = { tracks: [], silent: [], reporting: false };
  for (const [index, query] of queries.entries()) {
    const answer = answers[index];
    if (answer?.kind !== "series") {
      side.failedQuery ??= unanswered(answer);
      continue;
    }
    const series = withVmNames(answer.series, query).map(usable);
    side.tracks.push(...tracksOf(relevantSeries(series, query), range.from));
    const silent = silentVms(series, query, ({ samples }) => samples.some(({ at }) => at >= range.to - STALE_MS));
    side.silent.push(...silent);
    side.reporting ||= silent.length < query.names.length;
  }
  return side;
}

/** Several series of one VM are averaged: they are not independent witnesses. */
function tracksOf(allSeries: Series[], from: number): Track[] {
  const vms = new Map<string | Series, Map<number, number[]>>();
  for (const series of allSeries) {
    const key = vmOf(series) ?? series;
    const steps = vms.get(key) ?? new Map<number, number[]>();
    vms.set(key, steps);
    for (const { at, value } of series.samples) {
      const step = Math.round((at - from) / STEP_MS);
      steps.set(step, [...(steps.get(step) ?? []), value]);
    }
  }
  return [...vms.values()].map((steps) => new Map([...steps].map(([step, values]) => [step, mean(values)])));
}

function judgeSides({ worse, minEffect = DEFAULT_MIN_EFFECT }: Comparison, fresh: Side, old: Side): Finding {
  const failedQuery = fresh.failedQuery ?? old.failedQuery;
  if (failedQuery) return failedQuery;
  const result = contrast(fresh.tracks, old.tracks, worse, minEffect);
  const enough = result.steps >= MIN_STEPS;
  if (enough && isClearlyWorse(result) && !result.couldBeStray) return report("fail", result, worse);
  if (fresh.silent.length > 0) return noData(`The query has no recent value for ${listOf(fresh.silent, 3)}`);
  if (!old.reporting) return noData("The query has no recent value for any old VM");
  if (!enough) return noData(`New and old VMs have ${result.steps} of the ${MIN_STEPS} minutes of data needed`);
  if (result.z > 0 && result.steps < PATIENCE_STEPS)
    return report("noData", result, `${worse}, but it is too early to tell`);
  return report("pass", result, `not clearly ${worse}`);
}

/**
 * Ranks ignore size, so with few VMs even a disaster would take long to reach the bar. A gap between the two sides
 * decides sooner: it must be several margins wide at first, and one margin when patience runs out.
 */
function isClearlyWorse({ z, gap, margin, steps }: Contrast): boolean {
  return z >= FAILING_Z || gap > margin * Math.max(1, PATIENCE_STEPS / steps);
}

function report(verdict: Finding["verdict"], result: Contrast, conclusion: string): Finding {
  const { newMean, oldMean, steps, margin } = result;
  const figures = `New VMs average ${formatValue(newMean)} and old ones ${formatValue(oldMean)} over ${steps} minutes`;
  const message = `${figures}: ${conclusion} (a difference of ${formatValue(margin * 100)}% is allowed)`;
  return { verdict, message, value: newMean, baseline: oldMean };
}
