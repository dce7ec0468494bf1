import { expect, test } from "vitest";
import { memoryDatabase } from "../../sandbox/memory/database.ts";
import { memoryStore } from "../../sandbox/memory/store.ts";
import { describeGroup } from "../../shared/decide/views/describe.ts";
import { RECORD_FORMAT } from "../../shared/model/record.ts";
import { Cloud, isDown } from "../support/cloud.ts";
import { fillMemory, storedGroups } from "../support/format-1.ts";

const WEB = "shop-prod/us-central1/web";
const DB = "shop-prod/us-central1-a/db";
const OLD = "shop-prod/us-central1-a/old";
const CANARY = "web-w89h";

const stored = Object.fromEntries(storedGroups().map(({ record }) => [record.group, record]));

/** Makes, by Compute's API alone, the groups that the records last saw. */
async function rebuildGroups(cloud) {
  const insert = (group, fields) => {
    const { name, baseInstanceName, autoHealingPolicies, updatePolicy, versions } = stored[group].status.manager;
    const body = {
      name,
      baseInstanceName,
      autoHealingPolicies,
      updatePolicy,
      versions: versions.slice(0, 1),
      ...fields,
    };
    expect(cloud.request("POST", `${cloud.locationPath(group)}/instanceGroupManagers`, asInput(body)).status).toBe(200);
  };
  insert(WEB, { targetSize: 4 });
  insert(DB, { targetSize: 0 });
  await cloud.advance("10m");
  const instances = Object.keys(stored[DB].instances).map((name) => ({
    name,
    preservedState: { disks: { data: { source: `projects/shop-prod/zones/us-central1-a/disks/${name}-data` } } },
  }));
  cloud.edit(DB, "createInstances", { instances });
  await cloud.advanceTo("2027-01-04T12:40:00Z");
  cloud.edit(WEB, asInput({ versions: stored[WEB].status.manager.versions }));
  await cloud.advanceTo("2027-01-04T12:50:00Z");
}

/** Leaves out the sizes that Compute works out itself. */
function asInput(value) {
  const isCalculated = (key, item) => key === "calculated" || (key === "targetSize" && JSON.stringify(item) === "{}");
  return JSON.parse(JSON.stringify(value), (key, item) => (isCalculated(key, item) ? undefined : item));
}

/** The simulator draws names and ids by chance. On the wire, the VMs go by those that the record knows. */
function useRecordedIdentities(cloud) {
  const inOrder = (vms) => vms.toSorted((a, b) => `${a.template} ${a.zone}`.localeCompare(`${b.template} ${b.zone}`));
  const [actual, recorded] = [inOrder(cloud.vms(WEB)), inOrder(stored[WEB].status.instances)];
  const place = ({ template, zone }) => [template, zone];
  expect(actual.map(place)).toEqual(recorded.map(place));

  const canary = actual.at(-1);
  const instance = cloud.request("GET", `projects/shop-prod/zones/${canary.zone}/instances/${canary.name}`).body;
  const [id, startedAt] = stored[WEB].rollout.canaries[CANARY].boot.split("/");
  const aliases = actual.map(({ name }, index) => [name, recorded[index].name]);
  aliases.push([instance.id, id], [instance.lastStartTimestamp, startedAt]);

  const translate = (value, pairs) =>
    JSON.parse(pairs.reduce((json, [from, to]) => json.replaceAll(from, to), JSON.stringify(value)));
  const reversed = aliases.map((pair) => pair.toReversed());
  const { transport } = cloud.world.apis;
  cloud.world.apis.transport = async (request) => translate(await transport(translate(request, reversed)), aliases);
  return canary.name;
}

/** Today's engine takes over at the moment when the fixture was written. */
async function upgraded() {
  const database = memoryDatabase();
  const cloud = new Cloud({ store: memoryStore(database) });
  await rebuildGroups(cloud);
  const canary = useRecordedIdentities(cloud);
  await fillMemory(database);
  cloud.forget();
  const statusOf = async (group) => describeGroup((await cloud.world.store.load(group)).record).status;
  return { cloud, canary, statusOf, formatOf: (group) => JSON.parse(database.read(group).json).format };
}

const SETTLED = { activity: "settled", conditions: [{ status: "True" }, { status: "True" }] };

test("left alone, the groups are read again and nothing is changed or announced", async () => {
  const { cloud, statusOf } = await upgraded();

  await cloud.advance("2h");

  for (const group of [WEB, DB])
    expect(cloud.calls.some(({ path }) => path.endsWith(`${cloud.managerPath(group)}/listManagedInstances`))).toBe(
      true,
    );
  expect([cloud.writes, cloud.events, cloud.vmLog(WEB), cloud.vmLog(DB)]).toEqual([[], [], [], []]);
  expect(await statusOf(WEB)).toMatchObject({ activity: "held", rollout: { phase: "AwaitingApproval" } });
  expect((await statusOf(WEB)).instances.map(({ name }) => name)).toContain(CANARY);
  expect(await statusOf(DB)).toMatchObject({ ...SETTLED, templatesInUse: { "db-v1": 250 } });
  expect(cloud.simulator.groups()).not.toContain(OLD);
});

