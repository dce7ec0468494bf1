import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { HOUR, MINUTE } from "../../shared/time/duration.ts";
import { cliSandbox, DB, db, drover, WEB, web } from "../support/cli.ts";

const NIGHTS = {
  name: "nights",
  start: "0 19 * * MON-FRI",
  end: "0 8 * * MON-FRI",
  timeZone: "Europe/Berlin",
  allDay: ["holidays/DE-BE", "2027-12-24..2028-01-02"],
  size: 0,
};

function folderOf(files) {
  const folder = mkdtempSync(join(tmpdir(), "drover-"));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

const base = (rest) => `apiVersion: drover/v1\nkind: Defaults\n${rest}\n`;
const group = (bases, spec = "{manager: {instanceTemplate: v1, targetSize: 2}}", name = "web") =>
  `apiVersion: drover/v1\nkind: Group\nextends: ${bases}\nmetadata: {name: ${name}, project: shop-dev, location: europe-west3-a}\nspec: ${spec}\n`;

describe("extends", () => {
  test("30 groups of five lines sleep by one base, and a change to it plans a change to all", async () => {
    const cli = await cliSandbox();
    const dev = (schedule) => base(`spec: {schedules: [${JSON.stringify(schedule)}]}`);
    const groups = Array.from({ length: 30 }, (_, index) => [
      `dev/${index}.yaml`,
      group("[../base/dev.yaml]", undefined, `app-${index}`),
    ]);
    const folder = folderOf({ "base/dev.yaml": dev(NIGHTS), ...Object.fromEntries(groups) });
    const vms = () => cli.world.simulator.groups().flatMap((key) => cli.world.simulator.vmsOf(key));
    expect(groups[0][1].trim().split("\n")).toHaveLength(5);

    expect((await cli.run(`apply -R -f ${folder}`)).code).toBe(0);
    await cli.advance("1h");
    expect(vms()).toHaveLength(60);
    await cli.advance("8h");
    expect(vms()).toHaveLength(0);

    writeFileSync(join(folder, "base/dev.yaml"), dev({ ...NIGHTS, start: "0 20 * * MON-FRI" }));
    const { settings } = (await cli.run(`plan -R -f ${folder} -o json`)).json();
    expect(settings).toMatchObject(Array(30).fill({ path: "schedules.nights.start", to: "0 20 * * MON-FRI" }));
    expect(new Set(settings.map((one) => one.group)).size).toBe(30);

    const preview = (await drover(`schedule preview -R -f ${folder} --from 2027-03-01`)).stdout.split("\n");
    expect(preview[31]).toMatch(/^Total of 30 groups +10,080 +3,600 +6,480 \(64%\)$/);
    expect(preview.length).toBeLessThan(80);
  });

  test("maps merge, null removes, named items merge by name, other lists are replaced, and later wins", async () => {
    const folder = folderOf({
      "all.yaml": base(`metadata: {labels: {a: "1", b: "1"}}
spec:
  manager: {description: all, baseInstanceName: vm}
  rollout: {steps: [{canary: 1}, {bake: 5m}]}
  schedules: [{name: nights, start: "0 19 * * *", duration: 8h, size: 0}, {name: lunch, start: "0 12 * * *", duration: 1h, size: 1}]`),
      "sub/eu.yaml": base("extends: ../all.yaml\nmetadata: {labels: {b: 1.10}}"),
      "sub/quiet.yaml": base("spec: {manager: {description: null}}"),
      "web.yaml": group(
        "[sub/eu.yaml, sub/quiet.yaml]",
        '{manager: {instanceTemplate: v1}, rollout: {steps: [{canary: 2}]}, schedules: [{name: lunch, duration: null, end: "0 13 * * *"}]}',
      ),
    });

    const [{ metadata, spec, ...rest }] = (await drover(`convert -f ${folder}/web.yaml -o json`)).json();

    expect([rest, metadata.labels]).toEqual([
      { apiVersion: "drover/v1", kind: "Group" },
      { a: "1", b: "1.10" },
    ]);
    expect(spec).toEqual({
      manager: { baseInstanceName: "vm", instanceTemplate: "v1" },
      rollout: { steps: [{ canary: 2 }] },
      schedules: [
        { name: "nights", start: "0 19 * * *", duration: "8h", size: 0 },
        { name: "lunch", start: "0 12 * * *", end: "0 13 * * *", size: 1 },
      ],
    });
  });

  test("a base that two others share undoes neither, and a VM with nothing after it stays", async () => {
    const folder = folderOf({
      "common.yaml": base("spec: {manager: {targetSize: 1, description: common}}"),
      "prod.yaml": base("extends: common.yaml\nspec: {manager: {targetSize: 30}}"),
      "eu.yaml": base("extends: common.yaml\nspec: {manager: {description: eu}}"),
      "web.yaml": group("[prod.yaml, eu.yaml]", "{manager: {instanceTemplate: v1}, instances: {web-0: }}"),
    });

    expect((await drover(`convert -f ${folder}/web.yaml -o json`)).json()[0].spec).toEqual({
      manager: { targetSize: 30, description: "eu", instanceTemplate: "v1" },
      instances: { "web-0": {} },
    });
  });

  test("a null removes a base's VM, however many layers say so, and one that is only named again stays", async () => {
    const without = "{manager: {instanceTemplate: v1}, instances: {db-0: , db-1: null}}";
    const folder = folderOf({
      "all.yaml": base("spec: {instances: {db-0: , db-1: {}}}"),
      "one.yaml": base(`extends: all.yaml\nspec: ${without}`),
      "db.yaml": group("one.yaml", without, "db"),
    });

    expect((await drover(`convert -f ${folder}/db.yaml -o json`)).json()[0].spec.instances).toEqual({ "db-0": {} });
  });

  const chain = Object.fromEntries(
    Array.from({ length: 11 }, (_, index) => [`${index}.yaml`, base(index < 10 ? `extends: ${index + 1}.yaml` : "")]),
  );
  const holiday = (days) =>
    base(
      `spec:\n  schedules:\n    - {name: other, allDay: [2027-01-01], size: 0}\n    - name: off\n      allDay: [${days}]`,
    );
  const sized = group("b.yaml", "{manager: {instanceTemplate: v1}, schedules: [{name: off, size: 0}]}");

  test.each([
    [
      "a missing base",
      { "web.yaml": group("[gone.yaml]") },
      /web.yaml:3:\d+ +extends\[0\].*gone.yaml does not exist; a path starts/,
    ],
    [
      "a circle",
      { "web.yaml": group("a.yaml"), "a.yaml": base("extends: b.yaml"), "b.yaml": base("extends: a.yaml") },
      /b.yaml:3:1 +extends makes a circle \(.*a.yaml → .*b.yaml → .*a.yaml\); remove/,
    ],
    ["too long a chain", { "web.yaml": group("0.yaml"), ...chain }, /9.yaml:3:1 +extends .*more than 10 bases/],
    ["a base that is a group", { "web.yaml": group("web.yaml") }, /web.yaml:3:1 .*kind: Defaults/],
    ["a base that is no YAML", { "web.yaml": group("b.yaml"), "b.yaml": base("spec: {a") }, /b.yaml:\d+:\d+ /],
    [
      "a misspelt field in a base",
      { "web.yaml": group("b.yaml"), "b.yaml": base("spec:\n  shedules: []") },
      /b.yaml:4:3 .*schedules/,
    ],
    [
      "an unknown state",
      { "web.yaml": sized, "b.yaml": holiday("holidays/DE-BER") },
      /b.yaml:7:16 .*did you mean holidays\/DE-BE/,
    ],
    [
      "a range that runs backwards",
      { "web.yaml": sized, "b.yaml": holiday("2028-01-02..2027-12-24") },
      /b.yaml:7:16 .*earlier date first/,
    ],
    [
      "a wrong value over a right one",
      { "web.yaml": sized.replace("size: 0", "size: -1"), "b.yaml": holiday("2027-01-02") },
      /web.yaml:5:\d+ +spec.schedules\[1\].size/,
    ],
  ])("%s names its file and line, once, and nothing is applied", async (_, files, problem) => {
    const cli = await cliSandbox();
    const folder = folderOf({ ...files, "twin.yaml": JSON.stringify(web()) });

    const { code, stderr } = await cli.run(`apply -f ${folder}/web.yaml -f ${folder}/twin.yaml`);

    expect([code, stderr]).toEqual([2, expect.stringMatching(problem)]);
    expect(stderr).toContain("1 problem in");
    expect(await cli.world.store.summaries()).toEqual([]);
  });

  test("standard input needs an absolute path, and a base alone is nothing to apply", async () => {
    const folder = folderOf({ "b.yaml": base("metadata: {labels: {a: b}}") });
    const piped = (path) => drover("validate -f -", { stdin: group(path) });

    expect(await piped("b.yaml")).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/<stdin>:3:1 .*no folder.*-f/),
    });
    expect((await piped(`${folder}/b.yaml`)).code).toBe(0);
    expect(await drover(`validate -f ${folder}`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("Defaults count only"),
    });
  });
});

