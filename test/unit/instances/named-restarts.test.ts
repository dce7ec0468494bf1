import { describe, expect, test } from "vitest";
import { changeIntent } from "../../../shared/decide/commands/change-intent.ts";
import { outcomeOf } from "../../../shared/decide/views/outcome.ts";
import { acceptCommand } from "../../../shared/engine/handlers/accept.ts";
import { dbGroup, sandboxWith, webGroup } from "../../support/cloud.ts";
import {
  CAUGHT_UP,
  DESTROY,
  DRAIN,
  describeBothWays,
  story,
  trackHealthy,
  waitingFor,
} from "../../support/stateful.ts";

const restart = (cloud, ...names) => cloud.send({ type: "instance.restart", group: "db", names });
const replace = (cloud, ...names) => cloud.send({ type: "instance.replace", group: "db", names });
const GATED = { rollout: { steps: [{ canary: 1 }, { approve: true }] } };

/** Publishes now, and gives the way to deliver it later. */
function sendLate(cloud, type, ...names) {
  const publishedAt = cloud.now;
  return async () => {
    const text = JSON.stringify({ type, group: cloud.keyOf("db"), names });
    const delivery = { topic: "drover-instances", messageId: "late", publishTime: publishedAt, body: { text } };
    await acceptCommand(cloud.world.ports, delivery);
    await cloud.settle();
    return cloud.world.store.getReceipt("drover-instances", "late");
  };
}

describeBothWays("named VMs", (start) => {
  test("restart in the group's order, through its hooks and within its budget, and no other does", async () => {
    const disruption = { order: ["db-2"], before: { webhook: DRAIN }, after: { webhook: CAUGHT_UP } };
    const cloud = await start(dbGroup({ disruption }));
    for (const hook of [DRAIN, CAUGHT_UP]) cloud.onWebhook(hook, 200);
    const healthy = trackHealthy(cloud, "db");

    const receipt = await restart(cloud, "db-0", "db-2", "db-0");
    await cloud.advance("10s");
    expect(waitingFor(cloud, "db", "db-0")).toBe("its turn, after db-2");
    await cloud.waitFor(receipt);

    expect(cloud.outcomeOf(receipt).state).toBe("done");
    expect(story(cloud, "db")).toEqual(["restarted db-2", "restarted db-0"]);
    const hooks = cloud.webhookCalls.map(({ phase, instances }) => `${phase} ${instances}`);
    expect(hooks).toEqual(["before db-2", "after db-2", "before db-0", "after db-0"]);
    expect(healthy.min).toBe(2);
  });

  test("are replaced with their disks, and the receipt says what stays", async () => {
    const cloud = await start(dbGroup());

    const receipt = await replace(cloud, "db-1");
    await cloud.settle();

    expect(receipt.message).toBe(
      "db-1 will be replaced; that keeps disk db-data-1 of db-1, and loses the data on any other disk",
    );
    expect(story(cloud, "db")).toEqual(["recreated db-1"]);
    expect(cloud.vm("db", "db-1")).toMatchObject({ healthy: true, disks: { data: "db-data-1" } });
    expect(cloud.outcomeOf(receipt).state).toBe("done");
  });

  test("of a stateless group are replaced one at a time, whatever Compute calls the new ones", async () => {
    const cloud = await start(webGroup());
    const names = cloud.vms("web").map(({ name }) => name);
    const healthy = trackHealthy(cloud, "web");

    const receipt = await cloud.send({ type: "instance.replace", group: "web", names: names.slice(0, 2) });
    await cloud.settle();

    const gone = cloud.vmLog("web", "recreated", "deleted").map(({ vm }) => vm);
    expect(gone.sort()).toEqual(names.slice(0, 2).sort());
    expect([healthy.min, cloud.outcomeOf(receipt).state]).toEqual([2, "done"]);
    expect(receipt.message).toContain("nothing is preserved");
  });

  test("wait for a rollout, and take no template past its gate", async () => {
    const cloud = await start(dbGroup(GATED));
    await cloud.send({ type: "rollout.start", group: "db", template: "v2" });
    await cloud.settle();
    cloud.forget();

    const receipts = [await restart(cloud, "db-0", "db-1"), await replace(cloud, "db-2")];
    await cloud.advance("1h");
    expect(story(cloud, "db")).toEqual([]);
    expect(receipts[1].message).toContain("it waits for the rollout to end");
    expect(receipts.map((receipt) => cloud.outcomeOf(receipt).state)).toEqual(["held", "held"]);

    await cloud.send({ type: "rollout.abort", group: "db" });
    await cloud.settle();
    expect(story(cloud, "db")).toEqual(["recreated db-0", "restarted db-1", "recreated db-2"]);
    expect(cloud.templatesOf("db")).toEqual({ v1: 3 });
    expect(receipts.map((receipt) => cloud.outcomeOf(receipt).state)).toEqual(["done", "done"]);
  });
});

