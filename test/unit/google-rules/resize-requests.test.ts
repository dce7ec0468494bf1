import { expect, test } from "vitest";
import { REGION, webGroup, ZONE } from "../../support/cloud.ts";
import { describeBothWays, namesIn, planOf, statuses } from "../../support/stateful.ts";

const instanceLifecyclePolicy = { defaultActionOnFailure: "DO_NOTHING" };
const web = ({ manager = {}, ...options } = {}) =>
  webGroup({
    location: ZONE,
    rollout: { steps: [{ canary: 1 }] },
    ...options,
    manager: { instanceLifecyclePolicy, ...manager },
  });
const synced = (cloud) => cloud.conditionOf("web", "Synced");

describeBothWays("a resize request", (start) => {
  /** Two more VMs for four hours. They stay queued until the faults are cleared. */
  async function requested(manifest = web()) {
    const cloud = await start(manifest);
    cloud.addFault({ type: "stock-out" });
    cloud.edit("web", "resizeRequests", { name: "job", resizeBy: 2, requestedRunDuration: { seconds: "14400" } });
    await cloud.advance("15m");
    return cloud;
  }

  test("Compute refuses a resize and a canary while it is accepted", async () => {
    const cloud = await requested();
    const canary = { instanceTemplate: "global/instanceTemplates/v2", targetSize: { fixed: 1 } };
    expect(() => cloud.edit("web", "resize?size=3")).toThrow("resize request");
    expect(() =>
      cloud.edit("web", { versions: [{ instanceTemplate: "global/instanceTemplates/v1" }, canary] }),
    ).toThrow("resize request");
  });

  test.each([
    ["zonal", web()],
    ["regional", web({ location: REGION, manager: { distributionPolicy: { targetShape: "ANY_SINGLE_ZONE" } } })],
  ])("in a %s group its VMs are left alone from the queue to the end of their run", async (_, manifest) => {
    const cloud = await requested(manifest);
    const members = namesIn(cloud, "web");
    await cloud.apply(manifest);
    await cloud.advance("1h");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 3, PENDING: 2 });
    expect(cloud.statusOf("web")).toMatchObject({ activity: "settled", drift: undefined });
    expect(cloud.statusOf("web").size.description).toContain("resize request job");

    cloud.clearFaults();
    await cloud.advance("3h");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 5 });
    expect(namesIn(cloud, "web")).toEqual(members);

    await cloud.advance("2h");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 3 });
    expect(cloud.statusOf("web").size.description).toBe("targetSize 3");
    expect(cloud.writes).toEqual([]);
  });

  test("a new size waits until it is cancelled", async () => {
    const cloud = await requested();
    expect((await planOf(cloud, web({ size: 6 }))).warnings.join()).toContain("resize request job");
    await cloud.apply(web({ size: 6 }));
    await cloud.advance("1h");
    expect(cloud.writes).toEqual([]);
    expect(cloud.statusOf("web").activity).toBe("held");
    expect(synced(cloud).reason).toBe("ResizeRequest");

    cloud.edit("web", "resizeRequests/job/cancel");
    cloud.clearFaults();
    await cloud.advance("15m");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 6 });
  });

  test("a schedule deletes none of its VMs, and does not bring them back after their run", async () => {
    const schedules = [{ name: "quiet", start: "0 13 * * *", duration: "6h", size: 1 }];
    const cloud = await requested(web({ schedules }));
    await cloud.apply(web({ schedules, size: undefined }));
    cloud.clearFaults();
    await cloud.advance("2h");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 5 });
    expect(synced(cloud).reason).toBe("ResizeRequest");

    await cloud.advance("3h");
    cloud.request("DELETE", `${cloud.managerPath("web")}/resizeRequests/job`);
    await cloud.advance("15m");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 1 });
    await cloud.advance("3h");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 3 });
  });

  test("a rollout waits for the end of their run", async () => {
    const cloud = await requested();
    await cloud.apply(web({ template: "v2" }));
    await cloud.advance("1h");
    cloud.clearFaults();
    await cloud.advance("3h");
    expect(cloud.templatesOf("web")).toEqual({ v1: 5 });
    expect(cloud.rolloutOf("web")).toMatchObject({ phase: "Paused", reason: "ResizeRequest" });

    await cloud.advance("2h");
    expect(cloud.templatesOf("web")).toEqual({ v2: 3 });
  });

  test("its VMs are still left alone once repairs are back on", async () => {
    const cloud = await requested();
    cloud.clearFaults();
    await cloud.advance("15m");
    await cloud.apply(web({ manager: { instanceLifecyclePolicy: { defaultActionOnFailure: "REPAIR" } } }));
    await cloud.advance("1h");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 5 });
  });
});

