import { describe, expect, test } from "vitest";
import { dbGroup, keyOf, REGION, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";
import { deliverLate } from "../../support/late.ts";
import { CAUGHT_UP, describeBothWays, statuses } from "../../support/stateful.ts";

const NIGHT = { name: "nights", start: "0 19 * * *", end: "0 7 * * *" };
const EVENING = "2027-01-04T20:00:00Z";
const autoscaler = { autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas: 8 } };
const GATED = { steps: [{ canary: 1 }, { approve: true }] };

const web = (options = {}) => webGroup({ location: ZONE, size: options.autoscaler ? undefined : 4, ...options });
const nightly = (window, options = {}) => web({ schedules: [{ ...NIGHT, ...window }], ...options });
const orphan = (cloud, group = "web") => cloud.send({ type: "group.delete", group, orphan: true });
const restore = (cloud, group = "web") => cloud.send({ type: "group.delete", group, orphan: true, restore: true });

async function inWindow(manifest, start = sandboxWith) {
  const cloud = await start(manifest);
  await cloud.advanceTo(EVENING);
  cloud.forget();
  return cloud;
}

/** Returns at the very moment that a wait would. */
async function restored(cloud, group = "web") {
  const receipt = await restore(cloud, group);
  expect(receipt).toMatchObject({ accepted: true });
  await cloud.waitFor(receipt);
  expect(cloud.outcomeOf(receipt)).toMatchObject({ state: "done", reason: "Orphaned" });
  return receipt;
}

describeBothWays("--orphan --restore gives back", (start) => {
  test("the size that a window took, and no later window acts", async () => {
    const cloud = await inWindow(nightly({ size: 0 }), start);

    await restored(cloud);
    expect(cloud.managerOf("web").targetSize).toBe(4);
    const running = cloud.track("web", (vms) => vms.length);
    await cloud.advance("25h");

    expect(running).toEqual({ min: 4, max: 4 });
    expect(cloud.events.filter(({ type }) => type === "drover.group.orphaned")).toHaveLength(1);
  });

  test("an autoscaler that a window turned off, with VMs to scale from", async () => {
    const cloud = await inWindow(nightly({ size: 0 }, { autoscaler }), start);

    await restored(cloud);
    await cloud.advance("10m");

    expect(cloud.autoscalerOf("web").autoscalingPolicy.mode).toBe("ON");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 3 });
  });

  test("an autoscaler's bounds", async () => {
    const cloud = await inWindow(nightly({ min: 1, max: 2 }, { autoscaler }), start);

    await restored(cloud);

    expect(cloud.autoscalerOf("web").autoscalingPolicy).toMatchObject(autoscaler.autoscalingPolicy);
  });

  test.each([
    ["stopped", dbGroup({ schedules: [{ ...NIGHT, standby: "stop", size: 1 }] })],
    ["suspended in a region", dbGroup({ location: REGION, schedules: [{ ...NIGHT, standby: "suspend" }] })],
    ["stateless and stopped", nightly({ standby: "stop" }, { name: "db", size: 3 })],
  ])("the very VMs that were %s", async (_, manifest) => {
    const cloud = await inWindow(manifest, start);
    const identities = () => cloud.vms("db").map(({ id, disks }) => ({ id, disks }));
    const before = identities();

    await restored(cloud, "db");

    expect(statuses(cloud, "db")).toEqual({ RUNNING: 3 });
    expect(identities()).toEqual(before);
  });

  test("VMs that are only now being stopped", async () => {
    const cloud = await start(dbGroup());
    await cloud.send({ type: "schedule.override", group: "db", size: 0, for: "9h" });

    await restored(cloud, "db");
    await cloud.advance("30m");

    expect(statuses(cloud, "db")).toEqual({ RUNNING: 3 });
  });

  test("the update policy of a rollout at its gate, and moves no VM", async () => {
    const cloud = await start(web({ rollout: GATED }));
    const { updatePolicy } = cloud.managerOf("web");
    await cloud.apply(web({ rollout: GATED, template: "v2" }));
    await cloud.settle();

    const receipt = await restored(cloud);
    await cloud.advance("1h");

    expect(cloud.managerOf("web").updatePolicy).toEqual(updatePolicy);
    expect(cloud.templatesOf("web")).toEqual({ v1: 3, v2: 1 });
    expect(receipt.message).toMatch(/left unfinished.*1 on v2/);
  });
});

