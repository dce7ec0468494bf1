import { describe, expect, test } from "vitest";
import { webGroup } from "../../support/cloud.ts";
import {
  applied,
  copiesIn,
  FAMILY,
  image,
  imageAndTag,
  madeGroup,
  plan,
  QUICK,
  release,
  shopWith,
  start,
  tallyOf,
} from "./support.ts";

// The clock starts at noon.
const freeze = [{ start: "0 14 * * *", duration: "6h" }];
const FREEZES = { rollout: { ...QUICK, freeze } };
const BAKES = { rollout: { steps: [{ canary: 1 }, { bake: "20m" }] } };
const BAKES_AND_FREEZES = { rollout: { ...BAKES.rollout, freeze } };
const HOTFIX = { metadata: { tag: "fix" }, ignoreFreeze: true };
const running = (cloud) => tallyOf(cloud, imageAndTag);

async function steer(cloud, verb) {
  await cloud.send({ type: `rollout.${verb}`, group: "web" });
  await cloud.settle();
}

async function hotfixInFreeze() {
  const cloud = await shopWith(madeGroup({}, BAKES_AND_FREEZES));
  await cloud.advance("2h");
  await start(cloud, HOTFIX);
  await cloud.advance("5m");
  return cloud;
}

describe("a manifest's change to a released key", () => {
  test("outlasts a rollback", async () => {
    const cloud = await shopWith(madeGroup({ metadata: { tag: "1" } }));
    await release(cloud, { metadata: { tag: "2" } });
    await applied(cloud, madeGroup({ image: image("web-106"), metadata: { tag: "3" } }));
    expect(running(cloud)).toEqual({ "web-104 2": 3 });

    await applied(cloud, madeGroup({ image: image("web-105"), metadata: { tag: "3" } }));

    expect(running(cloud)).toEqual({ "web-105 3": 3 });
  });

  test("outlasts a hotfix", async () => {
    const cloud = await shopWith(madeGroup({}, FREEZES));
    cloud.addImage("web-107");
    await release(cloud, { image: image("web-105") });
    await cloud.advance("2h");
    await applied(cloud, madeGroup({ image: image("web-107") }, FREEZES));

    await release(cloud, HOTFIX);

    expect(running(cloud)).toEqual({ "web-107 fix": 3 });
  });
});

describe("a hotfix", () => {
  test.each(["a pause", "the quota"])("takes no release through a freeze that %s holds too", async (holder) => {
    const cloud = await shopWith(madeGroup({}, FREEZES));
    await cloud.advance("2h");
    if (holder === "the quota") cloud.addFault({ type: "template-quota", limit: 3 });
    await release(cloud, { image: image("web-105") });
    if (holder === "a pause") await steer(cloud, "pause");

    const { message } = await start(cloud, HOTFIX);
    cloud.clearFaults();
    await cloud.advance("40m");

    expect(message).toContain("in place of revision 2");
    expect(running(cloud)).toEqual({ "web-104 fix": 3 });
  });

  test("leaves out a manifest's change that someone paused, and the group warns of it", async () => {
    const cloud = await shopWith(madeGroup({}, BAKES));
    await cloud.apply(madeGroup({ image: image("web-105") }, BAKES));
    await cloud.advance("5m");
    await steer(cloud, "pause");

    await release(cloud, HOTFIX);

    expect(running(cloud)).toEqual({ "web-104 fix": 3 });
    expect(cloud.statusOf("web").warnings).toEqual([expect.stringContaining("not what spec.template describes")]);
  });

  test.each(["5m", "1h"])("%s after another still leaves out the paused change, which a release ships", async (gap) => {
    const cloud = await shopWith(madeGroup({}, BAKES));
    await cloud.apply(madeGroup({ image: image("web-105") }, BAKES));
    await cloud.advance("5m");
    await steer(cloud, "pause");
    await start(cloud, HOTFIX);
    await cloud.advance(gap);

    await release(cloud, { ...HOTFIX, metadata: { tag: "fix2" } });
    expect(running(cloud)).toEqual({ "web-104 fix2": 3 });

    await release(cloud, { metadata: { tag: "3" } });
    expect(running(cloud)).toEqual({ "web-105 3": 3 });
  });

  test("takes an apply through the freeze, and the next hotfix keeps both", async () => {
    const cloud = await hotfixInFreeze();

    const { message } = await cloud.apply(madeGroup({ image: image("web-105") }, BAKES_AND_FREEZES));
    await cloud.advance("5m");
    expect(message).toContain("no freeze holds it");
    expect(running(cloud)).toMatchObject({ "web-105 fix": 1 });

    await start(cloud, { ...HOTFIX, metadata: { more: "1" } });
    await cloud.advance("1h");
    expect(tallyOf(cloud, (vm) => `${imageAndTag(vm)} ${vm.metadata.more}`)).toEqual({ "web-105 fix 1": 3 });
  });

  test("takes nothing from a --template that it replaces, though the manifest names that", async () => {
    const cloud = await shopWith(webGroup(FREEZES));
    await release(cloud, { image: image("web-105") });
    await cloud.advance("2h");
    await release(cloud, { template: "v1" });

    await release(cloud, HOTFIX);

    expect(running(cloud)).toEqual({ "web-105 fix": 3 });
  });

  test("is not stopped by the monthly patch", async () => {
    const cloud = await shopWith(madeGroup({}, { rollout: { ...BAKES.rollout, freeze } }));
    cloud.addImage("web-107", { family: "web" });
    await cloud.advance("2h");
    await start(cloud, HOTFIX);
    await cloud.advance("5m");

    expect(await release(cloud, { image: FAMILY })).toMatchObject({ accepted: false, reason: "HotfixUnderWay" });
    expect(running(cloud)).toEqual({ "web-104 fix": 3 });
  });
});

