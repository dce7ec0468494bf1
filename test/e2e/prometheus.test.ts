import { expect, test } from "vitest";
import { checkProbes, measure } from "../../shared/decide/checks/measure.ts";
import { checkSubject } from "../support/check-subject.ts";
import { webGroup, ZONE } from "../support/cloud.ts";
import { describeUnless } from "../support/emulators.ts";
import { manualChecks } from "../support/prometheus/manual.ts";
import { BROKEN_QUERIES, SOUND_QUERIES } from "../support/prometheus/queries.ts";
import { missingPrometheus, withScrapedGroup } from "../support/prometheus/scraped-group.ts";

const { errors, cpu, memory } = manualChecks();
const BY_MAX = { ...errors, worse: undefined };
const BY_WORSE = { ...errors, max: undefined };
const USUAL = { failEvery: 100 };
const BAD = { failEvery: 20 };

/** Rolls three VMs from `USUAL` to `v2`, until the rollout ends or pauses. */
function release(v2, checks) {
  return withScrapedGroup({ v1: USUAL, v2 }, async (group) => {
    const { cloud, url } = group;
    const rollout = {
      steps: [{ canary: 1 }, { bake: "3m" }],
      checks: checks.map((check) => ({ ...check, prometheus: url })),
      deadline: "8m",
    };
    const manager = { updatePolicy: { maxSurge: { fixed: 3 }, maxUnavailable: { fixed: 0 } } };
    const apply = async (template) =>
      expect(await cloud.apply(webGroup({ location: ZONE, template, manager, rollout }))).toMatchObject({
        accepted: true,
      });

    await apply("v1");
    await group.runUntil(() => cloud.statusOf("web").activity === "settled");
    const onV2 = cloud.track("web", (vms) => vms.filter(({ template }) => template === "v2").length);
    await apply("v2");
    await group.runUntil(() => !["Progressing", "RollingBack"].includes(cloud.rolloutOf("web").phase));

    const outcome = cloud.rolloutOf("web");
    const measured = Object.fromEntries(outcome.checks.map(({ name, measurements }) => [name, measurements]));
    return { outcome, measured, templates: cloud.templatesOf("web"), mostOnV2: onV2.max };
  });
}

// Prometheus takes up to ten seconds to notice a new target, so the stories wait side by side.
describeUnless(missingPrometheus, "a real Prometheus that scrapes a process on each VM", () => {
  const story = (title, body) => test.concurrent(title, { timeout: 360_000 }, body);

  for (const [field, check, words] of [
    ["max", BY_MAX, "above the maximum"],
    ["worse", BY_WORSE, "higher"],
  ]) {
    story(`${field} rolls back a release that fails 5% of its requests`, async () => {
      const { outcome, measured, templates, mostOnV2 } = await release(BAD, [check]);

      expect(outcome).toMatchObject({
        phase: "RolledBack",
        reason: "CheckFailed",
        message: expect.stringContaining(words),
      });
      expect(measured.errors.at(-1).value).toBeCloseTo(0.05, 3);
      expect({ templates, mostOnV2 }).toEqual({ templates: { v1: 3 }, mostOnV2: 1 });
    });
  }

  story("max passes a release that never fails, and so has no series of errors", async () => {
    const { outcome, measured, templates } = await release({}, [BY_MAX, memory]);

    expect({ phase: outcome.phase, templates }).toEqual({ phase: "Succeeded", templates: { v2: 3 } });
    expect(measured.errors.at(-1)).toMatchObject({ verdict: "pass", value: 0 });
    expect(measured.memory.at(-1).value).toBeGreaterThan(0);
  });

  story("worse passes a release that fails as often as the last", async () => {
    // What a process uses of this machine's CPU is not the release's doing.
    const { outcome, measured, templates } = await release(USUAL, [BY_WORSE, { ...cpu, dryRun: true }]);

    expect({ phase: outcome.phase, templates }).toEqual({ phase: "Succeeded", templates: { v2: 3 } });
    const usual = expect.closeTo(0.01, 3);
    expect(measured.errors.at(-1)).toMatchObject({ verdict: "pass", value: usual, baseline: usual });
    expect(measured.cpu.at(-1).baseline).toBeGreaterThan(0);
  });

  story("a canary without traffic gives NaN, which neither passes nor fails", async () => {
    const notANumber = {
      name: "is-nan",
      promql: `(${errors.promql}) != bool (${errors.promql})`,
      min: 1,
      dryRun: true,
    };
    const { outcome, measured, templates } = await release({ getsNoTraffic: true }, [errors, notANumber]);

    expect(outcome).toMatchObject({ phase: "Paused", reason: "NoData" });
    expect(measured["is-nan"].at(-1).verdict).toBe("pass");
    expect(measured.errors.filter(({ verdict }) => verdict !== "noData")).toEqual([]);
    expect(templates).toEqual({ v1: 2, v2: 1 });
  });

  story("its errors, empty results and odd numbers are read for what they are", () =>
    withScrapedGroup({}, async ({ cloud, url }) => {
      const subject = checkSubject();
      const ask = (probe) => cloud.world.ports.prober.ask(probe);
      async function verdictOn(promql, fields = { max: 1 }) {
        const check = { name: "sample", promql, prometheus: url, ...fields };
        const { verdict, message } = measure(check, subject, await Promise.all(checkProbes(check, subject).map(ask)));
        return `${verdict}: ${message}`;
      }
      const of = (value, label = "instance_name") => `label_replace(vector(${value}), "${label}", "new-0", "", "")`;
      const compare = { worse: "higher" };

      expect(await verdictOn(of(0.5))).toMatch(/^pass/);
      expect(await verdictOn("2")).toMatch(/^fail: The query reports 2/);
      expect(await verdictOn(of("1/0"))).toMatch(/^fail: new-0 reports Infinity/);
      expect(await verdictOn(of("-1/0"), { min: 0 })).toMatch(/^fail: new-0 reports -Infinity/);
      expect(await verdictOn(of("0/0"))).toBe("noData: The query has no value for new-0");
      expect(await verdictOn(errors.promql)).toBe("noData: The query has no value for new-0");
      expect(await verdictOn(errors.promql, compare)).toBe("noData: The query has no recent value for new-0");
      expect(await verdictOn('"text"')).toMatch(/^noData: .*not a number/);
      expect(await verdictOn("sum(up")).toMatch(/^noData: .*400.*parse error: unclosed left parenthesis/);
      expect(await verdictOn('up{a="${instances}"}[5m]', compare)).toMatch(/^noData: .*400.*range vector/);
      expect(await verdictOn(`(${of(1, "a")} or ${of(1, "b")}) / on () ${of(1)}`)).toMatch(
        /^noData: .*422.*many-to-one/,
      );
      expect(await verdictOn("1", { max: 1, prometheus: `${url}/elsewhere` })).toMatch(/^noData: .*404/);

      // The unit tests hold `validate` to the same two lists.
      for (const [promql] of BROKEN_QUERIES) expect(await verdictOn(promql), promql).toMatch(/400.*parse error/);
      for (const promql of SOUND_QUERIES) expect(await verdictOn(promql), promql).not.toMatch(/failed/);
    }),
  );
});
