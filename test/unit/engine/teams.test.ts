import { describe, expect, test, vi } from "vitest";
import { readVariables } from "../../../functions/settings.ts";
import { teams as teamsFunction } from "../../../functions/teams.ts";
import { jsonMessage } from "../../../sandbox/memory/topics.ts";
import { PRIVILEGED_FLAGS, TEAM_COMMANDS } from "../../../shared/model/teams.ts";
import { ZONE } from "../../support/cloud.ts";
import { member, PIPELINE, pipeline, pipelineWith, running, STAGES } from "../../support/pipelines.ts";

const PROD = `shop-prod/${ZONE}/prod`;
const LINK = `https://www.googleapis.com/compute/v1/projects/shop-prod/zones/${ZONE}/instanceGroupManagers/prod`;
const EVERYTHING = { groups: ["*/*/*"], commands: TEAM_COMMANDS, allow: PRIVILEGED_FLAGS };

const FIELDS = {
  "group.apply": { manifest: member("prod", { size: 0 }) },
  "instance.put": { instances: { "prod-0": {} } },
  "instance.edit": { instances: { "prod-0": { preservedState: { metadata: { a: "b" } } } } },
  "instance.remove": { names: ["prod-0"] },
  "instance.restart": { names: ["prod-0"] },
  "instance.replace": { names: ["prod-0"] },
  "rollout.start": { template: "v3" },
  "schedule.override": { size: 0, for: "1h" },
  "pipeline.apply": { manifest: pipeline(STAGES.slice(0, 1)) },
  "release.start": { template: "v3" },
};

function commandOf(type, more = {}) {
  const address = type.endsWith(".apply")
    ? {}
    : /^(pipeline|release)/.test(type)
      ? { pipeline: PIPELINE }
      : { group: PROD };
  return { type, ...address, ...FIELDS[type], ...more };
}

const FLAGGED = [
  ...["group.apply", "group.delete", "instance.put", "instance.edit", "instance.remove"].map((type) => [
    type,
    "allowDestroy",
    true,
  ]),
  ...["group.apply", "rollout.start", "release.start"].map((type) => [type, "ignoreFreeze", true]),
  ["rollout.promote", "full", true],
  ["rollout.undo", "toRevision", 0],
];

/** A release has just finished, and the team `dev` has this rule. */
async function withRule(rule) {
  const driver = await pipelineWith(["staging", "prod"], STAGES, {}, { settings: { teams: { dev: rule } } });
  await driver.release("start", { template: "v2" });
  await driver.until("Succeeded");
  await driver.cloud.advance("1m");
  return { ...driver, send: (command) => driver.cloud.publish("drover-team-dev", command) };
}

async function expectRefused(rule, command) {
  const { cloud, send, record } = await withRule(rule);
  const state = async () => [(await record()).generation, cloud.recordOf("prod").intent, cloud.vmLog("prod").length];
  const before = await state();

  const { id, ...receipt } = await send(command);

  await cloud.advance("20m");
  expect(receipt).toMatchObject({ accepted: false, reason: "NotAllowed" });
  expect(await state()).toEqual(before);
  const entries = await cloud.world.store.readJournal({ subject: receipt.group ?? receipt.pipeline, limit: 1000 });
  expect(entries.filter(({ via }) => via === "drover-team-dev")).toMatchObject([
    { id, type: command.type, reason: "NotAllowed" },
  ]);
}

describe.each(TEAM_COMMANDS)("%s", (type) => {
  test("is refused to a team that has every other command", () =>
    expectRefused({ ...EVERYTHING, commands: TEAM_COMMANDS.filter((one) => one !== type) }, commandOf(type)));

  test("is refused to a team that lacks the group", async () => {
    const rule = { ...EVERYTHING, groups: ["shop-prod/*/staging", "shop-dev/*/prod", "shop-prod/us-east1/*"] };
    await expectRefused(rule, commandOf(type));
    if ("group" in commandOf(type)) await expectRefused(rule, commandOf(type, { group: LINK }));
  });

  test("gets past the rule of a team that has both", async () => {
    const { send } = await withRule({ groups: ["shop-prod/*/*"], commands: [type] });
    expect(["NotAllowed", "WrongTopic", "Invalid"]).not.toContain((await send(commandOf(type))).reason);
  });
});