test("a paused release is shipped by neither the monthly patch nor an apply", async () => {
  const cloud = await shopWith(madeGroup({}, BAKES));
  cloud.addImage("web-107", { family: "web" });
  await start(cloud, { metadata: { tag: "suspect" } });
  await cloud.advance("5m");
  await steer(cloud, "pause");

  expect(await release(cloud, { image: FAMILY })).toMatchObject({ accepted: false, reason: "RolloutPaused" });
  const { message } = await applied(cloud, madeGroup({ image: image("web-105") }, BAKES));
  await cloud.advance("1h");
  expect(message).toContain("paused until drover rollout resume");
  expect(running(cloud)).toEqual({ "web-104 -": 2, "web-104 suspect": 1 });

  await steer(cloud, "resume");
  expect(running(cloud)).toEqual({ "web-105 suspect": 3 });
});

test.each([[{ image: FAMILY }], [HOTFIX]])(
  "%o builds on the manifest's template that is on its way",
  async (fields) => {
    const cloud = await shopWith(webGroup(FREEZES));
    cloud.addTemplate("v2", { properties: { metadata: { items: [{ key: "base", value: "v2" }] } } });
    await cloud.advance("2h");
    await applied(cloud, webGroup({ ...FREEZES, template: "v2" }));

    await release(cloud, fields);
    await release(cloud, { metadata: { more: "1" } });
    await cloud.advance("7h");

    expect(tallyOf(cloud, ({ metadata }) => `${metadata.base} ${metadata.more}`)).toEqual({ "v2 1": 3 });
    expect(cloud.statusOf("web").warnings).toEqual([]);
  },
);

test("the monthly patch leaves out an image that was judged bad and then superseded", async () => {
  const cloud = await shopWith(madeGroup({}, { rollout: { ...QUICK, onFailure: "pause" } }));
  cloud.addImage("web-107", { family: "web", health: "failing" });
  await release(cloud, { image: FAMILY });
  await release(cloud, { metadata: { tag: "2" } });

  expect((await release(cloud, { image: FAMILY })).message).toContain("left out");
  expect(running(cloud)).toEqual({ "web-104 2": 3 });
});