describe("commands that meet", () => {
  test("for different VMs all last, and for one VM the replacement answers the restart", async () => {
    const cloud = await sandboxWith(dbGroup({ size: 4 }));
    const healthy = trackHealthy(cloud, "db");

    const receipts = [await restart(cloud, "db-0", "db-1"), await replace(cloud, "db-1"), await restart(cloud, "db-0")];
    receipts.push(await restart(cloud, "db-2"));
    await cloud.settle();

    expect(story(cloud, "db")).toEqual(["restarted db-0", "recreated db-1", "restarted db-2"]);
    expect(receipts.map((receipt) => cloud.outcomeOf(receipt).state)).toEqual(["done", "done", "done", "done"]);
    expect(healthy.min).toBe(3);
  });

  test("with rollout restart take each VM down once", async () => {
    const cloud = await sandboxWith(dbGroup());

    await cloud.send({ type: "rollout.restart", group: "db" });
    await replace(cloud, "db-1");
    await restart(cloud, "db-2");
    await cloud.settle();

    expect(story(cloud, "db")).toEqual(["restarted db-0", "recreated db-1", "restarted db-2"]);
  });

  test("a repeated message does nothing, and a new one restarts again", async () => {
    const cloud = await sandboxWith(dbGroup());

    for (const id of ["one", "one", "two"]) {
      await cloud.send({ type: "instance.restart", group: "db", names: ["db-1"], id });
      await cloud.settle();
    }

    expect(story(cloud, "db")).toEqual(["restarted db-1", "restarted db-1"]);
  });

  test.each([
    ["restart", "restart", ["restarted db-0", "restarted db-1"]],
    ["restart", "replace", ["recreated db-0", "restarted db-1"]],
    ["replace", "replace", ["recreated db-0", "recreated db-1"]],
    ["replace", "restart", ["restarted db-0", "recreated db-0", "recreated db-1"]],
  ])("a late %s after a newer %s does only what is still to do", async (late, newer, expected) => {
    const cloud = await sandboxWith(dbGroup());
    const deliver = sendLate(cloud, `instance.${late}`, "db-0", "db-1");
    await cloud.advance("1s");
    await cloud.send({ type: `instance.${newer}`, group: "db", names: ["db-0"] });
    await cloud.settle();

    const receipt = await deliver();

    expect(story(cloud, "db")).toEqual(expected);
    expect(cloud.outcomeOf(receipt).state).toBe("done");
  });

  test("an abort calls off the rest, also of a command that comes late, and leaves a finished one done", async () => {
    const cloud = await sandboxWith(dbGroup());
    const finished = await restart(cloud, "db-0");
    await cloud.settle();
    const deliver = sendLate(cloud, "instance.restart", "db-2");
    const receipt = await replace(cloud, "db-1", "db-2");
    await cloud.advanceUntil(() => cloud.vmLog("db", "recreated").length > 0);

    await cloud.send({ type: "rollout.abort", group: "db" });

    expect(await deliver()).toMatchObject({ reason: "Superseded" });
    expect(story(cloud, "db")).toEqual(["restarted db-0", "recreated db-1"]);
    expect(cloud.outcomeOf(receipt)).toMatchObject({ state: "failed", reason: "Aborted" });
    expect(cloud.outcomeOf(finished).state).toBe("done");
  });
});

