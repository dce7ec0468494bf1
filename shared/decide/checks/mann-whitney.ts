/**
 * The Mann-Whitney U statistic as a z score, with the corrections for ties and continuity.
 * It is positive when values of `first` tend to be higher, and 0 when nothing tells the two apart.
 */
export function mannWhitneyZ(first: number[], second: number[]): number {
  const tallies = new Map<number, { first: number; all: number }>();
  for (const [index, value] of [...first, ...second].entries()) {
    const tally = tallies.get(value) ?? { first: 0, all: 0 };
    if (index < first.length) tally.first += 1;
    tally.all += 1;
    tallies.set(value, tally);
  }

  let total = 0;
  let rankSum = 0;
  let ties = 0;
  for (const [, tally] of [...tallies].sort(([a], [b]) => a - b)) {
    rankSum += tally.first * (total + (tally.all + 1) / 2);
    ties += tally.all ** 3 - tally.all;
    total += tally.all;
  }

  const excess = rankSum - (first.length * (total + 1)) / 2;
  if (Math.abs(excess) <= 0.5) return 0;
  const variance = ((first.length * second.length) / 12) * (total + 1 - ties / (total * (total - 1)));
  return (excess - Math.sign(excess) / 2) / Math.sqrt(variance);
}
