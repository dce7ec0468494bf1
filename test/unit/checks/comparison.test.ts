import { expect, test } from "vitest";
import { mannWhitneyZ } from "../../../shared/decide/checks/mann-whitney.ts";
import { checkProbes, measure } from "../../../shared/decide/checks/measure.ts";
import { answerQuery, checkSubject, NOW } from "../../support/check-subject.ts";
import { runBakes } from "../../support/noisy-bakes.ts";

const CHECK = { name: "errors", promql: 'errors{instance_name=~"${instances}"}', worse: "higher" };

/** Each side is a constant, or a function of the minutes ago and the VM's name. */
function compare(fresh, old, subject = checkSubject(), fields = {}) {
  const check = { ...CHECK, ...fields };
  const valueAt = (vm, minutesAgo) => {
    const side = vm.startsWith("new") ? fresh : old;
    return typeof side === "function" ? side(minutesAgo, vm) : side;
  };
  return measure(
    check,
    subject,
    checkProbes(check, subject).map((probe) => answerQuery(probe, valueAt)),
  );
}

test("the z score has the corrections for ties and continuity", () => {
  // Ranks 3, 5.5, 7 and 8 give U = 13.5 against a mean of 8. Ties of 3 and 2 take 30/56 from the variance's 9.
  const z = 5 / Math.sqrt((16 / 12) * (9 - 30 / 56));
  expect(mannWhitneyZ([2, 3, 4, 5], [1, 2, 2, 3])).toBeCloseTo(z, 10);
  expect(mannWhitneyZ([1, 2, 2, 3], [2, 3, 4, 5])).toBeCloseTo(-z, 10);
  expect([mannWhitneyZ([1, 1], [1, 1]), mannWhitneyZ([], [1])]).toEqual([0, 0]);
});

test.each([
  ["higher", 0, 0, "pass"],
  ["higher", 0.01, 0.01, "pass"],
  ["higher", 0.012, 0.01, "pass"],
  ["higher", 0, 0.5, "pass"],
  ["higher", 0.02, 0.01, "fail"],
  ["higher", 0.5, 0, "fail"],
  ["higher", -1, -10, "fail"],
  ["lower", 0, 0, "pass"],
  ["lower", 200, 100, "pass"],
  ["lower", 80, 100, "pass"],
  ["lower", 50, 100, "fail"],
  ["lower", 0, 100, "fail"],
])("where %s is worse, a constant %d against %d is a %s", (worse, fresh, old, verdict) => {
  for (const oldVms of [1, 3, 20]) {
    const measurement = compare(fresh, old, checkSubject({ old: oldVms }), { worse });
    expect(measurement).toMatchObject({ verdict, value: expect.closeTo(fresh), baseline: expect.closeTo(old) });
  }
});

test("minEffect sets how much worse is allowed", () => {
  expect(compare(0.012, 0.01, checkSubject(), { minEffect: 0.1 }).verdict).toBe("fail");
  expect(compare(0.02, 0.01, checkSubject(), { minEffect: 1.5 }).verdict).toBe("pass");
});

test("three minutes of data are enough to pass, or to fail a disaster, and fewer are not", () => {
  const verdicts = (fresh) =>
    [0, 1, 2, 3].map((readyMinutes) => compare(fresh, 0.01, checkSubject({ readyMinutes })).verdict);
  expect(verdicts(0.01)).toEqual(["noData", "noData", "noData", "pass"]);
  expect(verdicts(0.5)).toEqual(["noData", "noData", "noData", "fail"]);
});

test("a release that looks worse is not passed while the evidence gathers", () => {
  const verdicts = [3, 6, 15].map(
    (readyMinutes) => compare(0.013, 0.01, checkSubject({ old: 1, readyMinutes })).verdict,
  );
  expect(verdicts).toEqual(["noData", "noData", "fail"]);
});

test("where errors are rare, one stray error under a five-minute rate is not a failure", () => {
  const verdictAfter = (readyMinutes, erringMinutes) => {
    const fresh = (ago) => (readyMinutes - ago <= erringMinutes ? 0.001 : 0);
    return compare(fresh, 0, checkSubject({ old: 20, readyMinutes })).verdict;
  };
  expect([3, 5, 10, 15].map((minutes) => verdictAfter(minutes, 5))).toEqual(["noData", "noData", "noData", "pass"]);
  expect(verdictAfter(6, 6)).toBe("fail");
});

