import { expect, test } from "vitest";
import { memoryStore } from "../../../sandbox/memory/store.ts";
import { TOPICS } from "../../../shared/model/commands.ts";
import { group, keyOf, webGroup } from "../../support/cloud.ts";
import {
  applied,
  copiesIn,
  GLOBAL,
  image,
  madeGroup,
  QUICK,
  release,
  shopWith,
  start,
  tallyOf,
  templatesIn,
} from "./support.ts";

const tagOf = (vm) => vm.metadata.tag;
const ONE_VM = { size: 1, location: "us-central1-a" };

async function releaseTags(cloud, from, to, name = "web") {
  for (let tag = from; tag <= to; tag++) await release(cloud, { metadata: { tag: String(tag) } }, name);
}

async function undo(cloud, toRevision) {
  const receipt = await cloud.send({ type: "rollout.undo", group: "web", toRevision });
  await cloud.settle();
  return receipt;
}

test.each([
  ["spec.template", madeGroup({}, ONE_VM)],
  ["a named template", webGroup({ ...ONE_VM, rollout: QUICK })],
])("after 50 releases over %s, ten templates are left, and undo reaches each", async (_name, manifest) => {
  const cloud = await shopWith(manifest);
  cloud.addTemplate("web-0123456789abcdef");
  let most = 0;

  for (let tag = 1; tag <= 50; tag++) {
    await releaseTags(cloud, tag, tag);
    most = Math.max(most, copiesIn(cloud).length);
  }

  expect([most, copiesIn(cloud).length]).toEqual([10, 10]);
  expect(templatesIn(cloud).map(({ name }) => name)).toEqual(
    expect.arrayContaining(["base", "v1", "web-0123456789abcdef"]),
  );
  await undo(cloud);
  expect(tallyOf(cloud, tagOf)).toEqual({ 49: 1 });
  for (let tag = 48; tag > 40; tag--) {
    await undo(cloud, tag + 1);
    expect(tallyOf(cloud, tagOf)).toEqual({ [tag]: 1 });
  }
  expect(await undo(cloud, 41)).toMatchObject({
    accepted: false,
    message: expect.stringContaining("(metadata tag 39 → 40) of revision 41 has been deleted"),
  });
});

test("the way back outlasts ten releases that fail", async () => {
  const cloud = await shopWith(madeGroup({}, ONE_VM));
  for (let tag = 1; tag <= 12; tag++) await release(cloud, { image: image("web-106"), metadata: { tag: String(tag) } });
  expect(copiesIn(cloud)).toHaveLength(11);

  await release(cloud, { image: image("web-105") });
  expect(copiesIn(cloud)).toHaveLength(11);
  await undo(cloud);

  expect(tallyOf(cloud)).toEqual({ "web-104": 1 });
});

test("groups of one name in two regions share no template, and delete only their own", async () => {
  const manifests = ["us-central1", "europe-west1"].map((location) => madeGroup({}, { location, size: 1 }));
  const [american, european] = manifests.map(keyOf);
  const cloud = await shopWith(manifests);
  await releaseTags(cloud, 1, 2, european);
  const theirs = Object.keys(cloud.recordOf(european).copies).map((path) => path.split("/").at(-1));

  await releaseTags(cloud, 1, 12, american);
  expect(copiesIn(cloud)).toHaveLength(13);
  await cloud.send({ type: "group.delete", group: american, allowDestroy: true });
  await cloud.settle();

  expect(copiesIn(cloud).sort()).toEqual(theirs.sort());
  expect(theirs).toHaveLength(3);
});

test("a template stays while a sleeping VM has it, and goes after that VM", async () => {
  const manifest = (targetStoppedSize) =>
    madeGroup({}, { ...ONE_VM, rollout: undefined, manager: { targetStoppedSize, standbyPolicy: { mode: "MANUAL" } } });
  const cloud = await shopWith(manifest(1));
  const [first] = copiesIn(cloud);
  const running = cloud.vms("web").find(({ pool }) => pool === "running");

  await releaseTags(cloud, 1, 11);
  cloud.edit("web", "recreateInstances", { instances: [`zones/${running.zone}/instances/${running.name}`] });
  await cloud.advance("20m");
  expect(cloud.vms("web").filter(({ template }) => template === first)).toMatchObject([{ pool: "stopped" }]);
  expect(copiesIn(cloud)).toContain(first);

  await applied(cloud, manifest(0));
  await cloud.advance("20m");
  expect(copiesIn(cloud)).not.toContain(first);
});

