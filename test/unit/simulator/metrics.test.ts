import { expect, test } from "vitest";
import { cloud, template } from "./harness.ts";

/** `db-1` and `db-2` have an error rate of 1%, and `db-3` of 5%. */
function mixed() {
  const c = cloud();
  c.sim.addTemplate("shop", "v1", { labels: { "sandbox-error-percent": "1" } });
  c.sim.addTemplate("shop", "v2", { labels: { "sandbox-error-percent": "5" } });
  c.create({ targetSize: 2, baseInstanceName: "db-#" }).patch({ instanceTemplate: template("v2"), targetSize: 3 });
  c.wait(100);
  return { ...c, series: (promql, range) => c.sim.queryMetrics("shop", promql, range).body.data.result };
}

test.each([
  ['max by (instance_name) (errors{instance_name=~"db-1|db-3"})', ["db-1", "db-3"]],
  [String.raw`errors{instance_name=~"db\\-2"}`, ["db-2"]],
  ["sum(errors{instance_name!~`db\\-[12]`}) by (zone, instance_name)", ["db-3"]],
  ['errors{instance_name="db"}', []],
  [`errors{job='instance_name="db-1" sum('}`, ["db-1", "db-2", "db-3"]],
])("%s has a series for %j", (promql, names) => {
  expect(
    mixed()
      .series(promql)
      .map((series) => series.metric.instance_name),
  ).toEqual(names);
});

test("a metric that is selected by id has no name", () => {
  const { series } = mixed();
  const [{ metric }] = series('errors{instance_name="db-3"}');
  const selector = `errors{instance_id=~"1|${metric.instance_id}"}`;
  for (const promql of [selector, `max by (instance_id) (${selector})`]) {
    expect(series(promql).map((each) => each.metric)).toEqual([{ instance_id: expect.stringMatching(/^\d+$/) }]);
    expect(Number(series(promql)[0].value[1])).toBeCloseTo(0.05, 2);
  }
  expect(series(`max by (instance_name) (${selector})`).map((each) => each.metric)).toEqual([{}]);
});

test("an aggregate is one series near the templates' error rates", () => {
  const { series } = mixed();
  expect(series("max(errors)")).toMatchObject([{ metric: {} }]);
  expect(Number(series("max(errors)")[0].value[1])).toBeCloseTo(0.05, 2);
  expect(Number(series('avg(errors{instance_name!="db-3"})')[0].value[1])).toBeCloseTo(0.01, 2);
});

test("a range is noisy, repeatable and begins when the VM started", () => {
  const c = mixed();
  const range = { start: c.sim.now / 1000 - 180, end: c.sim.now / 1000, step: 60 };
  const result = c.series("errors", range);
  expect(result.map(({ values }) => values.length)).toEqual([4, 4, 2]);
  expect(new Set(result[0].values.map(([, value]) => value)).size).toBe(4);
  expect(c.series("errors", range)).toEqual(result);
});

test("a silenced VM has no series", () => {
  const c = mixed();
  c.sim.addFault({ type: "silence-metrics", vm: "db-2" });
  expect(c.series("errors").map((series) => series.metric.instance_name)).toEqual(["db-1", "db-3"]);
});

test.each(["", "sum(errors", String.raw`errors{instance_name=~"db\-1"}`, 'errors{instance_name=~"("}'])(
  "%j is refused",
  (promql) => {
    expect(mixed().sim.queryMetrics("shop", promql)).toMatchObject({ status: 400, body: { errorType: "bad_data" } });
  },
);
