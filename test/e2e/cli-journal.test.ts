import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { DAY } from "../../shared/time/duration.ts";
import { cliSandbox, DB, db, drover, WEB, web } from "../support/cli.ts";

const FROZEN = { rollout: { steps: [{ canary: 1 }], freeze: [{ start: "10 10 * * *", duration: "20h" }] } };
const entriesOf = async (cli, line) => (await cli.run(`log ${line} -o json`)).json().entries;
const commandsOf = async (cli, line) => (await entriesOf(cli, line)).filter(({ kind }) => kind === "command");
const warningsOf = ({ world }) => world.events.filter(({ data }) => data.severity === "warning");

test("the journal says who emptied a group on a day, why, and what came of it, after the group is gone", async () => {
  const cli = await cliSandbox();
  await cli.given(web({ metadata: { labels: { env: "prod" } } }), db());
  await cli.advance("1d");
  await cli.run(["schedule", "override", "web", "--size", "0", "--for", "1h", "--note", "cost test"], {
    env: { GITHUB_ACTOR: "ci-bot" },
  });
  await cli.run("rollout promote web --by on-call");
  await cli.advance("1d");
  await cli.run("delete web --allow-destroy");
  await cli.advance("1h");

  const day = await entriesOf(cli, "web --since 2027-03-02 --until 2027-03-03");

  expect(day.filter(({ kind }) => kind === "command")).toMatchObject([
    {
      at: "2027-03-02T10:15:00Z",
      group: WEB,
      type: "schedule.override",
      by: "ci-bot",
      via: "drover-schedules",
      note: "cost test",
      changes: [{ path: "override.size", to: 0 }, { path: "override.until" }],
    },
    { type: "rollout.promote", by: "on-call", accepted: false },
  ]);
  expect(day.map(({ type }) => type)).toEqual(expect.arrayContaining(["size.overridden", "size.ownerChanged"]));
  expect(warningsOf(cli)[0].data).toMatchObject({
    reason: "Overridden",
    by: "ci-bot",
    note: "cost test",
    next: `drover get ${WEB}`,
  });
  expect((await entriesOf(cli, "-l env=prod")).at(-1)).toMatchObject({ group: WEB, type: "group.deleted" });
  expect((await entriesOf(cli, "--by on-call")).map(({ type }) => type)).toEqual(["rollout.promote"]);
  expect((await commandsOf(cli, "--since 2h")).map(({ type }) => type)).toEqual(["group.delete"]);
  expect((await cli.run("log web")).stdout).toContain(
    '    via drover-schedules, claims to be "ci-bot"\n    note: "cost test"\n',
  );
});

test.each([
  ["a template", (template) => web({ template, spec: FROZEN })],
  [
    "an image",
    (image) =>
      web({ manager: { instanceTemplate: undefined }, spec: { ...FROZEN, template: { from: "base", image } } }),
  ],
])(
  "apply --ignore-freeze takes %s through a freeze, also once it waits there, and leaves a trace",
  async (_, manifest) => {
    const cli = await cliSandbox();
    const runs = () => [
      ...new Set(cli.world.simulator.vmsOf(WEB).map((vm) => (vm.template.startsWith("web-") ? vm.image : vm.template))),
    ];
    const apply = async (version, flags) => {
      await cli.run(`apply -f - ${flags}`.trim(), { stdin: JSON.stringify(manifest(version)) });
      await cli.advance("30m");
      return runs();
    };
    await cli.given(manifest("v1"));

    expect(await apply("v2", "")).toEqual(["v1"]);
    expect(await apply("v2", "--ignore-freeze")).toEqual(["v2"]);
    expect(await apply("v3", "--ignore-freeze")).toEqual(["v3"]);
    expect(await apply("v4", "")).toEqual(["v3"]);

    expect((await commandsOf(cli, "web")).map(({ options }) => options?.ignoreFreeze === true)).toEqual([
      false,
      false,
      true,
      true,
      false,
    ]);
    expect(warningsOf(cli).map(({ type }) => type)).toEqual(Array(2).fill("drover.rollout.freezeIgnored"));
  },
);

test("history keeps an undone revision's row, and says when it was undone and brought back", async () => {
  const cli = await cliSandbox();
  await cli.given(web({ spec: { rollout: { steps: [{ canary: 1 }, { approve: true }] } } }));
  for (const line of ["start web --template v2", "promote web --full", "undo web", "undo web --to-revision 2"]) {
    await cli.run(`rollout ${line}`);
    await cli.advance("1h");
  }

  expect((await cli.run("history web -o json")).json().revisions[1]).toMatchObject({
    revision: 2,
    outcome: "Succeeded",
    undoneAt: "2027-03-01T12:15:00Z",
    restoredAt: "2027-03-01T13:15:00Z",
  });
  expect((await cli.run("history web")).stdout).toContain("undone 2027-03-01 12:15Z; brought back 2027-03-01 13:15Z");
  expect(warningsOf(cli)[0].type).toBe("drover.rollout.forced");
});