describe("a group that is adopted again", () => {
  async function orphaned(manifest) {
    const cloud = await shopWith(manifest);
    await release(cloud, { metadata: { tag: "2" } });
    await cloud.send({ type: "group.delete", group: "web", orphan: true });
    await cloud.settle();
    return cloud;
  }

  test.each([madeGroup(), webGroup({ rollout: QUICK })])(
    "case %#: is warned of losing its values",
    async (manifest) => {
      const cloud = await orphaned(manifest);

      expect((await plan(cloud, manifest)).warnings).toEqual([expect.stringContaining("clears what releases had set")]);
      expect((await plan(cloud, madeGroup({ metadata: { tag: "2" } }))).warnings).toHaveLength(
        manifest.spec.template ? 0 : 1,
      );
    },
  );

  test("may name Drover's copy, and take releases with no warning", async () => {
    const cloud = await orphaned(webGroup({ rollout: QUICK }));
    await applied(cloud, webGroup({ rollout: QUICK, template: copiesIn(cloud)[0] }));

    for (const tag of ["3", "4"]) await release(cloud, { metadata: { tag } });

    expect(running(cloud)).toEqual({ "v1 4": 3 });
    expect(cloud.statusOf("web").warnings).toEqual([]);
  });
});

describe("while Compute cannot be read", () => {
  const IMAGE = { image: image("web-105") };
  const blind = (cloud) => cloud.addFault({ type: "api-error", method: "GET", count: 1000 });

  test.each(["alone", "before an apply", "after an apply"])("a release %s gives way to a hotfix", async (when) => {
    const cloud = await hotfixInFreeze();
    const apply = () => cloud.apply(madeGroup({ labels: { tier: "front" } }, BAKES_AND_FREEZES));
    blind(cloud);

    if (when === "after an apply") await apply();
    const receipt = await start(cloud, IMAGE);
    if (when === "before an apply") await apply();
    cloud.clearFaults();
    await cloud.advance("10h");

    expect(running(cloud)).toEqual({ "web-104 fix": 3 });
    expect(cloud.outcomeOf(receipt)).toMatchObject({ state: "failed", reason: "HotfixUnderWay" });
  });

  test("a release that meets a pause fails, and does not ship on resume", async () => {
    const cloud = await shopWith(madeGroup({}, BAKES));
    await start(cloud, { metadata: { tag: "2" } });
    await cloud.advance("5m");
    await steer(cloud, "pause");
    blind(cloud);

    const receipt = await start(cloud, IMAGE);
    cloud.clearFaults();
    await cloud.advance("1h");
    expect(cloud.statusOf("web").activity).toBe("held");
    await steer(cloud, "resume");

    expect(running(cloud)).toEqual({ "web-104 2": 3 });
    expect(cloud.outcomeOf(receipt)).toMatchObject({ state: "failed", reason: "RolloutPaused" });
  });

  test("an apply does not stop a hotfix", async () => {
    const cloud = await shopWith(madeGroup({}, FREEZES));
    await cloud.advance("2h");
    blind(cloud);

    await start(cloud, HOTFIX);
    await cloud.apply(madeGroup(IMAGE, FREEZES));
    cloud.clearFaults();
    await cloud.advance("1h");

    expect(running(cloud)).toEqual({ "web-105 fix": 3 });
  });

  test("a hotfix leaves a paused apply for the next release", async () => {
    const cloud = await shopWith(madeGroup());
    blind(cloud);

    await cloud.apply(madeGroup(IMAGE));
    await cloud.send({ type: "rollout.pause", group: "web" });
    await start(cloud, HOTFIX);
    cloud.clearFaults();
    await cloud.advance("1h");
    expect(running(cloud)).toEqual({ "web-104 fix": 3 });
    expect(cloud.statusOf("web").warnings).toEqual([expect.stringContaining("not what spec.template describes")]);

    await release(cloud, { metadata: { tag: "2" } });
    expect(running(cloud)).toEqual({ "web-105 2": 3 });
  });

  test.each([
    ["a hotfix takes no release through a freeze", FREEZES, [IMAGE, HOTFIX], "web-104 fix"],
    ["a release does not stop a hotfix", FREEZES, [HOTFIX, IMAGE], "web-104 fix"],
    [
      "a release does not lift a pause",
      {},
      [IMAGE, { type: "rollout.pause" }, { metadata: { tag: "2" } }],
      "web-104 -",
    ],
  ])("%s", async (_name, options, commands, expected) => {
    const cloud = await shopWith(madeGroup({}, options));
    await cloud.advance("2h");
    cloud.addFault({ type: "api-error", method: "GET", count: 1000 });

    for (const command of commands) await start(cloud, command);
    cloud.clearFaults();
    await cloud.advance("1h");

    expect(running(cloud)).toEqual({ [expected]: 3 });
  });
});
