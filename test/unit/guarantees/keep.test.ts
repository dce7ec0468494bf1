import { expect, test } from "vitest";
import { dbGroup, REGION, webGroup, ZONE } from "../../support/cloud.ts";
import { DESTROY, DOOMED, describeBothWays, namesIn, planOf, withInstances } from "../../support/stateful.ts";

const DISKS = [
  { deviceName: "boot", boot: true, initializeParams: { sourceImage: "debian" } },
  { deviceName: "data", autoDelete: true, initializeParams: { diskSizeGb: "100" } },
];
const POLICY = { statefulPolicy: { preservedState: { disks: { data: { autoDelete: "NEVER" } } } } };
const PROACTIVE = { updatePolicy: { type: "PROACTIVE" } };
const STEPS = { steps: [{ canary: 1 }, { bake: "1m" }] };
const GATED = { steps: [{ canary: 1 }, { approve: true }] };
const CONFIG_WRITE = { path: "updatePerInstanceConfigs", count: 1000 };
const PATCH = { method: "PATCH", path: "instanceGroupManagers", count: 1000 };
const TROUBLES = [
  ["refused", { type: "api-error", status: 403 }],
  ["unanswered", { type: "api-error", status: 503 }],
  ["accepted with no effect", { type: "no-effect" }],
];