describe("the review", () => {
  test("refuses the whole command for a name that the group lacks", async () => {
    const cloud = await sandboxWith(dbGroup());

    expect(await replace(cloud, "db-0", "db1", "cache")).toMatchObject({
      reason: "UnknownVm",
      message: "the group has no VM db1; did you mean db-1?\nthe group has no VM cache; it has db-0, db-1, db-2",
    });
    await cloud.advance("10m");
    expect(cloud.writes).toEqual([]);
  });

  test("that could not read Compute is made by the first pass that can", async () => {
    const cloud = await sandboxWith(dbGroup());
    cloud.addFault({ type: "api-error", status: 503 });
    const [mistyped, good] = [await replace(cloud, "db-0", "db1"), await restart(cloud, "db-2")];
    cloud.clearFaults();
    await cloud.advance("20m");

    expect(story(cloud, "db")).toEqual(["restarted db-2"]);
    expect([mistyped.accepted, cloud.outcomeOf(mistyped).reason]).toEqual([true, "UnknownVm"]);
    expect(cloud.outcomeOf(good).state).toBe("done");
  });

  test("refuses a restart that could replace the VM, and the replacement that it names works", async () => {
    const cloud = await sandboxWith(dbGroup());
    await cloud.apply(dbGroup({ template: "v2" }));
    await cloud.settle();

    const refusal = await restart(cloud, "db-0");
    expect(refusal).toMatchObject({ reason: "MoreThanRestart", message: expect.stringContaining("instance replace") });
    expect((await replace(cloud, "db-0")).message).toContain("db-0 will get the group's template");
    await cloud.settle();
    expect(cloud.templatesOf("db")).toEqual({ v1: 2, v2: 1 });
  });

  test("refuses a restart that would detach a disk, and warns of that for a replacement", async () => {
    const cloud = await sandboxWith(dbGroup());
    await cloud.send({ type: "instance.remove", group: "db", names: ["db-2"], ...DESTROY });
    await cloud.settle();

    expect((await restart(cloud, "db-2")).message).toContain("would also give up disk db-data-2");
    expect((await replace(cloud, "db-2")).message).toContain("a pending config gives up disk db-data-2");
  });

  test("refuses to restart a stopped VM that nothing repairs, and the replacement that it names works", async () => {
    const manager = {
      autoHealingPolicies: undefined,
      instanceLifecyclePolicy: { defaultActionOnFailure: "DO_NOTHING" },
    };
    const cloud = await sandboxWith(dbGroup({ manager }));
    cloud.request("POST", `${cloud.locationPath("db")}/instances/db-1/stop`);
    await cloud.advance("10m");

    expect((await restart(cloud, "db-1")).reason).toBe("NotRunning");
    await replace(cloud, "db-1");
    await cloud.advance("10m");
    expect(cloud.vm("db", "db-1").healthy).toBe(true);
  });

  test("refuses it without the Update policy", async () => {
    const cloud = await sandboxWith(dbGroup());
    await cloud.apply(dbGroup({ management: { policies: ["Observe"] } }));

    expect([(await restart(cloud, "db-0")).reason, (await replace(cloud, "db-0")).reason]).toEqual([
      "NotPermitted",
      "NotPermitted",
    ]);
  });
});