test("the example fleet applies, and its pipeline releases to all of it", async () => {
  const cli = await cliSandbox();
  const [, script] = /```sh\n([^`]*)```/.exec(readFileSync("docs/fleets.md", "utf8"));

  for (const line of script.trim().split("\n"))
    expect(await cli.runThrough(line.replace("drover ", "")), line).toMatchObject({ code: 0 });

  // At any one time, some development group is asleep.
  const { simulator } = cli.world;
  const seen = new Set();
  for (let hours = 0; hours < 24; hours++, await cli.advance("1h")) {
    for (const key of simulator.groups()) for (const { image } of simulator.vmsOf(key)) seen.add(`${key} ${image}`);
  }
  expect([...seen].map((one) => one.split(" ")[1])).toEqual(Array(6).fill("search-8"));
});

test("a December in Berlin sleeps through Christmas, and its savings are what the VMs did not run", {
  timeout: 600_000,
}, async () => {
  const [from, to] = [Date.parse("2027-12-01"), Date.parse("2028-01-01")];
  const cli = await cliSandbox({ startTime: Date.parse("2027-11-30T10:00:00Z") });
  const { world } = cli;
  const sleepy = db();
  sleepy.spec.schedules = [NIGHTS];
  const autoscaler = { autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas: 9 } };
  const scaled = web({
    metadata: { name: "api" },
    manager: { targetSize: undefined },
    spec: { autoscaler, schedules: [NIGHTS] },
  });
  await cli.given(web({ metadata: { labels: { env: "dev" } }, spec: { schedules: [NIGHTS] } }), sleepy, scaled);
  const usual = { "shop-prod/us-central1-a/api": 3, [DB]: 2, [WEB]: 4 };
  const runs = (key) => world.simulator.vmsOf(key).filter(({ status }) => status === "RUNNING").length;
  const each = (line) => () => Promise.all(Object.keys(usual).map((key) => cli.run(line.replace("GROUP", key))));
  const happenings = {
    "2027-12-04T10:00": each("schedule override GROUP --wake --for 9h"),
    "2027-12-07T12:00": each("pause GROUP"),
    "2027-12-09T20:00": each("resume GROUP"),
    "2027-12-10T02:00": each("pause GROUP"),
    "2027-12-10T15:00": each("resume GROUP"),
    "2027-12-14T06:00": () => world.addFault({ type: "stock-out", zone: "us-central1-a" }),
    "2027-12-14T14:00": () => world.addFault({ type: "clear" }),
  };
  const idle = {};
  const seen = {};

  while (world.now < Date.parse("2028-01-03T08:00:00Z")) {
    const time = new Date(world.now).toISOString().slice(0, 16);
    await happenings[time]?.();
    seen[time] = Object.keys(usual).map(runs).join();
    for (const [key, size] of Object.entries(usual)) {
      if (world.now >= from && world.now < to)
        idle[key] = (idle[key] ?? 0) + (Math.max(0, size - runs(key)) * MINUTE) / HOUR;
    }
    await world.advance(MINUTE);
  }

  const during = (first, last) => [
    ...new Set(Object.entries(seen).flatMap(([time, vms]) => (time >= first && time <= last ? vms : []))),
  ];
  expect(during("2027-12-23T18:15", "2028-01-03T06:59")).toEqual(["0,0,0"]);
  expect(["2027-12-04T12:00", "2027-12-08T02:00", "2028-01-03T07:15"].map((time) => seen[time])).toEqual(
    Array(3).fill("3,2,4"),
  );
  expect(["2027-12-10T12:00", "2027-12-14T12:00"].map((time) => seen[time])).toEqual(Array(2).fill("0,0,0"));

  const { groups, total } = (await cli.run("savings --from 2027-12-01 --to 2028-01-01 -o json")).json();
  expect(groups.map(({ group }) => group)).toEqual(Object.keys(usual));
  for (const { group, vmHours } of groups) expect(Math.abs(vmHours / idle[group] - 1), group).toBeLessThan(0.01);
  expect(total.vmHours).toBeCloseTo(groups.reduce((sum, { vmHours }) => sum + vmHours, 0));
});

test("savings count a sleep that is under way and a deleted group's, and are priced by machine type", async () => {
  const cli = await cliSandbox();
  cli.world.simulator.addTemplate("shop-prod", "v1", { properties: { machineType: "e2-small" } });
  await cli.given(web({ metadata: { labels: { env: "dev" } }, spec: { schedules: [NIGHTS] } }), db());
  const saved = (flags) => cli.run(`savings -l env=dev --from 2027-03-01T20:00 --to 2027-04-01 ${flags}`);
  await cli.advance("12h45m");

  expect((await saved("--price e2-small=0.5 -o json")).json()).toEqual({
    groups: [{ group: WEB, vmHours: 12, cost: 6 }],
    total: { vmHours: 12, cost: 6 },
  });
  await cli.run("delete web --orphan");
  await cli.advance("5h");
  expect(await saved("--price n2-standard-2=1")).toMatchObject({
    stdout: expect.stringMatching(/web +12 +-\nTotal +12 +0.00/),
    stderr: expect.stringContaining("leaves out the groups on e2-small"),
  });
  for (const price of ["e2-small", "e2-small=0,5", "e2-small=$1", "e2-small=-1"]) {
    expect(await saved(`--price ${price}`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("such as e2-standard-4=0.134"),
    });
  }
});

test("VMs that never ran are no saving", async () => {
  const cli = await cliSandbox();
  const sleepy = (size, name = "web") => web({ size, metadata: { name }, spec: { schedules: [NIGHTS] } });
  await cli.given(sleepy(4));
  cli.world.addFault({ type: "stock-out" });
  await cli.given(sleepy(4, "unborn"));
  await cli.advance("9h");
  await cli.run("pause web");
  await cli.given(sleepy(40));
  await cli.advance("20h");

  const { groups } = (await cli.run("savings --from 2027-03-01T20:00 --to 2027-03-02T12:00 -o json")).json();

  expect(groups.map(({ vmHours }) => vmHours)).toEqual([0, 4 * 16]);
});

test("the built command knows the holidays of a lunar calendar", async () => {
  const file = join(
    folderOf({
      "web.json": JSON.stringify(web({ spec: { schedules: [{ name: "off", allDay: ["holidays/SG"], size: 0 }] } })),
    }),
    "web.json",
  );
  const args = ["dist/cli/drover.js", "schedule", "preview", "-f", file, "--from", "2027-02-01", "-o", "json"];

  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { env: { TZ: "America/Los_Angeles" } });

  expect([JSON.parse(stdout).windows[0].from, stderr]).toEqual(["2027-02-06T00:00:00.000Z", ""]);
});

test("VMs that are being replaced as a window opens are saved with it", async () => {
  const cli = await cliSandbox();
  const updatePolicy = { type: "PROACTIVE", maxUnavailable: { fixed: 4 }, maxSurge: { fixed: 0 } };
  const sleepy = (template) => web({ template, manager: { updatePolicy }, spec: { schedules: [NIGHTS] } });
  await cli.given(sleepy("v1"));
  await cli.advance("7h44m50s");
  await cli.given(sleepy("v2"));
  await cli.advance("5h");

  expect((await cli.run("savings --from 2027-03-01T19:00 --to 2027-03-01T21:00 -o json")).json().total.vmHours).toBe(8);
});
