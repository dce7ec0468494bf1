import { runBakes } from "../support/noisy-bakes.ts";

// The figures in docs/checks.md. The method's constants were chosen on seeds 1 to 1,000, so these start far above.
const FIRST_SEED = 1_000_000;
const ONE_AGAINST_THREE = { canaries: [1, 1], oldVms: [3, 3] };
const RARE_ERRORS = { requestsPerMinute: [100, 100], errorRatio: [1 / 6000, 1 / 6000] };
const SCENARIOS = [
  { name: "The noise model", count: 5000 },
  { name: "1 new VM against 3", noise: ONE_AGAINST_THREE },
  { name: "3 new VMs against 20", noise: { canaries: [3, 3], oldVms: [20, 20] } },
  { name: "1 against 1", noise: { canaries: [1, 1], oldVms: [1, 1] } },
  { name: "1 against 3, VM offset 0.3", noise: { ...ONE_AGAINST_THREE, vmOffset: [0.3, 0.3] } },
  { name: "1 against 20, VM offset 0.3", noise: { canaries: [1, 1], oldVms: [20, 20], vmOffset: [0.3, 0.3] } },
  { name: "0.3 errors a minute per VM", noise: { requestsPerMinute: [300, 300], errorRatio: [0.001, 0.001] } },
  { name: "An error an hour per VM", noise: RARE_ERRORS },
  { name: "An error an hour, 5-minute rate", noise: { ...RARE_ERRORS, rateMinutes: 5 } },
  { name: "5-minute rate", noise: { rateMinutes: 5 } },
  { name: "A bake of 2 hours", noise: { bakeMinutes: 120 }, count: 200 },
  { name: "Errors up by half, not doubled", factor: 1.5 },
];

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

console.log("| Scenario | Bakes each | Good: failed | Bad: caught | Paused | Minutes to pass | Minutes to catch |");
console.log("|---|---|---|---|---|---|---|");
for (const { name, noise, count = 1000, factor = 2 } of SCENARIOS) {
  const good = runBakes({ firstSeed: FIRST_SEED, count, factor: 1, noise });
  const bad = runBakes({ firstSeed: FIRST_SEED + count, count, factor, noise });
  const percent = (bakes) => `${((100 * bakes) / count).toFixed(1)}%`;
  const cells = [name, count, percent(good.failed), percent(bad.failed), good.paused + bad.paused];
  console.log(`| ${[...cells, median(good.minutes.passed), median(bad.minutes.failed)].join(" | ")} |`);
}
