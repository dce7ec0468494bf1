import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { cliSandbox } from "../support/cli.ts";
import { member } from "../support/pipelines.ts";

const IMAGES = "projects/shop-images/global/images";
const GROUPS = ["shop-dev/europe-west1-b/api-staging", "shop-prod/europe-west1/api-eu", "shop-prod/us-central1/api-us"];

async function withExample() {
  const cli = await cliSandbox();
  expect(await cli.run("apply -f examples/pipeline")).toMatchObject({ code: 0 });
  await cli.advance("15m");
  const seen = (read) => GROUPS.map((group) => [...new Set(cli.world.simulator.vmsOf(group).map(read))].join());
  return { ...cli, seen, images: () => seen(({ image }) => image) };
}

test("the manual's path runs whole: apply, dry run, release, undo, list", async () => {
  const cli = await cliSandbox();
  const [, script] = /```sh\n([^`]*)```/.exec(readFileSync("docs/pipelines.md", "utf8"));
  const images = () =>
    GROUPS.map((group) => [...new Set(cli.world.simulator.vmsOf(group).map(({ image }) => image))].join());
  const results = [];

  for (const line of script.trim().split("\n")) {
    const result = await cli.runThrough(line.replace("drover ", ""));
    results.push({ ...result, images: images(), status: (await cli.run("release status api")).stdout });
  }

  const [, dryRun, release, undo, list] = results;
  expect(results.map(({ code }) => code)).toEqual([0, 0, 0, 0, 0]);
  expect(dryRun.stdout).toMatch(/rest {2}1 group\n +shop-prod\/us-central1\/api-us +Pending +image api-41 → api-43/);
  expect([dryRun, release, undo].map((one) => one.images)).toEqual(
    ["api-41", "api-43", "api-41"].map((one) => Array(3).fill(one)),
  );
  expect(release.stderr).toContain("pipeline/shop-prod/api  release 1 stage staging Succeeded\n");
  expect(readFileSync("README.md", "utf8")).toContain(`\n${release.status}\`\`\``);
  expect(release.stderr).toContain("api-staging Succeeded\n");
  expect(release.stderr).not.toContain("\u001b");
  expect((await cli.run("get api-eu")).stdout).toMatch(
    /pipeline shop-prod\/api \(image api-41 → api-43\); the group is back/,
  );
  expect(list.stdout).toMatch(/^1 +image api-43 .* RolledBack +it was undone; 3 groups went back$/m);
});

test("a pipeline's name in place of a group's is pointed out, and a plan counts the two kinds apart", async () => {
  const cli = await cliSandbox();
  const plan = await cli.run("plan -f examples/pipeline");
  expect(plan.stdout).toMatch(/changes to 3 of 3 groups and 1 of 1 pipeline\.\n$/);
  await cli.run("apply -f examples/pipeline");

  for (const line of ["log api", "get api", "rollout undo api"]) {
    expect(await cli.run(line)).toMatchObject({ code: 1, stderr: expect.stringContaining("pipeline/shop-prod/api") });
  }
});

test("a wait shows the receipt, which alone names the version that the next owner must keep", async () => {
  const cli = await withExample();
  await cli.runThrough(`rollout start api-staging --image ${IMAGES}/api-43 --wait`);

  const { code, stderr } = await cli.runThrough("delete api-staging --orphan --restore --wait");

  expect([code, stderr]).toEqual([0, expect.stringContaining('keep the version name "revision-2"')]);
});

