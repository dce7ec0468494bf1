import { expect, test } from "vitest";
import { promqlFault } from "../../cli/input/promql-syntax.ts";
import { pushEventOf } from "../../sandbox/memory/topics.ts";
import { cliSandbox, drover, WEB, web } from "../support/cli.ts";
import { importLastRelease, missingHistory } from "../support/last-release.ts";
import { manualChecks } from "../support/prometheus/manual.ts";
import { BROKEN_QUERIES, SOUND_QUERIES } from "../support/prometheus/queries.ts";

const BY_NAME = 'errors{instance_name=~"${instances}"}';
const checked = (check, template = "v1") =>
  web({
    template,
    spec: { rollout: { steps: [{ canary: 1 }], checks: [{ name: "errors", promql: BY_NAME, max: 0.01, ...check }] } },
  });
const validate = (check) => drover("validate -f -", { stdin: checked(check) });

test.each(BROKEN_QUERIES)("%s does not parse", (query, fault) => {
  expect(promqlFault(query)).toContain(fault);
});

test("sound queries parse, as do Cloud Monitoring's quoted names", () => {
  const quoted = 'sum by ("a.b") ({"compute.googleapis.com/instance/cpu/utilization", "metadata_user_a-b"="c"})';
  expect([...SOUND_QUERIES, quoted].filter(promqlFault)).toEqual([]);
});

test("the longest queries are judged, however deep", () => {
  expect(promqlFault("(".repeat(8192))).toBeDefined();
  expect(promqlFault(Array(200).fill(BY_NAME).join(" + "))).toBeUndefined();
});

test("the manual's checks raise no warning", async () => {
  const checks = Object.values(manualChecks());
  expect(checks).toHaveLength(3);
  for (const check of checks) expect(await validate(check)).toMatchObject({ code: 0, stderr: "" });
});

test("validate and plan warn of a query that does not parse, and refuse nothing", async () => {
  const check = { promql: `sum(${BY_NAME}` };
  const warning = expect.stringContaining("spec.rollout.checks[0].promql does not parse");
  const { code, json } = await (await cliSandbox()).run("plan -f - -o json", { stdin: checked(check) });

  expect(await validate(check)).toMatchObject({ code: 0, stderr: warning });
  expect(code).toBe(0);
  expect(json().warnings).toContainEqual({ group: WEB, message: warning });
});

test("validate warns of a minEffect that no fall can reach", async () => {
  expect((await validate({ worse: "lower", minEffect: 25 })).stderr).toContain("even a fall to zero passes");
  expect((await validate({ worse: "higher", minEffect: 2 })).stderr).toBe("");
});

test.each([
  [{ prometheus: "prometheus.internal:9090" }, "http://prometheus.internal:9090"],
  [{ prometheus: "https://me:hunter2@metrics.example.com" }, "user name or password"],
  [{ prometheus: "https://metrics.example.com/?key=hunter2" }, "has a ?"],
  [{ prometheus: "https://metrics.example.com/api/v1/query" }, "leave that out"],
  [{ prometheus: "http://a", promql: undefined, max: undefined, backendService: "b" }, "only to a promql check"],
  [{ promql: 'up{instance_id=~"${instance_ids}"}' }, "did you mean ${instanceIds}?"],
])("%j is refused", async (check, advice) => {
  const { code, stderr } = await validate(check);

  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(advice) });
  expect(stderr).not.toContain("hunter2");
});

test("the sandbox asks a check's own server, and not its own metrics", async () => {
  const cli = await cliSandbox();
  const at = (project) => ({ prometheus: `${cli.endpoint}/v1/projects/${project}/location/global/prometheus` });
  await cli.given(checked(at("empty-project")));

  await cli.given(checked(at("empty-project"), "v2"));
  expect(cli.templatesOf(WEB)).toEqual({ v1: 3, v2: 1 });

  await cli.given(checked(at("shop-prod"), "v2"));
  expect(cli.templatesOf(WEB)).toEqual({ v2: 4 });
});

test.for([{ prometheus: "http://prometheus.invalid" }, { promql: 'errors{instance_id=~"${instanceIds}"}' }])(
  "the last release refuses %j, and the command says to upgrade it",
  async (check, { skip }) => {
    skip(missingHistory() !== undefined, missingHistory());
    const cli = await cliSandbox();
    const { topic, create } = (await importLastRelease()).HANDLERS.groups;
    const released = create(cli.world.ports);
    cli.world.publish = (_topic, message) => {
      void released(
        pushEventOf({ topic, message: { ...message, messageId: "1", publishTime: "2027-03-01T10:00:00Z" } }),
      );
      return "1";
    };

    const { code, stdout, stderr } = await cli.run("apply -f -", { stdin: checked(check) });

    expect({ code, stdout, stderr }).toEqual({
      code: 1,
      stdout: expect.stringMatching(/checks\[0\]\.prom/),
      stderr: expect.stringContaining("Upgrade it"),
    });
  },
);
