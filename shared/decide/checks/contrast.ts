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
  /** How much worse the best new sample is than the worst old one, as a share of it; 0 where they overlap. */
  gap: number;
  /** The old VMs mostly report zero, and one stray event on each new VM would explain all that those report. */
  couldBeStray: boolean;
  newMean: number;
  oldMean: number;
}

/** Successive samples of one VM are correlated: this many count as one. */
const SAMPLES_PER_OBSERVATION = 3;
/** The margin covers this many standard errors of the differences between old VMs. */
const SPREAD_ALLOWANCE = 2;
/** Under `rate(...[5m])`, one event shows in this many samples. */
const SAMPLES_PER_EVENT = 5;

export function contrast(fresh: Track[], old: Track[], worse: "higher" | "lower", minEffect: number): Contrast {
  const levels = fleetLevels(fresh, old);
  const sign = worse === "higher" ? 1 : -1;
  // As shares of the fleet's level at each step, so that what moves all VMs together cancels out. Higher is worse.
  const shares = (tracks: Track[]): number[][] =>
    sharedValues(tracks, levels, (value, level) => (sign * value) / (level || 1));
  const newShares = shares(fresh);
  const oldShares = shares(old);

  const allNew = newShares.flat();
  const allOld = oldShares.flat();
  const standardError = relativeSpread(oldShares) * Math.sqrt(1 / newShares.length + 1 / oldShares.length);
  const spread = SPREAD_ALLOWANCE * standardError;
  // VMs differ by factors. A value can rise by any share, but an allowance for a fall must stop short of zero.
  const isWorseTowardZero = median(allOld) < 0;
  const margin = Math.max(minEffect, isWorseTowardZero ? 1 - Math.exp(-spread) : spread);
  const tolerated = allOld.map((share) => share + margin * Math.abs(share));
  // The level comes from the same VMs, which hides one VM's worth of their noise.
  const tracks = newShares.length + oldShares.length;
  const inflation = (SAMPLES_PER_OBSERVATION * tracks) / (tracks - 1);
  const z = mannWhitneyZ(allNew, tolerated) / Math.sqrt(inflation);

  const bestNew = allNew.reduce((a, b) => Math.min(a, b), Infinity);
  const worstOld = allOld.reduce((a, b) => Math.max(a, b), -Infinity);
  const gap = bestNew > worstOld ? (bestNew - worstOld) / Math.abs(worstOld) : 0;

  const couldBeStray =
    median(allOld) === 0 && newShares.every((vm) => vm.filter((share) => share !== 0).length <= SAMPLES_PER_EVENT);

  const meanOf = (side: Track[]): number => mean(sharedValues(side, levels, (value) => value).flat());
  return { steps: levels.size, margin, z, gap, couldBeStray, newMean: meanOf(fresh), oldMean: meanOf(old) };
}

/** The typical magnitude over all VMs, at each step that both sides have. */
function fleetLevels(fresh: Track[], old: Track[]): Map<number, number> {
  const oldMagnitudes = magnitudesByStep(old);
  const levels = new Map<number, number>();
  for (const [step, ofNew] of magnitudesByStep(fresh)) {
    const all = oldMagnitudes.get(step)?.concat(ofNew);
    if (all) levels.set(step, median(all) || mean(all));
  }
  return levels;
}

function magnitudesByStep(tracks: Track[]): Map<number, number[]> {
  const steps = new Map<number, number[]>();
  for (const track of tracks) {
    for (const [step, value] of track) {
      const magnitudes = steps.get(step) ?? [];
      magnitudes.push(Math.abs(value));
      steps.set(step, magnitudes);
    }
  }
  return steps;
}

/** Each track's values at the steps that have a level. Tracks with none are left out. */
function sharedValues(
  tracks: Track[],
  levels: Map<number, number>,
  convert: (value: number, level: number) => number,
): number[][] {
  return tracks
    .map((track) => {
      const values: number[] = [];
      for (const [step, level] of levels) {
        const value = track.get(step);
        if (value !== undefined) values.push(convert(value, level));
      }
      return values;
    })
    .filter((values) => values.length > 0);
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