test("a wait ends with 1 after a rollback, and status, get and attention say what happened", async () => {
  const cli = await withExample();
  cli.world.simulator.addImage("shop-images", "api-42", { labels: { "sandbox-error-percent": "8" } });

  const { code, json, stderr } = await cli.runThrough(`release start api --image ${IMAGES}/api-42 --wait -o json`, {
    terminal: true,
  });

  expect([code, cli.images()]).toEqual([1, Array(3).fill("api-41")]);
  expect(json().results).toMatchObject([
    { pipeline: "shop-prod/api", release: 1, state: "failed", releaseFailed: true },
  ]);
  expect(stderr).toContain("▶");
  const { pipeline, release } = (await cli.run("release status api -o json")).json();
  expect([pipeline, release.number, release.phase, release.reason]).toEqual([
    "shop-prod/api",
    1,
    "RolledBack",
    "CheckFailed",
  ]);
  expect(release.stages.map(({ name, phase }) => `${name} ${phase}`)).toEqual([
    "staging RolledBack",
    "first RolledBack",
    "rest LeftAlone",
  ]);
  expect(release.stages[0].groups[0].from).toBe(cli.seen(({ template }) => template)[0]);
  expect((await cli.run("get --attention")).stdout).toContain("pipeline/shop-prod/api warning: release 1: ");
  expect((await cli.run("release status api --wait")).code).toBe(1);
});

test("a wait ends with 3 at a gate, and the advice that it gives runs as written", async () => {
  const cli = await withExample();
  const stdin = readFileSync("examples/pipeline/pipeline.yaml", "utf8").replace(
    "name: first,",
    "name: first, approve: true,",
  );
  const plan = await cli.run("plan -f -", { stdin });
  expect(plan.stdout).toMatch(/stage staging: shop-dev.*\+ stages.first.approve: true\n.*1 change to 1 of 1 pipeline/s);
  await cli.run("apply -f -", { stdin });

  expect((await cli.runThrough(`release start api --image ${IMAGES}/api-43 --wait`)).code).toBe(3);
  expect(await cli.run("delete pipeline/api")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("has not ended"),
  });
  const [advice] = (await cli.run("get pipeline/api -o json")).json().status.attention.next;
  expect((await cli.runThrough(`${advice.replace("drover ", "")} --wait`)).code).toBe(0);

  expect(cli.images()).toEqual(Array(3).fill("api-43"));
  const { stdout } = await cli.run("get pipeline/api -o yaml");
  expect((await cli.run("apply -f -", { stdin: stdout })).stdout).toContain("the manifest is unchanged");
  expect((await cli.run("delete pipeline/api --wait")).code).toBe(0);
  expect((await cli.run("get -o json")).json().pipelines).toBeUndefined();
});

test("plan warns of a stage that would select nothing, and a dry run is refused for it", async () => {
  const cli = await cliSandbox();
  const file = "examples/pipeline/pipeline.yaml";

  expect((await cli.run(`plan -f ${file}`)).stdout).toContain(
    "a release would be refused: stage staging selects no group",
  );
  expect((await cli.run("plan -f examples/pipeline")).stdout).not.toContain("would be refused");
  await cli.run(`apply -f ${file}`);

  expect((await cli.run("release start api --template v2 --dry-run -o json")).json().error.reason).toBe("EmptyStage");
  expect(await cli.run("release status web")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("It has shop-prod/api"),
  });
});

test("the example workflow's last step releases the commit, and passes", async () => {
  const cli = await withExample();
  const { run } = parse(readFileSync("examples/github/release.yaml", "utf8")).jobs.release.steps.at(-1);
  const script = `drover() { node ${resolve("dist/cli/drover.js")} "$@"; }\n${run}`;
  const env = { PATH: process.env.PATH, DROVER_ENDPOINT: cli.endpoint, GITHUB_SHA: "4f2a91c", GITHUB_RUN_NUMBER: "12" };

  const step = execFile("bash", ["-e", "-c", script], { env });
  while (step.exitCode === null) await Promise.all([cli.advance("1m"), new Promise((done) => setTimeout(done, 20))]);

  expect([step.exitCode, cli.seen(({ metadata }) => metadata["app-tag"])]).toEqual([0, Array(3).fill("4f2a91c")]);
});