test("the rollout at its gate is promoted, keeps its canary and gives back the update policy", async () => {
  const { cloud, canary, statusOf, formatOf } = await upgraded();
  const serving = cloud.track(WEB, (vms) => vms.filter((vm) => !isDown(vm)).length);

  await cloud.send({ type: "rollout.promote", group: WEB });
  await cloud.advance("1h");

  expect(cloud.templatesOf(WEB)).toEqual({ v2: 4 });
  expect(serving.min).toBe(4);
  expect(
    cloud
      .vmLog(WEB)
      .map(({ kind, template }) => `${kind} ${template}`)
      .sort(),
  ).toEqual([...Array(3).fill("created v2"), ...Array(3).fill("deleted v1")]);
  expect(cloud.vms(WEB).map(({ name }) => name)).toContain(canary);
  expect(cloud.managerOf(WEB).updatePolicy).toMatchObject({ type: "OPPORTUNISTIC", maxUnavailable: { fixed: 3 } });
  expect(await statusOf(WEB)).toMatchObject({ ...SETTLED, rollout: { revision: 2, phase: "Succeeded" } });
  expect(cloud.events[0].id).toBe(`${WEB}/6`);
  expect(formatOf(WEB)).toBe(RECORD_FORMAT);
});

test("the rollout at its gate is aborted, and only its canary is replaced", async () => {
  const { cloud, canary, statusOf } = await upgraded();

  await cloud.send({ type: "rollout.abort", group: WEB });
  await cloud.advance("1h");

  expect(cloud.templatesOf(WEB)).toEqual({ v1: 4 });
  expect(cloud.vmLog(WEB).filter(({ kind }) => kind !== "created")).toMatchObject([{ kind: "deleted", vm: canary }]);
  expect(await statusOf(WEB)).toMatchObject({ activity: "settled", rollout: { phase: "RolledBack" } });
});

test("a release of an image overtakes the rollout at its gate, and goes back to the old stable template", async () => {
  const { cloud, statusOf } = await upgraded();

  await cloud.send({ type: "rollout.start", group: WEB, image: cloud.addImage("web-105") });
  await cloud.advance("1h");
  expect((await statusOf(WEB)).rollout).toMatchObject({ change: "image v1 → web-105", phase: "AwaitingApproval" });
  expect(cloud.vms(WEB).filter(({ image }) => image === "web-105")).toHaveLength(1);
  await cloud.send({ type: "rollout.abort", group: WEB });
  await cloud.advance("1h");

  expect(cloud.templatesOf(WEB)).toEqual({ v1: 4 });
});

test("the stateful group takes a change to one VM, which alone restarts and keeps its disk", async () => {
  const { cloud, statusOf } = await upgraded();
  const preservedState = { ...stored[DB].instances["db-7"].spec.preservedState, metadata: { cache: "2g" } };

  await cloud.send({
    type: "instance.put",
    group: DB,
    instances: { "db-7": { preservedState, minimalAction: "RESTART" } },
  });
  await cloud.advance("1h");

  expect(cloud.vmLog(DB)).toMatchObject([{ kind: "restarted", vm: "db-7" }]);
  expect(cloud.vm(DB, "db-7")).toMatchObject({ metadata: { cache: "2g" }, disks: { data: "db-7-data" } });
  expect(cloud.vms(DB).filter((vm) => !isDown(vm))).toHaveLength(250);
  expect(await statusOf(DB)).toMatchObject(SETTLED);
});

test("an outside edit is still known for drift, and is put back", async () => {
  const { cloud, statusOf } = await upgraded();
  const [policy] = cloud.managerOf(DB).autoHealingPolicies;

  cloud.edit(DB, { autoHealingPolicies: [{ ...policy, initialDelaySec: 600 }] });
  await cloud.advance("15m");

  expect(cloud.managerOf(DB).autoHealingPolicies).toEqual([policy]);
  expect(await statusOf(DB)).toMatchObject({ ...SETTLED, drift: { repairedAt: expect.any(String) } });
  expect(cloud.vmLog(DB)).toEqual([]);
});

test("a command that was handled before is not handled again, and the deleted group can be made anew", async () => {
  const { cloud, statusOf } = await upgraded();
  const metadata = { project: "shop-prod", location: "us-central1-a", name: "old" };
  const manifest = {
    apiVersion: "drover/v1",
    kind: "Group",
    metadata,
    spec: { manager: { instanceTemplate: "v1", targetSize: 1 } },
  };

  await cloud.apply(manifest, { id: "create-old" });
  await cloud.advance("10m");
  expect(cloud.vms(OLD)).toEqual([]);

  await cloud.apply(manifest);
  await cloud.advance("10m");
  expect(cloud.templatesOf(OLD)).toEqual({ v1: 1 });
  expect(await statusOf(OLD)).toMatchObject(SETTLED);
});
