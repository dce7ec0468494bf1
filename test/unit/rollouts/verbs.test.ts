import { describe, expect, test } from "vitest";
import { MINUTE } from "../../../shared/time/duration.ts";
import { PROJECT, ZONE } from "../../support/cloud.ts";
import { BAKED, GATED, given, STRATEGIES, WAYS } from "./support.ts";

const TWO_GATES = { steps: [{ canary: 1 }, { approve: true }, { approve: true }] };
const SUPERSEDED = { accepted: false, reason: "Superseded" };

describe("start", () => {
  test("an older build cannot replace a newer one, whichever was sent first", async () => {
    const { start, delayed, rollout, stateOf } = await given();
    const newest = await delayed("start", { template: "v9", sequence: 9 });
    await start("v8", { sequence: 8 });

    expect(stateOf(await start("v7", { sequence: 7 }))).toBe("superseded");
    await newest();
    expect(rollout().template).toBe("v9");
  });

  test("a late one loses, and a repeat joins the rollout under way", async () => {
    const { start, delayed } = await given();
    const late = await delayed("start", { template: "v2" });
    const { revision } = await start("v3");

    expect(await late()).toMatchObject(SUPERSEDED);
    expect(await start("v3")).toMatchObject({ accepted: true, revision });
  });

  test("survives the next apply, and so does undo", async () => {
    const { cloud, manifest, ship, tell, reach, templates } = await given();
    await ship("v2");
    await cloud.apply(manifest());
    await cloud.advance("2m");
    expect(templates()).toEqual({ v2: 4 });

    await cloud.apply(manifest({ template: "v2" }));
    await tell("undo");
    await reach("RolledBack");
    await cloud.apply(manifest({ template: "v2" }));
    await cloud.advance("2m");
    expect(templates()).toEqual({ v1: 4 });
  });

  test("an unknown template, a barred webhook host and a group that is only observed are refused", async () => {
    const { cloud, manifest, start } = await given();
    cloud.addTemplate("gone");
    cloud.simulator.deleteTemplate(PROJECT, "gone");
    const rollout = { ...BAKED, checks: [{ name: "smoke", webhook: "https://checks.example.org/web" }] };

    expect((await start("gone")).reason).toBe("UnknownTemplate");
    expect((await cloud.apply(manifest({ template: "gone" }))).reason).toBe("UnknownTemplate");
    expect((await cloud.apply(manifest({ template: "v2", rollout }))).reason).toBe("WebhookHostNotAllowed");
    await cloud.apply(manifest({ management: { policies: ["Observe"] } }));
    expect((await start("v2")).reason).toBe("NotPermitted");
    await cloud.advance("2m");
    expect(cloud.writes).toEqual([]);
    expect(cloud.webhookCalls).toEqual([]);
  });

  test("a failed template stays failed until retry, and its command keeps that outcome", async () => {
    const { cloud, start, tell, reach, history, stateOf } = await given();
    const first = await start("bad");
    expect(stateOf(first)).toBe("working");
    expect((await tell("retry")).reason).toBe("NothingToRetry");
    await reach("RolledBack");
    expect((await start("bad")).reason).toBe("RolledBack");

    cloud.addTemplate("bad");
    const second = await tell("retry");
    await reach("Succeeded");
    await cloud.settle();
    expect([stateOf(first), stateOf(second)]).toEqual(["failed", "done"]);
    expect(history()).toEqual(["v1 Succeeded", "bad Failed", "bad Succeeded"]);
  });
});

describe("promote", () => {
  test("two people who approve one gate open one gate, and an early approval is not banked", async () => {
    const { cloud, start, tell, delayed, reach, rollout, templates, stateOf } = await given({ rollout: TWO_GATES });
    const receipt = await start("v2");
    const early = await delayed("promote");
    await reach("AwaitingApproval");
    await cloud.settle();
    expect(stateOf(receipt)).toBe("held");
    expect((await early()).reason).toBe("NoGate");

    const second = await delayed("promote");
    await tell("promote");
    expect((await second()).reason).toBe("NoGate");
    expect((await tell("promote", { step: 2 })).reason).toBe("NoGate");
    await cloud.advance("3m");
    expect(rollout()).toMatchObject({ phase: "AwaitingApproval", step: 3 });
    expect(templates()).toEqual({ v1: 3, v2: 1 });
  });

  test("does not cancel a pause that it overtook", async () => {
    const { start, tell, delayed, reach, rollout } = await given({ rollout: TWO_GATES });
    await start("v2");
    await reach("AwaitingApproval");
    const pause = await delayed("pause");
    await tell("promote");

    await pause();
    await reach("Paused", "1m");
    expect(rollout().reason).toBe("PausedByUser");
  });

  test("--full still rolls a failing template back", async () => {
    const { start, tell, reach, templates } = await given();
    await start("bad");
    await tell("promote", { full: true });
    await reach("RolledBack");
    expect(templates()).toEqual({ v1: 4 });
  });
});

