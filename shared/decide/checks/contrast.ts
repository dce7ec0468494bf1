import { mannWhitneyZ } from "./mann-whitney.ts";

/** One VM's finite values, or one aggregate's, by step. */
export type Track = Map<number, number>;

export interface Contrast {
  /** The steps at which both sides have a value. Only those are compared. */
  steps: number;
  /** The relative difference that was allowed: the least effect, or more where old VMs differ among themselves. */
  margin: number;
  /** The evidence that the new VMs are worse by more than the margin, in standard deviations. */
  z: number;
  newMean: number;
  oldMean: number;
}

/** Successive samples of one VM are correlated: this many count as one. */
const SAMPLES_PER_OBSERVATION = 3;
/** The margin covers this many standard errors of the differences between old VMs. */
const SPREAD_ALLOWANCE = 2;

export function contrast(fresh: Track[], old: Track[], worse: "higher" | "lower", minEffect: number): Contrast {
  const levels = fleetLevels(fresh, old);
  const sign = worse === "higher" ? 1 : -1;
  // As shares of the fleet's level at each step, so that what moves all VMs together cancels out. Higher is worse.
  const shares = (tracks: Track[]): number[][] =>
    tracks
      .map((track) => sharedSamples(track, levels).map(([step, value]) => (sign * value) / (levels.get(step) || 1)))
      .filter((values) => values.length > 0);
  const newShares = shares(fresh);
  const oldShares = shares(old);

  const standardError = relativeSpread(oldShares) * Math.sqrt(1 / newShares.length + 1 / oldShares.length);
  const margin = Math.max(minEffect, SPREAD_ALLOWANCE * standardError);
  const tolerated = oldShares.flat().map((share) => share + margin * Math.abs(share));
  // The level comes from the same VMs, which hides one VM's worth of their noise.
  const tracks = newShares.length + oldShares.length;
  const inflation = (SAMPLES_PER_OBSERVATION * tracks) / (tracks - 1);
  const z = mannWhitneyZ(newShares.flat(), tolerated) / Math.sqrt(inflation);

  const meanOf = (side: Track[]): number =>
    mean(side.flatMap((track) => sharedSamples(track, levels).map(([, value]) => value)));
  return { steps: levels.size, margin, z, newMean: meanOf(fresh), oldMean: meanOf(old) };
}

/** The typical magnitude over all VMs, at each step that both sides have. */
function fleetLevels(fresh: Track[], old: Track[]): Map<number, number> {
  const levels = new Map<number, number>();
  for (const step of new Set(fresh.flatMap((track) => [...track.keys()]))) {
    if (!old.some((track) => track.has(step))) continue;
    const magnitudes = [...fresh, ...old].flatMap((track) => track.get(step) ?? []).map(Math.abs);
    levels.set(step, median(magnitudes) || mean(magnitudes));
  }
  return levels;
}

function sharedSamples(track: Track, levels: Map<number, number>): [step: number, value: number][] {
  return [...track].filter(([step]) => levels.has(step));
}

/** How far VMs lie from each other, as a share of their level. Medians keep one sick VM from widening it. */
function relativeSpread(vms: number[][]): number {
  const typical = vms.map(median);
  const centre = median(typical);
  if (centre === 0) return 0;
  const normalDeviationsPerMedian = 1.4826;
  return (normalDeviationsPerMedian * median(typical.map((value) => Math.abs(value - centre)))) / Math.abs(centre);
}

export function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value / values.length, 0);
}

function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return mean(sorted.slice(Math.floor((sorted.length - 1) / 2), Math.floor(sorted.length / 2) + 1));
}
