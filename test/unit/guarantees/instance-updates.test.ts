import { expect, test } from "vitest";
import { dbGroup, isDown, keyOf } from "../../support/cloud.ts";
import { deliverLate } from "../../support/late.ts";
import { DESTROY, DOOMED, describeBothWays, namesIn } from "../../support/stateful.ts";

const metadata = (items) => ({ preservedState: { metadata: items } });
const edit = (cloud, instances) => cloud.send({ type: "instance.edit", group: "db", instances });

describeBothWays("an edit that only removes keys", (start) => {
  test("makes no VM, whether that never existed or was deleted", async () => {
    const cloud = await start(dbGroup());
    await cloud.send({ type: "instance.remove", group: "db", names: ["db-2"], onRemove: "deleteInstance", ...DESTROY });
    await cloud.settle();
    cloud.forget();

    const receipt = await edit(cloud, { "db-2": metadata({ lease: null }), "db-9": metadata({ role: null }) });
    await cloud.settle();

    expect(receipt).toMatchObject({ accepted: true, message: expect.stringContaining("no config for db-2") });
    expect([namesIn(cloud, "db"), cloud.writes]).toEqual([["db-0", "db-1"], []]);
  });

  test("still counts against an older put that arrives after it", async () => {
    const cloud = await start(dbGroup());
    await cloud.advance("10m");
    const about = (type, items) => ({ type, group: keyOf(dbGroup()), instances: { "db-9": metadata(items) } });

    await deliverLate(cloud, 1, about("instance.edit", { lease: null }));
    await deliverLate(cloud, 2, about("instance.put", { lease: "1", role: "spare" }));
    await cloud.settle();

    const { role, lease } = cloud.vm("db", "db-9").metadata;
    expect([role, lease]).toEqual(["spare", undefined]);
  });
});

describeBothWays("a refresh that Compute says needs more", (start) => {
  const keepsAddress = { preservedState: { internalIPs: { nic0: { autoDelete: DOOMED } } } };

  test("goes in waves, and restarts no VM that needs only the refresh", async () => {
    const cloud = await start(dbGroup());
    const down = cloud.track("db", (vms) => vms.filter(isDown).length);

    await edit(cloud, { "db-0": keepsAddress, "db-1": keepsAddress, "db-2": metadata({ role: "primary" }) });
    await cloud.advance("1h");

    const recreated = cloud.vmLog("db", "recreated", "restarted").map(({ vm }) => vm);
    expect([recreated.sort(), down.max]).toEqual([["db-0", "db-1"], 1]);
    expect([cloud.vm("db", "db-2").metadata.role, cloud.conditionOf("db", "Synced").status]).toEqual([
      "primary",
      "True",
    ]);
  });

  test("stays within the VM's cap, says how to go on, and holds up no other", async () => {
    const cloud = await start(dbGroup());

    const capped = { ...keepsAddress, mostDisruptiveAllowedAction: "REFRESH" };
    await edit(cloud, { "db-0": capped, "db-2": metadata({ role: "primary" }) });
    await cloud.advance("1h");

    expect([cloud.vmLog("db", "recreated", "restarted"), cloud.vm("db", "db-2").metadata.role]).toEqual([
      [],
      "primary",
    ]);
    expect(cloud.conditionOf("db", "Synced").message).toMatch(/db-0.*raise the instance's mostDisruptiveAllowedAction/);
  });
});