describe.each(WAYS)("$strategy, $switches switches", (way) => {
  test.each(["rollout", "group"])("%s pause halts the last stretch, and resume finishes it", async (scope) => {
    const { cloud, start, reach, templates, stateOf } = await given({
      ...way,
      size: 5,
      location: ZONE,
      rollout: { steps: [{ canary: 1 }] },
    });
    const receipt = await start("v2");
    await cloud.advanceUntil(() => templates().v2 === 2);

    const pause = await cloud.send({ type: `${scope}.pause`, group: "web" });
    await cloud.advance("5m");
    expect(templates()).toEqual({ v1: 3, v2: 2 });
    expect([stateOf(pause), stateOf(receipt)]).toEqual(["done", "held"]);

    await cloud.send({ type: `${scope}.resume`, group: "web" });
    await reach("Succeeded");
    expect(templates()).toEqual({ v2: 5 });
  });

  test("abort goes through in a paused group, and hands the update policy back", async () => {
    const { cloud, start, tell, baking, reach, templates, stateOf } = await given(way);
    const policy = cloud.managerOf("web").updatePolicy;
    const receipt = await start("v2");
    await baking();
    await cloud.send({ type: "group.pause", group: "web" });

    const abort = await tell("abort");
    await reach("RolledBack");
    await cloud.advance("1m");

    expect(templates()).toEqual({ v1: 4 });
    expect(cloud.managerOf("web").updatePolicy).toEqual(policy);
    expect([stateOf(abort), stateOf(receipt)]).toEqual(["done", "failed"]);
    expect((await cloud.send({ type: "group.resume", group: "web" })).accepted).toBe(true);
  });
});

test("a pause stops the bake's clock, and a late resume does not end it", async () => {
  const { cloud, start, tell, delayed, baking, templates } = await given();
  await start("v2");
  await baking();
  const resume = await delayed("resume");
  await tell("pause");
  expect(await resume()).toMatchObject(SUPERSEDED);
  await cloud.advance("25m");

  await tell("resume");
  const resumedAt = cloud.now;
  await cloud.advanceUntil(() => templates().v2 > 1);
  expect(cloud.now - resumedAt).toBeGreaterThan(4 * MINUTE);
});

test("a late retry does not reverse an abort, and verbs for another revision are turned away", async () => {
  const { start, tell, delayed, history } = await given();
  await start("v2");
  await start("v3");
  expect(await tell("abort", { rollout: 2 })).toMatchObject(SUPERSEDED);
  expect((await tell("abort", { rollout: 9 })).reason).toBe("NoRollout");
  await tell("pause");
  const retry = await delayed("retry");
  await tell("abort", { rollout: 3 });

  expect(await retry()).toMatchObject(SUPERSEDED);
  expect(history()).toEqual(["v1 Succeeded", "v2 Superseded", "v3 Aborted"]);
});

describe.each(STRATEGIES)("undo, %s", (strategy) => {
  test("goes back one release however often it is sent, and --to-revision goes to any that finished", async () => {
    const { cloud, ship, tell, reach, templates, history, stateOf } = await given({ strategy, size: 2 });
    const undo = async (fields = {}) => {
      const receipt = await tell("undo", fields);
      await reach("RolledBack");
      await cloud.settle();
      return [stateOf(receipt), templates()];
    };
    expect((await tell("undo")).reason).toBe("NoRollbackTarget");
    await ship("v2");
    await ship("v3");

    expect(await undo()).toEqual(["done", { v2: 2 }]);
    expect(await undo()).toEqual(["done", { v2: 2 }]);
    expect(await undo({ toRevision: 1 })).toEqual(["done", { v1: 2 }]);
    expect(history()).toEqual(["v1 Succeeded", "v2 Undone", "v3 Undone"]);
    expect(await undo({ toRevision: 3 })).toEqual(["done", { v3: 2 }]);
    expect(history()).toEqual(["v1 Succeeded", "v2 Undone", "v3 Succeeded"]);
  });

  test("cannot ship a revision that never finished", async () => {
    const { ship, start, tell, reach, templates } = await given({ strategy, size: 2, rollout: GATED });
    await ship("v2");
    await start("v3");
    await reach("AwaitingApproval");
    await tell("undo", { toRevision: 1 });
    await reach("RolledBack");

    expect(templates()).toEqual({ v1: 2 });
    expect((await tell("undo", { toRevision: 3 })).reason).toBe("NoRollbackTarget");
  });
});

test("restart takes each VM down once, one at a time, and an older abort does not call it off", async () => {
  const { cloud, tell, delayed, healthy, stateOf } = await given();
  const serving = healthy();
  const abort = await delayed("abort");

  const receipt = await tell("restart");
  expect(await abort()).toMatchObject(SUPERSEDED);
  await cloud.settle();

  expect(cloud.vms("web").map((vm) => vm.startCount)).toEqual([2, 2, 2, 2]);
  expect(serving.min).toBe(3);
  expect(stateOf(receipt)).toBe("done");
});