test("a template that another group uses, or that has lost its mark, is left, and fails nothing", async () => {
  const cloud = await shopWith(madeGroup({}, ONE_VM));
  await releaseTags(cloud, 1, 1);
  const [borrowed, replaced] = copiesIn(cloud);
  await applied(cloud, group({ name: "other", template: borrowed, size: 1 }));
  await releaseTags(cloud, 2, 2);
  cloud.addTemplate(replaced);

  await releaseTags(cloud, 3, 12);
  cloud.forget();
  await cloud.advance("3h");

  expect(templatesIn(cloud).map(({ name }) => name)).toEqual(expect.arrayContaining([borrowed, replaced]));
  expect(cloud.writes).toEqual([]);
  expect(cloud.statusOf("web")).toMatchObject({ activity: "settled", attention: undefined });
  await cloud.send({ type: "group.delete", group: "web", allowDestroy: true });
  await cloud.settle();
  expect(cloud.recordOf("web").intent.deletion.finishedAt).toBeDefined();
});

test("orphaning and taking the group up again delete none, and later releases push them out", async () => {
  const cloud = await shopWith(madeGroup({}, ONE_VM));
  await releaseTags(cloud, 1, 3);

  await cloud.send({ type: "group.delete", group: "web", orphan: true });
  await cloud.advance("2h");
  expect(copiesIn(cloud)).toHaveLength(4);

  await applied(cloud, madeGroup({ metadata: { tag: "3" } }, ONE_VM));
  await cloud.advance("5m");
  const inherited = copiesIn(cloud);
  expect(inherited).toHaveLength(4);

  await releaseTags(cloud, 4, 13);
  await cloud.advance("5m");
  expect(copiesIn(cloud)).toHaveLength(10);
  expect(copiesIn(cloud).filter((name) => inherited.includes(name))).toEqual([]);
});

test("a rollback target that someone deleted is made again", async () => {
  const cloud = await shopWith(madeGroup({}, { rollout: { steps: [{ canary: "100%" }, { approve: true }] } }));
  const [first] = copiesIn(cloud);
  await release(cloud, { image: image("web-105") });
  cloud.edit("web", { versions: [{ instanceTemplate: `${GLOBAL}/v1` }] });
  cloud.simulator.deleteTemplate("shop-prod", first);
  await cloud.advance("5s");

  await cloud.send({ type: "rollout.abort", group: "web" });
  await cloud.advance("30m");

  expect(cloud.templatesOf("web")).toEqual({ [first]: 3 });
});

test("a function that dies at any save of a release leaves one template, and none behind", async () => {
  for (let fatal = 1; fatal <= 8; fatal++) {
    const store = memoryStore();
    let saves = -Infinity;
    const save = (...args) => (++saves === fatal ? Promise.reject(new Error("killed")) : store.save(...args));
    const cloud = await shopWith(madeGroup({}, ONE_VM), { store: { ...store, save }, allowHandlerErrors: true });
    saves = 0;

    cloud.world.publishJson(TOPICS.rollouts, {
      type: "rollout.start",
      group: cloud.keyOf("web"),
      image: image("web-105"),
    });
    await cloud.advance("20m");
    expect([cloud.handlerErrors.length, tallyOf(cloud), copiesIn(cloud).length]).toEqual([1, { "web-105": 1 }, 2]);

    await cloud.send({ type: "group.delete", group: "web", allowDestroy: true });
    await cloud.settle();
    expect(copiesIn(cloud)).toEqual([]);
  }
});

test("a template whose making went unanswered is still deleted with the group", async () => {
  const cloud = await shopWith(madeGroup({}, ONE_VM));
  cloud.addFault({ type: "api-error", method: "POST", path: "instanceTemplates", when: "after" });

  await start(cloud, { image: image("web-105") });
  await cloud.send({ type: "group.delete", group: "web", allowDestroy: true });
  expect(copiesIn(cloud)).toHaveLength(2);
  await cloud.settle();

  expect(copiesIn(cloud)).toEqual([]);
});