test("no per-instance metadata value reaches the journal, by a command, a drift or a message that cannot be read", async () => {
  const cli = await cliSandbox();
  const config = (password) => ({ preservedState: { metadata: { password } } });
  await cli.given(db({ config: config("s3cret-1") }));
  await cli.run("instance put db db-0 --metadata password=s3cret-2");
  await cli.advance("10m");
  const path = `/compute/v1/projects/shop-prod/zones/us-central1-a/instanceGroupManagers/db/patchPerInstanceConfigs`;
  await fetch(cli.endpoint + path, {
    method: "POST",
    body: JSON.stringify({ perInstanceConfigs: [{ name: "db-1", ...config("s3cret-3") }] }),
  });
  cli.world.publishJson("drover-instances", {
    type: "instance.put",
    group: DB,
    instances: { "db-0": { preservedState: { metadata: "s3cret-4" } } },
  });
  cli.world.publish("drover-instances", { data: btoa('{"password": s3cret-5}') });
  await cli.advance("2h");

  const entries = await entriesOf(cli, "--limit 1000");

  expect(JSON.stringify(entries)).not.toContain("s3cret");
  const password = (vm) => [{ path: `instances.${vm}.preservedState.metadata.password` }];
  expect(entries.find(({ type }) => type === "instance.edit").changes).toEqual(password("db-0"));
  expect(entries.find(({ kind }) => kind === "drift").changes).toEqual(password("db-1"));
  expect(entries.filter(({ reason }) => reason === "Invalid").map(({ type, group }) => [type, group])).toEqual([
    ["instance.put", DB],
    ["unknown", undefined],
  ]);
});

test("by and note are bounded, and stay text in the terminal and in Markdown", async () => {
  const cli = await cliSandbox();
  await cli.given(web());

  const tooLong = await cli.run(["pause", "web", "--note", "x".repeat(501)]);
  await cli.run(["pause", "web", "--by", "\u001b[2Jroot", "--note", "```\n# Done @all"]);
  await cli.run("resume web", { env: { GITHUB_ACTOR: "y".repeat(5000) } });

  expect(tooLong).toMatchObject({ code: 2, stderr: expect.stringContaining("500") });
  expect((await commandsOf(cli, "web")).map(({ by }) => by?.length)).toEqual([undefined, 8, 200]);
  for (const markup of ["\u001b", "\n# Done"]) expect((await cli.run("log web")).stdout).not.toContain(markup);
  expect((await cli.run("log web -o markdown")).stdout).toMatch(/^````text\n.*\n````\n$/s);
});

test("one group's day is all that is read of 100,000 entries", async () => {
  const cli = await cliSandbox();
  await cli.given(web());
  const first = Date.parse("2026-01-01");
  const entries = Array.from({ length: 100_000 }, (_, index) => ({
    at: first + Math.floor(index / 400) * DAY + (index % 400),
    group: index % 20 === 0 ? WEB : `shop-prod/us-central1-a/other-${index % 20}`,
    kind: "event",
    type: "group.ready",
    reason: "Ready",
    message: "ready",
  }));
  await cli.world.store.addReceipt(
    { topic: "drover-groups", id: "filler", accepted: true, reason: "", message: "", at: 0 },
    entries,
  );
  const read = vi.spyOn(cli.world.store, "readJournal");

  expect(await entriesOf(cli, "web --since 2026-06-01 --until 2026-06-02")).toHaveLength(20);

  expect(read.mock.settledResults.map(({ value }) => value.length)).toEqual([20]);
  const all = await cli.run("log -o json");
  expect([all.json().entries.length, all.json().truncated, all.stderr]).toEqual([
    1000,
    true,
    expect.stringContaining("--limit"),
  ]);
});

test.each([
  ["log nothing", 1, "never managed nothing"],
  ["log pipeline/nothing", 1, "never managed pipeline/nothing"],
  ["log -l env=none", 1, "no group or pipeline has the labels"],
  ["log --since tuesday", 2, "Give an age like 2d, or a date"],
  ["log --since 1h --until 2h", 2, "must be before --until"],
  ["log web -l a=b", 2, "either"],
  ["pause web --team Shop", 2, "a team's name"],
])("drover %s exits %i", async (line, code, message) => {
  expect(await (await cliSandbox()).run(line)).toMatchObject({ code, stderr: expect.stringContaining(message) });
});

test("the manual's team wakes its own group and no other, by any name", async () => {
  const teams = JSON.parse(/```json\n([^`]*)```/.exec(readFileSync("docs/access.md", "utf8"))[1]);
  const cli = await cliSandbox({ teams });
  await cli.given(web(), web({ metadata: { name: "search", project: "shop-dev" } }));
  const empty = async (name) =>
    (await cli.run(`schedule override ${name} --size 0 --for 2h -o json`, { env: { DROVER_TEAM: "shop-dev" } })).json()
      .results[0].reason;

  expect([await empty("search"), await empty("web")]).toEqual(["Accepted", "NotAllowed"]);

  await cli.advance("10m");
  expect([cli.templatesOf("shop-dev/us-central1-a/search"), cli.templatesOf(WEB)]).toEqual([{}, { v1: 4 }]);
  expect((await commandsOf(cli, "web")).at(-1)).toMatchObject({ via: "drover-team-shop-dev", reason: "NotAllowed" });
});

test("a sandbox does not start with a rule that it cannot read", async () => {
  const file = join(mkdtempSync(join(tmpdir(), "drover-")), "teams.json");
  writeFileSync(file, '{"dev": {\n"groups": ["shop-dev"], "commands": []}}');

  expect(await drover(`sandbox --port 0 --teams ${file}`)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/teams.json:2:\d+ +dev.groups\[0\].*project\/location\/name/),
  });
});