describeBothWays("Keep", (start) => {
  /** Three stateless VMs, each with a `data` disk that its template made and would delete with it. */
  async function given(options = {}) {
    const cloud = await start();
    cloud.addTemplate("v1", { properties: { disks: DISKS } });
    cloud.addTemplate("v2", { properties: { disks: DISKS, machineType: "n2-standard-4" } });
    const manifest = (changes = {}) => webGroup({ location: ZONE, rollout: STEPS, ...options, ...changes });
    await cloud.apply(manifest());
    await cloud.settle();
    cloud.forget();

    /** Names the VMs' disks in their configs. From then on the simulator says if one is deleted. */
    const naming = (...vms) =>
      Object.fromEntries(
        vms.map((name) => {
          const source = `zones/${cloud.vm("web", name).zone}/disks/${name}-data`;
          const collection = `projects/shop-prod/zones/${cloud.vm("web", name).zone}/disks`;
          expect(cloud.request("POST", collection, { name: `${name}-data` }).status).toBe(200);
          return [name, { preservedState: { disks: { data: { source, autoDelete: "NEVER" } } } }];
        }),
      );
    const gone = () => cloud.vmLog("web", "recreated", "deleted").map(({ vm }) => vm);
    const lostDisks = () => cloud.simulator.deletedDisks.map(({ name }) => name);
    return { cloud, manifest, naming, gone, lostDisks, vms: namesIn(cloud, "web") };
  }

  test.each([
    ["an ordered rollout", {}],
    ["a regional rollout", { location: REGION }],
    ["a rollout in a proactive group", { manager: PROACTIVE }],
    ["a template that Google's updater gives out", { manager: PROACTIVE, rollout: undefined }],
  ])("a template-made disk that is named beside %s survives it", async (_path, options) => {
    const { cloud, manifest, naming, lostDisks, vms } = await given(options);
    const instances = naming(vms[0]);
    await cloud.advance("5s");

    const receipt = await cloud.apply(manifest({ template: "v2", instances }));
    await cloud.settle();
    await cloud.advance("10m");

    expect(lostDisks()).toEqual([]);
    expect(cloud.templatesOf("web")).toEqual({ v2: 3 });
    expect(cloud.vm("web", vms[0]).disks.data).toBe(`${vms[0]}-data`);
    expect(cloud.configsOf("web")).toMatchObject([{ name: vms[0], status: "EFFECTIVE" }]);
    expect(cloud.outcomeOf(receipt).state).toBe("done");
  });

  test("plan shows the disk being preserved first, and refuses nothing", async () => {
    const { cloud, manifest, naming, vms } = await given();

    const plan = await planOf(cloud, manifest({ template: "v2", instances: naming(vms[0]) }));

    const label = `disk ${vms[0]}-data of ${vms[0]}`;
    expect(plan.refusals).toEqual([]);
    expect(plan.changes).toContainEqual(
      expect.objectContaining({ summary: `preserve ${label} before any VM is replaced`, keeps: [label] }),
    );
  });

  test.each([
    ["an ordered rollout", {}],
    ["Google's updater", { manager: PROACTIVE, rollout: undefined }],
  ])("%s waits while the config cannot be written, and goes on once it is", async (_path, options) => {
    const { cloud, manifest, naming, gone, lostDisks, vms } = await given(options);
    const instances = naming(vms[0]);
    await cloud.advance("5s");
    cloud.addFault({ type: "api-error", status: 403, ...CONFIG_WRITE });

    await cloud.apply(manifest({ template: "v2", instances }));
    await cloud.advance("5m");
    expect(gone()).toEqual([]);
    expect(cloud.conditionOf("web", "Synced")).toMatchObject({ reason: "CallFailed" });

    cloud.clearFaults();
    await cloud.advanceUntil(() => cloud.templatesOf("web").v2 === 3, "1h");
    expect(lostDisks()).toEqual([]);
  });

  test.each(TROUBLES)("a restart waits for a policy whose patch is %s", async (_how, fault) => {
    const { cloud, manifest } = await given();
    cloud.addFault({ ...fault, ...PATCH });

    await cloud.apply(manifest({ manager: POLICY }));
    await cloud.send({ type: "rollout.restart", group: "web" });
    await cloud.advance("10m");

    expect(cloud.vmLog("web")).toEqual([]);
  });

  test.each(TROUBLES)("a shrink waits for a policy whose patch is %s", async (_how, fault) => {
    const { cloud, manifest, gone } = await given();
    cloud.addFault({ ...fault, ...PATCH });

    await cloud.apply(manifest({ size: 1, manager: POLICY }), DESTROY);
    await cloud.advance("10m");
    expect(gone()).toEqual([]);

    cloud.clearFaults();
    await cloud.apply(manifest({ size: 1, manager: POLICY }), DESTROY);
    await cloud.settle();
    expect(cloud.vms("web")).toHaveLength(1);
    expect(cloud.simulator.disks.filter(({ name }) => name.endsWith("-data"))).toHaveLength(3);
  });

  test("a smaller standby pool waits for the policy that comes with it", async () => {
    const { cloud, manifest } = await given({ manager: { targetStoppedSize: 2 } });

    await cloud.apply(manifest({ manager: { ...POLICY, targetStoppedSize: 0 } }), DESTROY);
    await cloud.settle();

    expect(cloud.vms("web")).toHaveLength(3);
    expect(cloud.simulator.disks.filter(({ name }) => name.endsWith("-data"))).toHaveLength(5);
  });

  test("a disk that is named in mid-rollout is preserved at once, so that a repair keeps it too", async () => {
    const { cloud, manifest, naming, lostDisks } = await given({ rollout: GATED, disruption: { minReady: "10s" } });
    await cloud.apply(manifest({ template: "v2" }));
    await cloud.settle();
    const { name } = cloud.vms("web").find(({ template }) => template === "v1");

    await cloud.send({ type: "instance.put", group: "web", instances: naming(name) });
    await cloud.advance("2m");
    cloud.addFault({ type: "crash-vm", group: "web", vm: name });
    await cloud.advance("10m");
    expect(cloud.templatesOf("web")).toEqual({ v1: 2, v2: 1 });

    await cloud.send({ type: "rollout.promote", group: "web" });
    await cloud.settle();
    expect(cloud.templatesOf("web")).toEqual({ v2: 3 });
    expect(lostDisks()).toEqual([]);
  });

  test.each([
    ["a proportional rollout", { rollout: { steps: [] } }],
    ["a proactive group", { manager: PROACTIVE, rollout: undefined }],
  ])("the updater of %s stops for a disk that cannot be preserved yet", async (_path, options) => {
    const { cloud, manifest, naming, gone, lostDisks } = await given({ size: 8, ...options });
    await cloud.apply(manifest({ template: "v2" }));
    await cloud.advanceUntil(() => cloud.templatesOf("web").v2 >= 1);
    const [name] = namesIn(cloud, "web")
      .filter((vm) => cloud.vm("web", vm).template === "v1")
      .slice(-1);
    cloud.addFault({ type: "api-error", status: 403, ...CONFIG_WRITE });

    await cloud.send({ type: "instance.put", group: "web", instances: naming(name) });
    await cloud.advance("15m");
    expect(gone()).not.toContain(name);

    cloud.clearFaults();
    await cloud.advanceUntil(() => cloud.templatesOf("web").v2 === 8 && cloud.vms("web").length === 8, "2h");
    expect(lostDisks()).toEqual([]);
  });

  test("a delete that overtakes an apply still keeps what that apply preserves", async () => {
    const { cloud, manifest, naming, lostDisks, vms } = await given({ location: REGION });
    await cloud.send({ type: "group.pause", group: "web" });
    await cloud.apply(manifest({ instances: naming(vms[0]) }));
    await cloud.send({ type: "group.delete", group: "web", ...DESTROY });

    await cloud.send({ type: "group.resume", group: "web", revert: true });
    await cloud.settle();

    expect(cloud.managerOf("web")).toBeUndefined();
    expect(lostDisks()).toEqual([]);
  });

  test("a delete waits for a policy that cannot be patched in", async () => {
    const { cloud, manifest, gone } = await given();
    cloud.addFault({ type: "api-error", status: 403, ...PATCH });
    await cloud.apply(manifest({ manager: POLICY }));

    await cloud.send({ type: "group.delete", group: "web", ...DESTROY });
    await cloud.advance("5m");
    expect(gone()).toEqual([]);

    cloud.clearFaults();
    await cloud.advanceUntil(() => !cloud.managerOf("web"), "1h");
    expect(cloud.simulator.disks.filter(({ name }) => name.endsWith("-data"))).toHaveLength(3);
  });

  test("a delete waits for a delete rule that has become NEVER", async () => {
    const doomed = dbGroup({ size: 1 });
    doomed.spec.instances["db-0"].preservedState.disks.data.autoDelete = DOOMED;
    const cloud = await start(doomed);
    cloud.addFault({ type: "api-error", status: 403, ...CONFIG_WRITE, count: 3 });

    await cloud.apply(dbGroup({ size: 1 }));
    await cloud.send({ type: "group.delete", group: "db", ...DESTROY });
    await cloud.advanceUntil(() => !cloud.managerOf("db"), "1h");

    expect(cloud.simulator.deletedDisks).toEqual([]);
  });

  test("a delete keeps a disk whose delete rule has just left the manifest", async () => {
    const withRule = (autoDelete) => {
      const manifest = dbGroup({ size: 1 });
      manifest.spec.instances["db-0"].preservedState.disks.data = { source: "db-data-0", ...autoDelete };
      return manifest;
    };
    const cloud = await start(withRule({ autoDelete: DOOMED }));
    await cloud.send({ type: "group.pause", group: "db" });
    await cloud.apply(withRule({}));
    await cloud.send({ type: "group.delete", group: "db", ...DESTROY });

    await cloud.send({ type: "group.resume", group: "db", revert: true });
    await cloud.advance("30m");

    expect(cloud.managerOf("db")).toBeUndefined();
    expect(cloud.simulator.deletedDisks).toEqual([]);
  });

  test("a delete ends when a pending config swaps in a disk with a rule that the manifest has since changed", async () => {
    const withDisks = (disks) => withInstances(dbGroup({ size: 1 }), { "db-0": { preservedState: { disks } } });
    const cloud = await start(dbGroup({ size: 1 }));
    cloud.addFault({ type: "api-error", status: 403, path: "applyUpdatesToInstances", count: 1000 });
    await cloud.apply(withDisks({ data: { source: "spare", autoDelete: DOOMED } }), DESTROY);
    await cloud.advance("1m");
    await cloud.send({ type: "group.pause", group: "db" });
    await cloud.apply(withDisks({ data: { source: "spare" }, logs: { source: "logs" } }), DESTROY);
    await cloud.send({ type: "group.delete", group: "db", ...DESTROY });
    cloud.clearFaults();

    await cloud.send({ type: "group.resume", group: "db", revert: true });
    await cloud.advance("30m");

    expect(cloud.managerOf("db")).toBeUndefined();
    expect(cloud.simulator.deletedDisks).toEqual([]);
  });

  test("status names what a held VM waits for", async () => {
    const management = { drift: "report" };
    const { cloud, gone } = await given({ manager: POLICY, management });
    cloud.edit("web", { statefulPolicy: null });
    await cloud.advance("1m");

    await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
    await cloud.advance("5m");

    expect(gone()).toEqual([]);
    expect(cloud.conditionOf("web", "Synced")).toMatchObject({
      reason: "NotPreserved",
      message: expect.stringContaining("disk data of web-"),
    });
  });
});
