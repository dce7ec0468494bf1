import { expect, test } from "vitest";
import { MAX_SEQUENCE_NAMES } from "../../../shared/decide/commands/sequences.ts";
import { group, keyOf, sandboxWith } from "../../support/cloud.ts";
import { deliverLate } from "../../support/late.ts";

const web = (options = {}) =>
  group({ template: "v1", size: 2, manager: { updatePolicy: { type: "PROACTIVE" } }, ...options });
const start = (template, flags) => ({ type: "rollout.start", group: keyOf(web()), template, ...flags });
const HUGE = 999_999_999;

async function settledWeb() {
  const cloud = await sandboxWith(web());
  await cloud.advance("10m");
  return cloud;
}

async function templatesAtRest(cloud) {
  await cloud.advance("30m");
  return cloud.templatesOf("web");
}

test("two workflows that name their sequences each count for themselves", async () => {
  const cloud = await settledWeb();

  await cloud.send(start("v2", { sequence: 105, sequenceName: "release" }));
  await cloud.apply(web({ size: 3 }), { sequence: 17, sequenceName: "constructor" });
  const stale = await cloud.send(start("v3", { sequence: 104, sequenceName: "release" }));

  expect(stale).toMatchObject({ reason: "Superseded", message: expect.stringContaining("105 of sequence release") });
  expect(await templatesAtRest(cloud)).toEqual({ v2: 3 });
});

test("unnamed numbers share one sequence, and both ways out that the refusal gives work", async () => {
  const cloud = await settledWeb();
  await cloud.send(start("v2", { sequence: 105 }));

  const refused = await cloud.apply(web({ size: 3 }), { sequence: 17 });
  expect(refused).toMatchObject({
    reason: "Superseded",
    message: expect.stringMatching(/--sequence-name.*--reset-seq/),
  });
  expect(await templatesAtRest(cloud)).toEqual({ v2: 2 });

  await cloud.apply(web({ size: 3 }), { sequence: 17, sequenceName: "infra" });
  expect(await templatesAtRest(cloud)).toEqual({ v2: 3 });
  await cloud.apply(web({ size: 4 }), { sequence: 17, resetSequence: true });
  expect(await templatesAtRest(cloud)).toEqual({ v2: 4 });
});

test.each([undefined, "release"])("a mistyped number in sequence %s is reset for good", async (sequenceName) => {
  const cloud = await settledWeb();
  await cloud.send(start("v2", { sequenceName, sequence: HUGE }));
  await cloud.advance("1m");

  await cloud.send(start("v3", { sequenceName, sequence: 18, resetSequence: true }));
  const fromBefore = await deliverLate(cloud, 30, start("v2", { sequenceName, sequence: HUGE + 1 }));
  const lower = await cloud.send(start("v2", { sequenceName, sequence: 17 }));
  await cloud.send(start("v4", { sequenceName, sequence: 19 }));

  expect([fromBefore.reason, lower.reason]).toEqual(["Superseded", "Superseded"]);
  expect(await templatesAtRest(cloud)).toEqual({ v4: 2 });
});

test("a reset that comes late does not take back a newer build", async () => {
  const cloud = await settledWeb();
  await cloud.send(start("v3", { sequence: 19 }));

  await deliverLate(cloud, 30, start("v2", { sequence: 18, resetSequence: true }));
  await cloud.send(start("v2", { sequence: 18 }));

  expect(await templatesAtRest(cloud)).toEqual({ v3: 2 });
});

test("a later build overrules newer commands of its own name only", async () => {
  const cloud = await settledWeb();
  await deliverLate(cloud, 60, start("v2", { sequence: 5, sequenceName: "release" }));

  await deliverLate(cloud, 90, start("v3", { sequence: 6, sequenceName: "release" }));
  expect(await templatesAtRest(cloud)).toEqual({ v3: 2 });

  await cloud.send(start("v4", { sequence: 1, sequenceName: "hotfix" }));
  await deliverLate(cloud, 30, start("v5", { sequence: 7, sequenceName: "release" }));
  expect(await templatesAtRest(cloud)).toEqual({ v4: 2 });
});

test("a reset on a command that is refused resets nothing", async () => {
  const cloud = await settledWeb();
  await cloud.send(start("v2", { sequence: 105 }));

  const refused = await cloud.apply(web({ name: "web", manager: { targetSizePolicy: { mode: "BULK" } } }), {
    resetSequence: true,
  });
  await cloud.send(start("v3", { sequence: 1 }));

  expect(refused.accepted).toBe(false);
  expect(await templatesAtRest(cloud)).toEqual({ v2: 2 });
});

test("the names are bounded, and a reset with no number frees one", async () => {
  const cloud = await settledWeb();
  for (let index = 0; index < MAX_SEQUENCE_NAMES; index += 1) {
    await cloud.apply(web(), { sequence: 1, sequenceName: `job-${index}` });
  }
  const another = start("v2", { sequence: 1, sequenceName: "another" });

  expect(await cloud.send(another)).toMatchObject({ reason: "TooManySequences" });
  expect((await cloud.apply(web(), { sequence: 1 })).accepted).toBe(true);
  await cloud.apply(web(), { sequenceName: "job-3", resetSequence: true });
  await cloud.send(another);

  expect(await templatesAtRest(cloud)).toEqual({ v2: 2 });
  expect(Object.keys(cloud.recordOf("web").intent.sequences)).toHaveLength(MAX_SEQUENCE_NAMES + 1);
});

test("a name with no number is refused", async () => {
  const cloud = await settledWeb();

  const receipt = await cloud.send(start("v2", { sequenceName: "release" }));

  expect(receipt).toMatchObject({ reason: "Invalid", message: expect.stringContaining("add --sequence") });
});
