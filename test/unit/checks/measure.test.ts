import { describe, expect, test } from "vitest";
import { checkProbes, measure } from "../../../shared/decide/checks/measure.ts";
import { answerQuery, checkSubject, NOW, vmNames } from "../../support/check-subject.ts";

const promql = 'errors{instance_name=~"${instances}"}';

describe("bounds", () => {
  const check = { name: "errors", promql, min: 0, max: 0.01 };
  const three = checkSubject({ canaries: 3 });
  const reporting = (values, subject = three, bounds = check) => {
    const answers = checkProbes(bounds, subject).map((probe) => answerQuery(probe, (vm) => values[vm.slice(4)]));
    return measure(bounds, subject, answers);
  };
  const series = (labels, value) => ({ labels, samples: [{ at: NOW, value }] });

  test("the query names the new VMs wherever it has the placeholder", () => {
    expect(checkProbes({ ...check, promql: `${promql} / ${promql}` }, checkSubject({ canaries: 2 }))).toEqual([
      {
        kind: "promql",
        project: "shop",
        at: NOW,
        query: 'errors{instance_name=~"new-0|new-1"} / errors{instance_name=~"new-0|new-1"}',
      },
    ]);
  });

  test("a name stays literal inside the string and the regular expression", () => {
    const name = 'a.*"} or b{$&|\\';
    const [{ query }] = checkProbes(check, { ...three, canaries: [{ name, readySince: 0 }] });
    const string = /^errors\{instance_name=~("[^"]*")\}$/.exec(query)?.[1];
    const pattern = new RegExp(`^(?:${JSON.parse(string).replaceAll("\\x{", "\\u{")})$`, "u");
    expect([name, name.replace(".*", "xy"), "\\"].map((text) => pattern.test(text))).toEqual([true, false, false]);
  });

  test.each([
    ["all in bounds, ends included", [0, 0.005, 0.01], "pass"],
    ["one above", [0, 0.02, 0], "fail"],
    ["one below", [0, -1, 0], "fail"],
    ["one silent", [0, undefined, 0], "noData"],
    ["one NaN", [0, Number.NaN, 0], "noData"],
    ["one silent and another above", [undefined, 0.02, 0], "fail"],
    ["none reporting", [], "noData"],
  ])("%s", (_story, values, verdict) => {
    expect(reporting(values).verdict).toBe(verdict);
  });

  test("a failure names the worst VM and its value", () => {
    expect(reporting([0.02, 0.5, 0])).toEqual({
      at: NOW,
      verdict: "fail",
      message: "new-1 reports 0.5, above the maximum of 0.01",
      value: 0.5,
    });
  });

  test("infinity fails a bound that it is past, is never a pass, and is never stored", () => {
    const values = [0, Infinity, 0];
    expect(reporting(values)).toEqual({ at: NOW, verdict: "fail", message: expect.stringContaining("Infinity") });
    expect(reporting(values, three, { name: "up", promql, min: 0 }).verdict).toBe("noData");
  });

  test("an aggregate is judged as it is", () => {
    const verdictOf = (...all) => measure(check, three, [{ kind: "series", series: all }]).verdict;
    expect(verdictOf(series({}, 0.001))).toBe("pass");
    expect(verdictOf(series({ zone: "a" }, 0.001), series({ zone: "b" }, 0.2))).toBe("fail");
    expect(verdictOf(series({}, Number.NaN))).toBe("noData");
    expect(verdictOf(series({}, 0), series({ instance_name: "new-0" }, 0))).toBe("noData");
  });

  test("an old VM's series neither fails the check nor passes it", () => {
    const verdictOf = (...all) => measure(check, checkSubject(), [{ kind: "series", series: all }]).verdict;
    expect(verdictOf(series({ instance_name: "old-0" }, 1), series({ instance_name: "new-0" }, 0))).toBe("pass");
    expect(verdictOf(series({ instance_name: "old-0" }, 0))).toBe("noData");
  });

  test("thousands of VMs are split over short queries, and each VM still counts", () => {
    const subject = checkSubject({ canaries: 4000 });
    const probes = checkProbes(check, subject);
    expect(probes.filter(({ query }) => query.length > 4000 + promql.length)).toEqual([]);
    expect(probes.flatMap(({ query }) => query.split('"')[1].split("|"))).toEqual(vmNames("new", 4000).sort());

    const zeros = Array(4000).fill(0);
    expect(reporting(zeros, subject).verdict).toBe("pass");
    expect(reporting(zeros.with(3999, 1), subject).verdict).toBe("fail");
    const answers = probes
      .map((probe) => answerQuery(probe, () => 0))
      .with(2, { kind: "noData", message: "Timed out" });
    expect(measure(check, subject, answers)).toMatchObject({ verdict: "noData", message: "Timed out" });
  });

  test("a query without the placeholder is asked once", () => {
    expect(checkProbes({ ...check, promql: "sum(errors)" }, checkSubject({ canaries: 4000 }))).toHaveLength(1);
  });
});

describe("backend service", () => {
  const check = { name: "serving", backendService: "web-backend" };

  test("it asks about the group's own instance group", () => {
    expect(checkProbes(check, checkSubject())).toEqual([
      {
        kind: "backendHealth",
        backendService: "projects/shop/global/backendServices/web-backend",
        instanceGroup: "projects/shop/regions/us-central1/instanceGroups/web",
      },
    ]);
  });

  test.each([
    [{ "new-0": "HEALTHY", "new-1": "HEALTHY", "old-0": "UNHEALTHY" }, 10, "pass"],
    [{ "new-0": "HEALTHY", "new-1": "UNHEALTHY" }, 10, "fail"],
    [{ "new-0": "HEALTHY", "new-1": "UNHEALTHY" }, 1, "noData"],
    [{ "new-0": "HEALTHY", "new-1": "UNKNOWN" }, 10, "noData"],
    [{ "new-0": "HEALTHY" }, 10, "noData"],
    [{ "new-0": "UNHEALTHY" }, 10, "fail"],
  ])("%j, %i minutes after they were ready, is %s", (states, readyMinutes, verdict) => {
    const subject = checkSubject({ canaries: 2, readyMinutes });
    expect(measure(check, subject, [{ kind: "backendHealth", states }]).verdict).toBe(verdict);
  });
});

describe("webhook", () => {
  const check = { name: "smoke", webhook: "https://checks.example.com/web" };

  test.each([
    [200, "pass"],
    [202, "noData"],
    [204, "noData"],
    [302, "noData"],
    [400, "fail"],
    [499, "fail"],
    [500, "noData"],
  ])("%i is %s", (status, verdict) => {
    expect(measure(check, checkSubject(), [{ kind: "http", status }]).verdict).toBe(verdict);
  });

  test("the id changes with the revision, the check or the VMs, and with nothing else", () => {
    const subject = checkSubject({ canaries: 2 });
    const bodyOf = (changes, name = "smoke") => checkProbes({ ...check, name }, { ...subject, ...changes })[0].body;
    const { id, ...body } = bodyOf({});
    expect(body).toEqual({ group: subject.group, template: "v2", instances: ["new-0", "new-1"], phase: "check" });
    expect(bodyOf({ now: 0, baseline: [], canaries: subject.canaries.toReversed() }).id).toBe(id);
    const others = [bodyOf({ revision: 3 }), bodyOf({}, "load"), bodyOf({ canaries: subject.canaries.slice(1) })];
    expect(others.map((other) => other.id)).not.toContain(id);
  });
});

test.each([
  { promql, max: 1 },
  { promql, worse: "higher" },
  { backendService: "web" },
  { webhook: "https://checks.example.com" },
])("%j never passes on an error, a missing answer or no new VMs", (fields) => {
  const check = { name: "check", ...fields };
  const error = { kind: "noData", message: "The reply was too large" };
  expect(measure(check, checkSubject(), [error, error])).toMatchObject({ verdict: "noData", message: error.message });
  expect(measure(check, checkSubject(), []).verdict).toBe("noData");
  expect(measure(check, checkSubject({ canaries: 0 }), [{ kind: "http", status: 200 }]).verdict).toBe("noData");
});