describeBothWays("a resize request that has succeeded", (start) => {
  const WINDOW = { name: "window", start: "0 14 * * *", duration: "4h" };

  /** Gives the names of its two VMs. */
  async function run(cloud, seconds) {
    const before = namesIn(cloud, "web");
    cloud.edit("web", "resizeRequests", { name: "job", resizeBy: 2, requestedRunDuration: seconds && { seconds } });
    await cloud.advance("8m");
    return namesIn(cloud, "web").filter((name) => !before.includes(name));
  }

  test.each([0, 6])("once its VMs are gone, a window of size %i comes and goes", async (size) => {
    const cloud = await start(web({ schedules: [{ ...WINDOW, size }] }));
    await run(cloud, "600");
    await cloud.advance("3h");
    expect(cloud.vms("web")).toHaveLength(size);
    await cloud.advance("4h");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 3 });
  });

  test("once its VMs are gone, a resize by hand is drift", async () => {
    const cloud = await start(web());
    await run(cloud, "600");
    await cloud.advance("1h");
    cloud.edit("web", "resize?size=20");
    await cloud.advance("30m");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 3 });
  });

  test.each([3, undefined])("a window ends with the group's own VMs beside its two (targetSize %s)", async (size) => {
    const schedules = [{ ...WINDOW, size: 0 }];
    const cloud = await start(web({ schedules }));
    await cloud.apply(web({ schedules, size }));
    await cloud.advance("3h");
    const job = await run(cloud, "36000");
    await cloud.advance("4h");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 5 });
    const own = namesIn(cloud, "web").filter((name) => !job.includes(name));
    await cloud.advance("7h");
    expect(namesIn(cloud, "web")).toEqual(own);
    expect(own).toHaveLength(3);
  });

  test("a release with a size that would cover its VMs waits for them, and says so", async () => {
    const cloud = await start(web());
    await run(cloud, "14400");
    await cloud.apply(web({ template: "v2", size: 5 }));
    await cloud.advance("2h");
    expect(cloud.templatesOf("web")).toEqual({ v1: 7 });
    expect(cloud.rolloutOf("web")).toMatchObject({ reason: "ResizeRequest", message: expect.stringContaining("job") });
    await cloud.advance("3h");
    expect(cloud.templatesOf("web")).toEqual({ v2: 5 });
  });

  test("an undo takes the group's own VMs back, and waits for the rest", async () => {
    const cloud = await start(web());
    await cloud.apply(web({ template: "v2" }));
    await cloud.advance("40m");
    await run(cloud, "14400");
    await cloud.send({ type: "rollout.undo", group: "web" });
    await cloud.advance("2h");
    expect(cloud.templatesOf("web")).toEqual({ v1: 3, v2: 2 });
    expect(cloud.rolloutOf("web")).toMatchObject({ reason: "ResizeRequest", message: expect.stringContaining("job") });
    await cloud.advance("3h");
    expect(cloud.templatesOf("web")).toEqual({ v1: 3 });
    expect(cloud.rolloutOf("web").phase).toBe("RolledBack");
  });

  test("once its VMs are gone, a group with no targetSize takes a release", async () => {
    const cloud = await start(web());
    await run(cloud, "600");
    await cloud.advance("1h");
    await cloud.apply(web({ template: "v2", size: undefined }));
    await cloud.advance("1h");
    expect(cloud.templatesOf("web")).toEqual({ v2: 3 });
  });

  test("its VMs are left alone as they are made, after a queue that was longer than their run", async () => {
    const cloud = await start(web());
    cloud.addFault({ type: "stock-out" });
    await run(cloud, "1800");
    await cloud.advance("1h");
    cloud.clearFaults();
    for (let look = 0; look < 20; look += 1) {
      await cloud.apply(web());
      await cloud.advance("10s");
    }
    await cloud.advance("15m");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 5 });
    expect(cloud.writes).toEqual([]);
  });

  test("VMs with no end to their run are left alone until the request is deleted", async () => {
    const cloud = await start(web());
    await run(cloud, undefined);
    await cloud.advance("24h");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 5 });
    cloud.request("DELETE", `${cloud.managerPath("web")}/resizeRequests/job`);
    await cloud.advance("15m");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 3 });
  });

  test("VMs whose template limits their run are not taken for the request's", async () => {
    const cloud = await start([]);
    cloud.addTemplate("limited", { properties: { scheduling: { maxRunDuration: { seconds: "604800" } } } });
    await cloud.apply(web({ template: "limited", size: 2 }));
    await cloud.advance("10m");
    const own = namesIn(cloud, "web");
    cloud.forget();
    await run(cloud, "3600");
    await cloud.advance("3h");
    expect(namesIn(cloud, "web")).toEqual(own);
    expect(cloud.writes).toEqual([]);
  });
});
