import { expect, test } from "vitest";
import { dbGroup } from "../../support/cloud.ts";
import { DESTROY, describeBothWays, planOf, story } from "../../support/stateful.ts";

function db(kind, address) {
  const manifest = dbGroup({ size: 2, each: { mostDisruptiveAllowedAction: "REFRESH" } });
  for (const [name, { preservedState }] of Object.entries(manifest.spec.instances)) {
    preservedState[kind] = { nic0: { ipAddress: { address: `${name}-${address}` } } };
  }
  return manifest;
}

describeBothWays("a preserved address that changes, capped at REFRESH", (start) => {
  test("an external one goes ahead, one VM at a time and with no restart", async () => {
    const cloud = await start(db("externalIPs", "old"));
    const { changes } = await planOf(cloud, db("externalIPs", "new"), DESTROY);
    expect(changes.flatMap(({ vms = [] }) => vms.map(({ effect }) => effect))).toEqual(["refresh", "refresh"]);

    await cloud.apply(db("externalIPs", "new"), DESTROY);
    await cloud.settle();
    expect(cloud.vms("db").map(({ addresses }) => addresses["externalIPs/nic0"])).toEqual(["db-0-new", "db-1-new"]);
    expect(story(cloud, "db")).toEqual(["refreshed db-0", "refreshed db-1"]);
    expect(new Set(cloud.vmLog("db").map(({ time }) => time)).size).toBe(2);
    expect(cloud.statusOf("db").activity).toBe("settled");
  });

  test("an internal one is held", async () => {
    const cloud = await start(db("internalIPs", "old"));
    await cloud.apply(db("internalIPs", "new"), DESTROY);
    await cloud.settle();
    expect(story(cloud, "db")).toEqual([]);
    expect(cloud.conditionOf("db", "Synced").reason).toBe("ActionNotAllowed");
  });
});