test.each(FLAGGED)("%s with %s needs that flag in allow", async (type, flag, value) => {
  const command = commandOf(type, { [flag]: value });
  await expectRefused({ ...EVERYTHING, allow: PRIVILEGED_FLAGS.filter((one) => one !== flag) }, command);
  expect((await (await withRule({ ...EVERYTHING, allow: [flag] })).send(command)).reason).not.toBe("NotAllowed");
});

test("an override may last for max_override and no longer", async () => {
  const rule = { ...EVERYTHING, max_override: "12h" };
  await expectRefused(rule, commandOf("schedule.override", { for: "12h1s" }));

  const { cloud, send } = await withRule(rule);
  await send(commandOf("schedule.override", { for: "12h" }));
  await cloud.advance("10m");
  expect(cloud.vms("prod")).toEqual([]);
});

describe("a pipeline of the team's own", () => {
  const rule = { ...EVERYTHING, groups: ["shop-prod/*/staging"] };
  const own = (stages) => ({ type: "pipeline.apply", manifest: pipeline(stages, {}, "mine") });
  const start = { type: "release.start", pipeline: "shop-prod/mine", template: "v3" };

  test("releases to its groups, until its selector reaches another's", async () => {
    const { cloud, send } = await withRule(rule);
    await send(own(STAGES.slice(0, 1)));
    await send(start);
    await cloud.advance("30m");
    await cloud.apply(member("prod", { template: "v2", labels: { env: "staging" } }));

    expect((await send({ ...start, template: "v4" })).reason).toBe("NotAllowed");
    await cloud.advance("30m");
    expect(running(cloud)).toEqual({ staging: "v3", prod: "v2" });
  });

  test("has its release judged by one read of the groups, for its rule and its stages alike", async () => {
    const { cloud, send } = await withRule(rule);
    await send(own([{ name: "staging", selector: "env=staging" }]));
    const summaries = vi.spyOn(cloud.world.ports.store, "summaries");

    expect((await send(start)).accepted).toBe(true);
    expect(summaries).toHaveBeenCalledTimes(1);
  });

  test("cannot name a group that is still to be made, nor take a name in another project", async () => {
    const { send } = await withRule(rule);
    const elsewhere = own([{ name: "none", selector: "env=none" }]);
    elsewhere.manifest.metadata.project = "bank-prod";

    expect((await send(own([{ name: "later", groups: [`shop-prod/${ZONE}/later`] }]))).reason).toBe("NotAllowed");
    expect((await send(elsewhere)).reason).toBe("NotAllowed");
  });
});

test("the topic comes from the delivery, and one without a rule allows nothing", async () => {
  const { cloud } = await withRule(EVERYTHING);
  const handle = teamsFunction(cloud.world.ports);
  const topic = "//pubsub.googleapis.com/projects/p/topics";
  const message = {
    ...jsonMessage(commandOf("group.pause")),
    attributes: { topic: "drover-team-dev", source: `${topic}/drover-team-dev` },
  };
  const sources = [
    `${topic}/drover-team-gone`,
    `${topic}/drover-team-constructor`,
    `${topic}/drover-groups`,
    undefined,
  ];

  for (const [index, source] of sources.entries())
    await handle({ source, data: { message: { ...message, messageId: `m${index}` } } });

  expect(cloud.statusOf("prod").paused).toBe(false);
  expect((await cloud.world.store.getReceipt("drover-team-gone", "m0")).reason).toBe("NotAllowed");
});

test.each([
  [{ dev: { ...EVERYTHING, max_overide: "1h" } }, "max_overide"],
  [{ dev: { ...EVERYTHING, max_override: 12 } }, "dev.max_override needs a duration"],
  [{ dev: { ...EVERYTHING, groups: ["shop-dev"] } }, "dev.groups[0] needs project/location/name"],
  [{ dev: { ...EVERYTHING, commands: ["member.start"] } }, "dev.commands[0] needs one of"],
  [{ dev: { commands: [] } }, "dev.groups needs a list"],
  [{ Dev: EVERYTHING }, "needs a name"],
])("the functions do not start with the teams %j", (teams, problem) => {
  expect(() => readVariables({ DROVER_TEAMS: JSON.stringify(teams) })).toThrow(problem);
});
