import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { cliSandbox, WEB, web } from "../support/cli.ts";

const GUARDS = {
  steps: [{ canary: 1 }, { bake: "10m" }],
  checks: [{ name: "errors", promql: 'error_ratio{instance_name=~"${instances}"}', max: 0.01 }],
  freeze: [{ start: "0 16 * * FRI", duration: "64h" }],
};
const NIGHTS = { name: "nights", start: "0 20 * * *", end: "0 7 * * *", size: 0 };
const guarded = (options = {}) => web({ ...options, spec: { rollout: GUARDS, ...options.spec } });

async function planning(...live) {
  const cli = await cliSandbox();
  await cli.given(...live);
  return {
    ...cli,
    plan: (manifest, flags = "") => cli.run(`plan -f - ${flags}`.trim(), { stdin: JSON.stringify(manifest) }),
  };
}

function folderOf(files) {
  const folder = mkdtempSync(join(tmpdir(), "drover-"));
  for (const [name, manifest] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), JSON.stringify(manifest));
  }
  return folder;
}

test("deleting the canary, the checks and the freeze is a change, and the same manifest is none", async () => {
  const { plan } = await planning(guarded());

  const { code, json } = await plan(web({ spec: { rollout: {} } }), "--exit-code -o json");

  expect([code, json().changes]).toEqual([5, []]);
  expect(json().settings.toSorted((a, b) => a.path.localeCompare(b.path))).toEqual([
    { group: WEB, path: "rollout.checks.errors", from: GUARDS.checks[0] },
    { group: WEB, path: "rollout.freeze", from: GUARDS.freeze },
    { group: WEB, path: "rollout.steps", from: GUARDS.steps },
  ]);
  expect(await plan(guarded(), "--exit-code")).toMatchObject({ code: 0, stdout: "No changes to 1 group.\n" });
});

test("a new schedule first acts when the plan said", async () => {
  const { plan, given, advance, templatesOf } = await planning(web());
  const sleepy = web({ spec: { schedules: [NIGHTS] } });

  expect((await plan(sleepy, "-o json")).json().forecasts).toMatchObject([
    { kind: "schedule", at: "2027-03-01T20:00:00Z" },
  ]);

  await given(sleepy);
  await advance("9h29m");
  expect(templatesOf(WEB)).toEqual({ v1: 4 });
  await advance("5m");
  expect(templatesOf(WEB)).toEqual({});
});

test.each([
  ["in steps", guarded],
  ["by Google's updater", (options) => web({ ...options, manager: { updatePolicy: { type: "PROACTIVE" } } })],
  ["by nobody", web],
])("a plan counts the VMs that are then replaced %s", async (_, manifest) => {
  const { plan, given, advance, templatesOf } = await planning(manifest({}));

  const [{ replaced }] = (await plan(manifest({ template: "v2" }), "-o json")).json().forecasts;

  await given(manifest({ template: "v2" }));
  await advance("1h");
  expect(templatesOf(WEB).v2 ?? 0).toBe(replaced);
});

test("a plan says that a release would wait for a freeze, unless it ignores that", async () => {
  const { plan, advance } = await planning(guarded());
  await advance("5d");
  const freezeIn = async (flags) =>
    (await plan(guarded({ template: "v2" }), flags)).json().forecasts.find(({ kind }) => kind === "freeze");

  expect(await freezeIn("-o json")).toMatchObject({ waits: true, until: "2027-03-08T08:00:00Z" });
  expect(await freezeIn("-o json --ignore-freeze")).toMatchObject({ waits: false });
});

test("subfolders are read with -R and mentioned without it, and a selector lists what the input lacks", async () => {
  const [a, b, c] = ["a", "b", "c"].map((name) => web({ metadata: { name, labels: { team: "shop" } } }));
  const { run } = await planning(a, b, c, web());
  const folder = folderOf({ "a.json": a, "eu/b.json": b, ".git/junk.json": 1 });

  const flat = await run(`plan -f ${folder}`);
  const deep = await run(`plan -R -f ${folder} -l team=shop -o json`);

  expect(flat).toMatchObject({
    stdout: "No changes to 1 group.\n",
    stderr: expect.stringContaining(`${folder}/eu; add -R`),
  });
  expect([deep.stderr, deep.json().unlisted]).toEqual(["", [{ group: "shop-prod/us-central1-a/c" }]]);
});

test("Markdown keeps a manifest's text in a code block, and fits a comment however large the plan is", async () => {
  const { plan, run } = await planning(web());
  const description = "```\n@everyone <img src=x>";
  const fleet = Array.from({ length: 200 }, (_, index) =>
    JSON.stringify(guarded({ metadata: { name: `web-${index}` } })),
  );

  const { stdout } = await plan(web({ manager: { description } }), "-o markdown");
  const large = await run("plan -f - -o markdown", { stdin: fleet.join("\n---\n") });

  expect(stdout).toContain("@everyone");
  expect(stdout.replace(/^(`{4,})diff\n.*?\n\1$/gms, "")).not.toMatch(/@everyone|<img/);
  expect(large.stdout).toContain("do not fit");
  expect(large.stdout.length).toBeLessThan(65_536);
});

test("the example workflow writes the plan on a pull request, and applies it on merge", async () => {
  const cli = await planning(guarded());
  const cwd = folderOf({ "groups/eu/web.json": web({ size: 6 }) });
  const { jobs } = parse(readFileSync("examples/github/groups.yaml", "utf8"));
  const runStep = (job, name) => {
    const script = jobs[job].steps.find((step) => step.name === name).run.replace(/ --wait --timeout \w+/, "");
    const drover = `drover() { node ${resolve("dist/cli/drover.js")} "$@"; }`;
    const env = {
      PATH: process.env.PATH,
      DROVER_ENDPOINT: cli.endpoint,
      RUNNER_TEMP: cwd,
      GITHUB_RUN_NUMBER: "7",
      GITHUB_ACTOR: "merger",
      GITHUB_SHA: "abc123",
      IS_HOTFIX: "true",
    };
    return new Promise((done) =>
      execFile("bash", ["-e", "-c", `${drover}\n${script}`], { cwd, env }, (error) => done(error?.code ?? 0)),
    );
  };

  expect(await runStep("plan", "Plan")).toBe(0);
  expect(readFileSync(join(cwd, "plan.md"), "utf8")).toMatch(/^- +rollout\.steps/m);
  expect(await runStep("apply", "Apply")).toBe(0);

  await cli.advance("10m");
  expect(cli.templatesOf(WEB)).toEqual({ v1: 6 });
  expect((await cli.run("log web --by merger -o json")).json().entries[0]).toMatchObject({
    note: "commit abc123",
    options: { sequence: 7, ignoreFreeze: true },
  });
});