describe("it carries nothing else", () => {
  test("through a pause, with an apply waiting", async () => {
    const cloud = await inWindow(nightly({ size: 0 }));
    await cloud.send({ type: "group.pause", group: "web" });
    const namedPorts = [{ name: "http", port: 80 }];
    await cloud.apply(nightly({ size: 0 }, { size: 2, template: "v2", manager: { namedPorts } }));

    await restored(cloud);
    await cloud.advance("30m");

    expect(cloud.templatesOf("web")).toEqual({ v1: 4 });
    expect(cloud.writes.map(({ verb }) => verb)).toEqual(["resize"]);
  });

  test("to VMs that wake with a config and a removal waiting", async () => {
    const schedules = [{ ...NIGHT, standby: "stop" }];
    const cloud = await inWindow(dbGroup({ schedules }));
    await cloud.send({ type: "group.pause", group: "db" });
    await cloud.apply(dbGroup({ schedules, metadata: { role: "primary" } }));
    await cloud.send({
      type: "instance.remove",
      group: "db",
      names: ["db-2"],
      onRemove: "deleteInstance",
      allowDestroy: true,
    });

    await restored(cloud, "db");

    expect(cloud.vms("db")).toMatchObject(Array(3).fill({ status: "RUNNING", metadata: { role: "replica" } }));
  });

  test("but the size that only the window was covering", async () => {
    const cloud = await inWindow(nightly({ size: 0 }));
    await cloud.apply(nightly({ size: 0 }, { size: 6 }));

    await restored(cloud);

    expect(cloud.managerOf("web").targetSize).toBe(6);
  });

  test("and is refused where Google's updater would take over a stateful rollout", async () => {
    const db = (template) => dbGroup({ template, rollout: GATED, manager: { updatePolicy: { type: "PROACTIVE" } } });
    const cloud = await sandboxWith(db("v1"));
    await cloud.apply(db("v2"));
    await cloud.settle();
    cloud.forget();

    expect(await restore(cloud, "db")).toMatchObject({
      reason: "UpdatePending",
      message: expect.stringContaining("abort"),
    });
    await cloud.advance("30m");
    expect(cloud.writes).toEqual([]);

    await cloud.send({ type: "rollout.abort", group: "db" });
    await cloud.settle();
    await restored(cloud, "db");
    expect(cloud.templatesOf("db")).toEqual({ v1: 3 });
    expect(cloud.managerOf("db").updatePolicy.type).toBe("PROACTIVE");
  });

  test("and is refused in a group that is only watched", async () => {
    const cloud = await inWindow(nightly({ size: 0 }));
    await cloud.apply(nightly({ size: 0 }, { management: { policies: ["Observe"] } }));

    expect((await restore(cloud)).reason).toBe("NotPermitted");
    expect((await orphan(cloud)).message).not.toContain("--restore");
    await cloud.advance("30m");

    expect(cloud.writes).toEqual([]);
  });
});

test("a VM that a rollout has taken down is handed back through its hook", async () => {
  const db = (template) => dbGroup({ template, rollout: GATED, disruption: { after: { webhook: CAUGHT_UP } } });
  const cloud = await sandboxWith(db("v1"));
  cloud.onWebhook(CAUGHT_UP, 200);
  await cloud.apply(db("v2"));
  await cloud.advanceUntil(() => cloud.vms("db").some((vm) => !vm.healthy));

  await restored(cloud, "db");

  expect(cloud.webhookCalls).toHaveLength(1);
  expect(cloud.templatesOf("db")).toEqual({ v1: 2, v2: 1 });
});