describe("meanwhile", () => {
  const NIGHTS = { name: "nights", start: "0 13 * * *", duration: "1h", size: 0 };

  test.each(["stop", "suspend"])(
    "a VM that sleeps by %s is given up or refused, and never called done",
    async (standby) => {
      const cloud = await sandboxWith(dbGroup({ disruption: { minReady: "1h" }, schedules: [{ ...NIGHTS, standby }] }));
      const receipt = await replace(cloud, "db-0", "db-1");
      await cloud.advanceUntil(() => cloud.vm("db", "db-1").pool !== "running");
      await cloud.advance("5m");

      expect((await restart(cloud, "db-1")).reason).toBe("Asleep");
      await cloud.advance("4h");
      expect(cloud.vmLog("db", "recreated", "restarted").map(({ vm }) => vm)).toEqual(["db-0"]);
      expect(cloud.outcomeOf(receipt)).toMatchObject({ state: "failed", reason: "Asleep" });
      const skipped = cloud.events.filter(({ type }) => type === "drover.instances.skipped");
      expect(skipped).toMatchObject([{ data: { instances: ["db-1"], severity: "warning" } }]);
    },
  );

  test("a pause holds it until the resume", async () => {
    const cloud = await sandboxWith(dbGroup());
    await cloud.send({ type: "group.pause", group: "db" });

    const receipt = await restart(cloud, "db-1");
    await cloud.advance("1h");
    expect(receipt.message).toBe("db-1 will be restarted; it waits for drover resume");
    expect([cloud.writes, cloud.outcomeOf(receipt).state]).toEqual([[], "held"]);

    await cloud.send({ type: "group.resume", group: "db" });
    await cloud.settle();
    expect([story(cloud, "db"), cloud.outcomeOf(receipt).state]).toEqual([["restarted db-1"], "done"]);
  });

  test("a restart that lost the Update policy is not done the moment that it is given back", async () => {
    const cloud = await sandboxWith(dbGroup());
    await cloud.send({ type: "group.pause", group: "db" });
    const receipts = [await restart(cloud, "db-1"), await cloud.send({ type: "rollout.restart", group: "db" })];
    await cloud.apply(dbGroup({ management: { policies: ["Observe"] } }));
    await cloud.send({ type: "group.resume", group: "db" });
    await cloud.settle();

    const times = { at: cloud.now, now: cloud.now };
    const { record } = changeIntent(cloud.recordOf("db"), { type: "group.apply", manifest: dbGroup() }, times);

    expect(receipts.map((receipt) => cloud.outcomeOf(receipt).state)).toEqual(["held", "held"]);
    expect(receipts.map((receipt) => outcomeOf(record, receipt).state)).toEqual(["working", "working"]);
  });

  test("in a freeze it goes ahead, without the release that the freeze holds", async () => {
    const freeze = [{ start: "0 12 * * *", duration: "8h" }];
    const cloud = await sandboxWith(dbGroup({ rollout: { ...GATED.rollout, freeze } }));
    await cloud.send({ type: "rollout.start", group: "db", template: "v2" });

    const receipt = await replace(cloud, "db-1");
    await cloud.advance("30m");

    expect([story(cloud, "db"), cloud.templatesOf("db")]).toEqual([["recreated db-1"], { v1: 3 }]);
    expect(cloud.outcomeOf(receipt).state).toBe("done");
  });

  test("a VM that never became healthy can be replaced, and is not called done while it stays so", async () => {
    const autoHealingPolicies = [{ healthCheck: "alive", initialDelaySec: 3600 }];
    const cloud = await sandboxWith(dbGroup({ manager: { autoHealingPolicies } }));
    cloud.addTemplate("sick", { health: "failing" });
    await cloud.apply(dbGroup({ template: "sick", manager: { autoHealingPolicies } }));
    await cloud.settle();
    const first = await replace(cloud, "db-0", "db-1");
    await cloud.advance("25m");
    expect(cloud.outcomeOf(first)).toMatchObject({ state: "failed", reason: "TimedOut" });

    await cloud.apply(dbGroup({ manager: { autoHealingPolicies } }));
    await replace(cloud, "db-0");
    await cloud.advance("15m");

    expect(story(cloud, "db")).toEqual(["recreated db-0", "recreated db-0", "recreated db-1"]);
    expect(cloud.vms("db").every(({ healthy }) => healthy)).toBe(true);
  });
});
