import { checkProbes, measure } from "../../shared/decide/checks/measure.ts";
import { MINUTE } from "../../shared/time/duration.ts";

/** The noise behind docs/checks.md: Poisson errors that arrive a minute late. A pair is a range to draw from. */
export const NOISE = {
  canaries: [1, 3],
  oldVms: [3, 20],
  requestsPerMinute: [600, 6000],
  errorRatio: [0.005, 0.02],
  /** These three are standard deviations of the logarithm of the error rate. */
  vmOffset: [0.05, 0.15],
  vmDrift: 0.15,
  fleetDrift: 0.3,
  vmCorrelation: [0.5, 0.9],
  fleetCorrelation: 0.9,
  burstChance: 0.01,
  burstFactor: 4,
  /** A new VM's extra errors when it becomes ready; they halve each minute. */
  warmUp: 0.5,
  /** As in `rate(...[2m])`, so neighbouring samples overlap. */
  rateMinutes: 2,
  lostSamples: 0.02,
  bakeMinutes: 10,
};

const DEADLINE_MINUTES = 20;
const CHECK = { name: "errors", promql: 'error_ratio{instance_name=~"${instances}"}', worse: "higher" };

/** Runs one bake for each seed. The release multiplies the new VMs' error rate by `factor`. */
export function runBakes({ firstSeed, count, factor, noise = {} }) {
  const totals = { passed: 0, failed: 0, paused: 0, minutes: { passed: [], failed: [], paused: [] } };
  for (let seed = firstSeed; seed < firstSeed + count; seed++) {
    const { outcome, minute } = bake(generator(seed), factor, { ...NOISE, ...noise });
    totals[outcome] += 1;
    totals.minutes[outcome].push(minute);
  }
  return totals;
}

/** As in a rollout: asked each minute, the clock runs only on a pass, and one failure ends it. */
function bake(random, factor, noise) {
  const fleet = noisyFleet(random, factor, noise);
  let baked = 0;
  let stalled = 0;
  for (let minute = 0; ; minute++) {
    const subject = { group: "shop/us-central1/web", revision: 2, template: "v2", ...fleet.vms, now: minute * MINUTE };
    const { verdict } = measure(CHECK, subject, checkProbes(CHECK, subject).map(fleet.answer));
    if (verdict === "fail") return { outcome: "failed", minute };
    if (verdict === "pass" && baked >= noise.bakeMinutes) return { outcome: "passed", minute };
    if (verdict === "pass") baked += 1;
    stalled = verdict === "pass" ? 0 : stalled + 1;
    if (stalled > DEADLINE_MINUTES) return { outcome: "paused", minute };
    fleet.liveOneMinute();
  }
}

function noisyFleet(random, factor, noise) {
  const named = (prefix, range) => Array.from({ length: random.whole(range) }, (_, index) => `${prefix}-${index}`);
  const fresh = named("new", noise.canaries);
  const baseline = named("old", noise.oldVms);
  const requests = random.logBetween(noise.requestsPerMinute);
  const errorRatio = random.logBetween(noise.errorRatio);
  const spread = random.between(noise.vmOffset);
  const correlation = random.between(noise.vmCorrelation);
  const fleetDrift = drift(random, noise.fleetDrift, noise.fleetCorrelation);
  const vms = [...fresh, ...baseline].map((name) => ({
    name,
    offset: spread * random.normal(),
    drift: drift(random, noise.vmDrift, correlation),
    errors: [],
    samples: [],
  }));

  let minute = 0;
  return {
    vms: { canaries: fresh.map((name) => ({ name, readySince: 0 })), baseline },
    liveOneMinute() {
      const shared = fleetDrift();
      for (const vm of vms) {
        const release = fresh.includes(vm.name) ? factor * (1 + noise.warmUp / 2 ** minute) : 1;
        const burst = random.next() < noise.burstChance ? noise.burstFactor : 1;
        const rate = errorRatio * release * burst * Math.exp(shared + vm.offset + vm.drift());
        vm.errors = [...vm.errors, random.poisson(requests * rate)].slice(-noise.rateMinutes);
        const value = vm.errors.reduce((sum, errors) => sum + errors) / (vm.errors.length * requests);
        if (random.next() >= noise.lostSamples) vm.samples.push({ at: (minute + 1) * MINUTE, value });
      }
      minute += 1;
    },
    answer({ query, range }) {
      const asked = query.split('"')[1].split("|");
      // The newest minute has not been ingested yet.
      const visible = ({ at }) => at >= range.from && at <= range.to - MINUTE;
      const series = vms
        .filter(({ name }) => asked.includes(name))
        .map(({ name, samples }) => ({ labels: { instance_name: name }, samples: samples.filter(visible) }));
      return { kind: "series", series };
    },
  };
}

/** A stationary first-order autoregression. */
function drift(random, deviation, correlation) {
  let value = deviation * random.normal();
  return () => {
    value = correlation * value + deviation * Math.sqrt(1 - correlation ** 2) * random.normal();
    return value;
  };
}

function generator(seed) {
  let state = Math.imul(seed, 0x2c1b3c6d);
  const next = () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return (((bits ^ (bits >>> 15)) >>> 0) + 0.5) / 2 ** 32;
  };
  const wait = () => -Math.log(next());
  const between = ([low, high]) => low + (high - low) * next();
  return {
    next,
    between,
    whole: ([low, high]) => Math.floor(between([low, high + 1])),
    logBetween: (range) => Math.exp(between(range.map(Math.log))),
    normal: () => Math.sqrt(-2 * Math.log(next())) * Math.cos(2 * Math.PI * next()),
    poisson(mean) {
      let count = 0;
      for (let elapsed = wait(); elapsed < mean; elapsed += wait()) count += 1;
      return count;
    },
  };
}