test.each([undefined, Number.NaN, Infinity])("%s is no value, on either side", (missing) => {
  expect(compare(missing, 1).verdict).toBe("noData");
  expect(compare(1, missing).verdict).toBe("noData");
  expect(compare((ago) => (ago % 2 ? missing : 1), 1).verdict).toBe("pass");
});

test("one silent new VM prevents a pass, but not a failure", () => {
  const three = checkSubject({ canaries: 3 });
  const allButOne = (value) => (_ago, vm) => (vm === "new-1" ? undefined : value);
  expect(compare(allButOne(1), 1, three)).toMatchObject({
    verdict: "noData",
    message: expect.stringContaining("new-1"),
  });
  expect(compare(allButOne(9), 1, three).verdict).toBe("fail");
});

test("a side that stopped reporting does not pass on its past", () => {
  const stopped = (ago) => (ago > 8 ? 1 : undefined);
  const subject = checkSubject({ readyMinutes: 20 });
  expect([compare(stopped, 1, subject).verdict, compare(1, stopped, subject).verdict]).toEqual(["noData", "noData"]);
});

test("without old VMs there is nothing to compare", () => {
  expect(compare(1, 1, checkSubject({ old: 0 })).verdict).toBe("noData");
});

test("what a name reported before its new VM was ready is left out", () => {
  const subject = checkSubject({ canaries: 2, readyMinutes: 25 });
  subject.canaries[1].readySince = NOW - 4 * 60_000;
  expect(compare((ago, vm) => (vm === "new-1" && ago >= 4 ? 100 : 1), 1, subject)).toMatchObject({
    verdict: "pass",
    value: expect.closeTo(1),
  });
});

test("an incident that hits every VM neither fails a good release nor hides a bad one", () => {
  const incident = (ago) => (ago < 5 ? 50 : 1);
  expect(compare(incident, incident).verdict).toBe("pass");
  expect(compare((ago) => 2 * incident(ago), incident).verdict).toBe("fail");
});

test("a new VM may differ as much as old VMs differ from each other", () => {
  const subject = checkSubject({ old: 10, readyMinutes: 30 });
  expect(compare(1.8, (_ago, vm) => 0.4 + 0.14 * Number(vm.slice(4)), subject).verdict).toBe("pass");
  expect(compare(1.8, 1.03, subject).verdict).toBe("fail");
});

test("where lower is worse, no difference between old VMs excuses a new one that does nothing", () => {
  const subject = checkSubject({ old: 5, readyMinutes: 15 });
  const verdictOf = (fresh) =>
    compare(fresh, (_ago, vm) => 40 + 50 * Number(vm.slice(4)), subject, { worse: "lower" }).verdict;
  expect([verdictOf(0), verdictOf(10), verdictOf(60)]).toEqual(["fail", "fail", "pass"]);
});

test("one sick old VM does not excuse a bad release", () => {
  expect(compare(2, (_ago, vm) => (vm === "old-0" ? 50 : 1), checkSubject({ old: 10 })).verdict).toBe("fail");
});

test("aggregates are compared as one VM each", () => {
  const subject = checkSubject({ canaries: 3 });
  const verdictOf = (fresh) => {
    const answers = checkProbes(CHECK, subject).map((probe) => {
      const [{ samples }] = answerQuery(probe, (vm) => (vm.startsWith("new") ? fresh : 1)).series;
      return { kind: "series", series: [{ labels: {}, samples }] };
    });
    return measure(CHECK, subject, answers).verdict;
  };
  expect([verdictOf(1), verdictOf(2)]).toEqual(["pass", "fail"]);
});

test("a check with worse and max fails on either", () => {
  const verdictOf = (fresh, old) => compare(fresh, old, checkSubject(), { max: 5 }).verdict;
  expect([verdictOf(1, 1), verdictOf(6, 6), verdictOf(3, 1)]).toEqual(["pass", "fail", "fail"]);
});

test("thousands of VMs are compared through several queries", () => {
  const subject = checkSubject({ canaries: 2000, old: 2000, readyMinutes: 60 });
  expect(checkProbes(CHECK, subject).length).toBeGreaterThan(4);
  expect(compare(2, 1, subject).verdict).toBe("fail");
});

test("of 1,000 noisy bakes of a good release, at most 1% fail or stall", () => {
  expect(runBakes({ firstSeed: 50_000, count: 1000, factor: 1 }).passed).toBeGreaterThanOrEqual(990);
});

test("of 1,000 noisy bakes with a doubled error rate, at least 95% are caught", () => {
  expect(runBakes({ firstSeed: 60_000, count: 1000, factor: 2 }).failed).toBeGreaterThanOrEqual(950);
});
