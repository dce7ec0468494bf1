import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { dbGroup, group, REGION, sandboxWith, ZONE } from "../../support/cloud.ts";
import {
  DESTROY,
  describeBothWays,
  namesIn,
  planOf,
  story,
  trackHealthy,
  withInstances,
} from "../../support/stateful.ts";

const many = (count, metadata = { role: "worker" }, options = {}) =>
  group({
    name: "db",
    template: "v1",
    instances: Object.fromEntries(
      Array.from({ length: count }, (_, index) => [`db-${index}`, { preservedState: { metadata } }]),
    ),
    ...options,
  });

describeBothWays("per-instance configs", (start) => {
  test("an instance that is removed and added back keeps its VM", async () => {
    const manifest = dbGroup({ each: { minimalAction: "RESTART" } });
    const cloud = await start(manifest);

    await cloud.apply(withInstances(manifest, { "db-2": undefined }), DESTROY);
    await cloud.settle();
    await cloud.apply(manifest);
    await cloud.settle();

    expect(story(cloud, "db")).toEqual([]);
    expect(cloud.configsOf("db").map(({ status }) => status)).toEqual(["EFFECTIVE", "EFFECTIVE", "EFFECTIVE"]);
  });

  test.each([ZONE, REGION])("size 2 and two configs make exactly those two VMs in %s", async (location) => {
    const cloud = await start();

    await cloud.apply(group({ name: "db", location, template: "v1", size: 2, instances: { a: {}, b: {} } }));
    await cloud.advance("30m");

    expect(story(cloud, "db")).toEqual(["created a", "created b"]);
    expect(cloud.managerOf("db").targetSize).toBe(2);
  });

  test("changing 2 of 300 configs takes one batch and touches two VMs", async () => {
    const cloud = await start(many(300));
    const changed = { preservedState: { metadata: { role: "leader" } } };

    await cloud.apply(withInstances(many(300), { "db-7": changed, "db-250": changed }));
    await cloud.settle();

    expect(cloud.writes.map(({ verb }) => verb)).toEqual(["updatePerInstanceConfigs", "applyUpdatesToInstances"]);
    expect(cloud.calls.filter(({ path }) => /\/instances\b/.test(path))).toEqual([]);
    expect(story(cloud, "db")).toEqual(["refreshed db-7", "refreshed db-250"]);
  });

  test("changing metadata on 200 configs takes at most 32 calls and restarts nothing", async () => {
    const cloud = await start(many(200));

    await cloud.apply(many(200, { role: "leader" }));
    await cloud.settle();
    await cloud.advance("5m");

    expect(cloud.calls.length).toBeLessThanOrEqual(32);
    expect(cloud.vms("db").filter((vm) => vm.metadata.role === "leader" && vm.startCount === 1)).toHaveLength(200);
  });

  test("three VMs in three zones are never two down, though one is being healed", async () => {
    const instances = { "db-0": {}, "db-1": {}, "db-2": {} };
    const inZones = (template) => dbGroup({ location: REGION, template, instances, rollout: { steps: [] } });
    const cloud = await start(inZones("v1"));
    const healthy = trackHealthy(cloud, "db");
    expect(new Set(cloud.vms("db").map(({ zone }) => zone)).size).toBe(3);

    cloud.addFault({ type: "crash-vm", group: "db", vm: "db-1" });
    await cloud.advanceUntil(() => cloud.vm("db", "db-1").currentAction === "RECREATING");
    await cloud.apply(inZones("v2"));
    await cloud.settle();

    expect(cloud.templatesOf("db")).toEqual({ v2: 3 });
    expect(healthy.min).toBe(2);
  });

  test("a metadata edit during a held rollout changes no VM's template", async () => {
    const rollout = { steps: [{ canary: 1 }, { approve: true }] };
    const cloud = await start(dbGroup({ rollout }));
    await cloud.apply(dbGroup({ rollout, template: "v2" }));
    await cloud.settle();
    cloud.forget();

    await cloud.apply(dbGroup({ rollout, template: "v2", metadata: { cache: "2g" } }));
    await cloud.advance("1h");
    expect(story(cloud, "db")).toEqual([]);
    expect(cloud.templatesOf("db")).toEqual({ v1: 2, v2: 1 });

    await cloud.send({ type: "rollout.promote", group: "db" });
    await cloud.settle();
    expect(cloud.vms("db").map(({ template, metadata }) => [template, metadata.cache])).toEqual(
      Array(3).fill(["v2", "2g"]),
    );
  });

  test("a template that names a disk is refused for two VMs in one zone", async () => {
    const cloud = await start();
    const disks = [
      { deviceName: "boot", boot: true, initializeParams: { sourceImage: "debian" } },
      { deviceName: "data", source: "shared", mode: "READ_WRITE" },
    ];
    cloud.addTemplate("v1", { properties: { disks } });
    const manifest = group({ name: "db", template: "v1", instances: { a: {}, b: {} } });

    expect((await planOf(cloud, manifest)).refusals).toMatchObject([{ reason: "SharedDisk" }]);
    expect(await cloud.apply(manifest)).toMatchObject({ accepted: false, reason: "SharedDisk" });
    expect(cloud.writes).toEqual([]);
  });

  test("deleting a, b and c while b is already going deletes a and c", async () => {
    const instances = { a: {}, b: {}, c: {}, d: {} };
    const cloud = await start(group({ name: "db", template: "v1", instances, disruption: { maxUnavailable: 3 } }));
    cloud.edit("db", "deleteInstances", { instances: [`zones/${ZONE}/instances/b`] });

    await cloud.send({
      type: "instance.remove",
      group: "db",
      names: ["a", "b", "c"],
      onRemove: "deleteInstance",
      ...DESTROY,
    });
    await cloud.advance("30m");

    expect(namesIn(cloud, "db")).toEqual(["d"]);
    expect(cloud.vmLog("db", "created")).toEqual([]);
  });

  test("the Kafka example never has two brokers out through a template change, a config change and a restart", async () => {
    const text = readFileSync(new URL("../../../examples/kafka.yaml", import.meta.url), "utf8");
    const cloud = await start(parse(text));
    const { before, after } = parse(text).spec.disruption;
    // A broker is out from the first request to drain it until it has caught up. Each hook passes when asked again.
    const out = new Set();
    const asked = new Set();
    let mostOut = 0;
    const noteRequest = ({ id }) => asked.has(id) || !asked.add(id);
    cloud.onWebhook(before.webhook, (body) => {
      mostOut = Math.max(mostOut, out.add(body.instances[0]).size);
      return noteRequest(body) ? 200 : 202;
    });
    cloud.onWebhook(after.webhook, (body) => (noteRequest(body) && out.delete(body.instances[0]) ? 200 : 202));
    const undrained = cloud.track("kafka", (vms) => vms.filter((vm) => !vm.healthy && !out.has(vm.name)).length);
    const holdings = () => cloud.vms("kafka").map(({ name, disks, addresses }) => [name, disks.data, addresses]);
    const held = holdings();

    const upgraded = text.replace("kafka-v1", "kafka-v2");
    await cloud.apply(parse(upgraded));
    await cloud.settle();
    await cloud.apply(parse(upgraded.replaceAll("6g", "8g")));
    await cloud.settle();
    await cloud.send({ type: "rollout.restart", group: "kafka" });
    await cloud.settle();

    const round = (kind) => [2, 1, 0].map((index) => `${kind} kafka-${index}`);
    expect(story(cloud, "kafka")).toEqual([...round("recreated"), ...round("restarted"), ...round("restarted")]);
    expect({ mostOut, undrained: undrained.max, stillOut: out.size }).toEqual({
      mostOut: 1,
      undrained: 0,
      stillOut: 0,
    });
    expect(cloud.vms("kafka").map((vm) => [vm.template, vm.metadata.heap])).toEqual(Array(3).fill(["kafka-v2", "8g"]));
    expect(holdings()).toEqual(held);
  });
});

test("a list of 1,201 configs whose second page fails causes no create or delete", async () => {
  const cloud = await sandboxWith(many(1201));
  const { request } = cloud.simulator;
  let failed = 0;
  cloud.simulator.request = (call) => {
    if (call.path.endsWith("listPerInstanceConfigs") && call.query?.pageToken && failed++ === 0) {
      cloud.addFault({ type: "api-error", path: "listPerInstanceConfigs" });
    }
    return request.call(cloud.simulator, call);
  };

  await cloud.advance("70m");

  expect(failed).toBeGreaterThan(1);
  expect(cloud.writes).toEqual([]);
  expect(cloud.vms("db")).toHaveLength(1201);
});