describe("a selector in place of a group", () => {
  const key = (name) => `shop-prod/us-central1-a/${name}`;
  async function fleet() {
    const cli = await cliSandbox();
    await cli.given(member("prod-a"), member("prod-b"), member("prod-c"), member("staging"));
    const images = () => ["prod-a", "prod-b", "prod-c"].map((name) => cli.world.simulator.vmsOf(key(name))[0].image);
    const states = ({ json }) =>
      Object.fromEntries(json().results.map(({ group, state }) => [group.split("/")[2], state]));
    return { ...cli, images, states };
  }

  test("undo moves only the groups that run the bad image, to their last revision without it", async () => {
    const cli = await fleet();
    const releases = [
      `prod-a --image ${IMAGES}/bad`,
      `prod-b --image ${IMAGES}/bad`,
      "prod-b --metadata tag=2",
      `prod-c --image ${IMAGES}/good`,
    ];
    for (const release of releases) await cli.runThrough(`rollout start ${release} --wait`);
    expect((await cli.run("rollout undo -l env=prod")).code).toBe(2);

    const dryRun = await cli.run("rollout undo -l env=prod --from bad --dry-run -o json");
    await cli.advance("10m");
    expect(cli.states(dryRun)).toEqual({ "prod-a": "accepted", "prod-b": "accepted", "prod-c": "skipped" });
    expect(cli.images()).toEqual(["bad", "bad", "good"]);

    expect((await cli.runThrough(`rollout undo -l env=prod --from ${IMAGES}/bad --wait`)).code).toBe(0);
    expect(cli.images()).toEqual(["v1", "v1", "good"]);
    expect(Object.values(cli.states(await cli.run("rollout undo -l env=prod --from bad -o json")))).toEqual(
      Array(3).fill("skipped"),
    );
  });

  test("rollout pause, resume and abort act on the rollouts that are under way", async () => {
    const cli = await fleet();
    for (const name of ["prod-a", "staging"]) await cli.run(`rollout start ${name} --template v2`);

    expect(cli.states(await cli.run("rollout pause -l env=prod -o json"))).toEqual({
      "prod-a": "accepted",
      "prod-b": "skipped",
      "prod-c": "skipped",
    });
    await cli.advance("30m");
    expect(cli.templatesOf(key("prod-a")).v1).toBeGreaterThan(0);
    expect((await cli.run("rollout resume -l env=prod")).code).toBe(0);
    expect((await cli.runThrough("rollout abort -l env=prod --wait")).code).toBe(0);

    expect([cli.templatesOf(key("prod-a")), cli.templatesOf(key("staging"))]).toEqual([{ v1: 2 }, { v2: 2 }]);
  });

  test("pause, resume, override and clear reach every group that matches, and no other", async () => {
    const cli = await fleet();
    const paused = async () => (await cli.run("get -o json")).json().groups.map(({ status }) => status.paused);
    const sizes = () => ["prod-a", "prod-c", "staging"].map((name) => cli.world.simulator.vmsOf(key(name)).length);

    await cli.run("pause -l env=prod --dry-run");
    expect(await paused()).toEqual([false, false, false, false]);
    await cli.run("pause -l env=prod");
    expect(await paused()).toEqual([true, true, true, false]);
    expect(cli.states(await cli.run("resume -l env -o json"))).toMatchObject({
      "prod-a": "accepted",
      staging: "skipped",
    });
    await cli.runThrough("schedule override -l env=prod --size 3 --for 2h --wait");
    expect(sizes()).toEqual([3, 3, 2]);
    await cli.runThrough("schedule clear -l env=prod --wait");
    expect(sizes()).toEqual([2, 2, 2]);
  });

  test.each([
    ["pause -l env=nowhere", 1],
    ["pause -l env=(a,b", 1],
    ["pause -l =prod", 2],
    ["pause staging -l env=prod", 2],
    ["rollout abort -l env=prod --rollout 2", 2],
    ["schedule clear", 2],
  ])("%s is refused, and sends nothing", async (line, code) => {
    const cli = await fleet();
    cli.world.resetCounts();

    expect((await cli.run(line)).code).toBe(code);
    expect(cli.world.counts.invocations).toBe(0);
  });
});