test("with nothing borrowed it lets go at once", async () => {
  const cloud = await sandboxWith(web());

  expect(cloud.outcomeOf(await restore(cloud))).toMatchObject({ state: "done" });
  expect(cloud.writes).toEqual([]);
});

test("while it cannot finish it says so, takes no other work, and a plain orphan ends it", async () => {
  const cloud = await inWindow(nightly({ size: 0 }));
  cloud.addFault({ type: "api-error", path: "resize", status: 403, count: 1000 });

  const receipt = await restore(cloud);
  await cloud.advance("30m");

  expect(cloud.outcomeOf(receipt).state).toBe("failed");
  expect((await cloud.send({ type: "rollout.start", group: "web", template: "v2" })).reason).toBe("Deleting");
  expect((await cloud.send({ type: "group.delete", group: "web", allowDestroy: true })).reason).toBe("Deleting");
  expect(cloud.outcomeOf(await orphan(cloud)).state).toBe("done");
  expect(cloud.vms("web")).toEqual([]);
});

test("a newer apply calls it off, and an older one does not", async () => {
  const manifest = dbGroup({ schedules: [{ ...NIGHT, standby: "stop" }] });
  const cloud = await inWindow(manifest);
  const receipt = await restore(cloud, "db");

  expect((await deliverLate(cloud, 5, { type: "group.apply", manifest })).reason).toBe("Superseded");
  await cloud.apply(manifest);
  await cloud.advance("1h");

  expect(cloud.outcomeOf(receipt).state).toBe("superseded");
  expect(statuses(cloud, "db")).toEqual({ TERMINATED: 3 });
  await cloud.advance("12h");
  expect(statuses(cloud, "db")).toEqual({ RUNNING: 3 });
});

test("a group that someone deletes meanwhile is let go, and not made again", async () => {
  const cloud = await inWindow(nightly({ size: 0 }));
  cloud.request("DELETE", cloud.managerPath("web"));

  await restored(cloud);
  await cloud.advance("30m");

  expect(cloud.managerOf("web")).toBeUndefined();
});

describe("a plain orphan", () => {
  test("changes nothing, and the restore that it offers still works", async () => {
    const manifest = nightly({ size: 0 }, { autoscaler });
    const cloud = await inWindow(manifest);

    expect((await orphan(cloud)).message).toContain(`drover delete ${keyOf(manifest)} --orphan --restore`);
    await cloud.advance("1d");
    expect(cloud.writes).toEqual([]);

    await restored(cloud);
    await cloud.advance("10m");
    expect(cloud.autoscalerOf("web").autoscalingPolicy.mode).toBe("ON");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 3 });
    expect((await restore(cloud)).reason).toBe("NotManaged");
  });

  test("offers it for a week only", async () => {
    const cloud = await inWindow(nightly({ size: 0 }));
    await orphan(cloud);
    await cloud.advance("8d");

    expect((await restore(cloud)).reason).toBe("NotManaged");
    expect(cloud.vms("web")).toEqual([]);
  });

  test("gives the version name that a proportional rollout left, with which no VM is replaced", async () => {
    const cloud = await sandboxWith(web());
    await cloud.apply(web({ template: "v2" }));
    await cloud.settle();

    const { message } = await orphan(cloud);
    const [, name] = /Terraform.*version name "(.+?)" for v2/.exec(message);
    cloud.forget();
    const [{ instanceTemplate }] = cloud.managerOf("web").versions;
    cloud.edit("web", { versions: [{ name, instanceTemplate }], updatePolicy: { type: "PROACTIVE" } });
    await cloud.advance("1h");

    expect(name).toBe("revision-2");
    expect(cloud.vmLog("web")).toEqual([]);
  });
});

test("restore without orphan is refused, even with leave to destroy", async () => {
  const cloud = await sandboxWith(web());

  const receipt = await cloud.send({ type: "group.delete", group: "web", restore: true, allowDestroy: true });
  await cloud.advance("10m");

  expect(receipt).toMatchObject({ reason: "Invalid", message: expect.stringContaining("--orphan") });
  expect(cloud.vms("web")).toHaveLength(4);
});
