import { describe, expect, test } from "vitest";
import { dbGroup, group, REGION, ZONE } from "../../support/cloud.ts";
import {
  DESTROY,
  DOOMED,
  describeBothWays,
  namesIn,
  planOf,
  story,
  waitingFor,
  withInstances,
} from "../../support/stateful.ts";

const disk = (name, more = {}) => ({ source: `zones/${ZONE}/disks/${name}`, ...more });
const address = (name, more = {}) => ({ ipAddress: { address: name }, ...more });
const role = (name) => ({ preservedState: { metadata: { role: name } } });

describeBothWays("a config", (start) => {
  describe.each([ZONE, REGION])("in %s", (location) => {
    const one = (preservedState, more = {}) =>
      group({ name: "db", location, template: "v1", instances: { a: { preservedState, ...more } } });
    const state = {
      metadata: { role: "primary", old: "yes" },
      disks: { data: disk("a-data"), shared: disk("reference", { mode: "READ_ONLY" }) },
      internalIPs: { nic0: address("a-inside") },
      externalIPs: { nic0: address("a-outside") },
    };

    test("gives a new VM its metadata, disks and addresses, and then all is quiet", async () => {
      const cloud = await start(one(state));
      await cloud.apply(one(state));
      await cloud.advance("2h");

      expect(cloud.vm("db", "a")).toMatchObject({
        zone: ZONE,
        metadata: { role: "primary" },
        disks: { data: "a-data", shared: "reference" },
        addresses: { "internalIPs/nic0": "a-inside", "externalIPs/nic0": "a-outside" },
      });
      expect(cloud.writes).toEqual([]);
    });

    test("drops a key and adds a disk without a restart", async () => {
      const cloud = await start(one(state));

      await cloud.apply(one({ ...state, metadata: { role: "" }, disks: { ...state.disks, logs: disk("a-logs") } }));
      await cloud.settle();

      expect(story(cloud, "db")).toEqual(["refreshed a"]);
      expect(cloud.configsOf("db")[0].preservedState.metadata).toEqual({ role: "" });
      expect(cloud.vm("db", "a").disks).toMatchObject({ data: "a-data", logs: "a-logs" });
    });

    test("stays pending while it needs more than is allowed, and goes ahead once that is raised", async () => {
      const cloud = await start(one(state));
      const moved = { ...state, internalIPs: { nic0: { ipAddress: { literal: "10.0.0.9" } } } };

      await cloud.apply(one(moved, { mostDisruptiveAllowedAction: "RESTART" }), DESTROY);
      await cloud.advance("1h");
      expect(story(cloud, "db")).toEqual([]);
      expect(cloud.conditionOf("db", "Synced").reason).toBe("ActionNotAllowed");
      expect(waitingFor(cloud, "db", "a")).toContain("needs REPLACE");

      await cloud.apply(one(moved), DESTROY);
      await cloud.settle();
      expect(story(cloud, "db")).toEqual(["recreated a"]);
      expect(cloud.vm("db", "a")).toMatchObject({
        disks: { data: "a-data" },
        addresses: { "internalIPs/nic0": "10.0.0.9" },
      });
    });

    test.each([
      ["NONE", "refreshed"],
      ["REFRESH", "refreshed"],
      ["RESTART", "restarted"],
      ["REPLACE", "recreated"],
    ])("with minimalAction %s, a change leaves its VM %s once", async (minimalAction, kind) => {
      const cloud = await start(one(state, { minimalAction }));

      await cloud.apply(one({ ...state, metadata: { role: "replica" } }, { minimalAction }));
      await cloud.advance("30m");

      expect(story(cloud, "db")).toEqual([`${kind} a`]);
      expect(cloud.vm("db", "a")).toMatchObject({ metadata: { role: "replica" }, disks: { data: "a-data" } });
    });

    test.each([
      ["removeStateLater", [], { data: "a-data" }],
      ["removeStateNow", ["refreshed a"], {}],
      ["deleteInstance", ["deleted a"], {}],
    ])("is removed by %s, and its disk outlives that", async (onRemove, events, attached) => {
      const manifest = one({ disks: { data: disk("a-data") } }, { onRemove });
      const cloud = await start(manifest);

      await cloud.apply(withInstances(manifest, { a: undefined }), DESTROY);
      await cloud.advance("2h");

      expect(story(cloud, "db")).toEqual(events);
      expect({ data: cloud.vms("db")[0]?.disks.data }).toEqual(attached);
      expect(cloud.simulator.disks.map(({ name }) => name)).toContain("a-data");
      expect(cloud.conditionOf("db", "Synced").status).toBe("True");
    });
  });

  test("adopts a VM that is already a member", async () => {
    const cloud = await start(group({ name: "db", template: "v1", size: 2 }));
    const [first] = namesIn(cloud, "db");

    await cloud.apply(group({ name: "db", template: "v1", size: 2, instances: { [first]: role("primary") } }));
    await cloud.settle();

    expect(story(cloud, "db")).toEqual([`refreshed ${first}`]);
    expect(cloud.vm("db", first).metadata.role).toBe("primary");
  });

  test("keeps the keys that someone else set", async () => {
    const cloud = await start(dbGroup());
    const perInstanceConfigs = [{ name: "db-0", preservedState: { metadata: { owner: "alice" } } }];
    cloud.edit("db", "patchPerInstanceConfigs", { perInstanceConfigs });
    await cloud.advance("5m");

    await cloud.apply(dbGroup({ metadata: { role: "primary" } }));
    await cloud.settle();

    expect(cloud.vm("db", "db-0").metadata).toMatchObject({ owner: "alice", role: "primary" });
  });

  test("for a new name takes the place of an unnamed VM when the size is fixed", async () => {
    const cloud = await start(group({ name: "db", template: "v1", size: 2 }));

    await cloud.send({ type: "instance.put", group: "db", instances: { a: role("primary") } });
    await cloud.advance("30m");

    expect(namesIn(cloud, "db")).toEqual(["a", expect.stringMatching(/^db-/)]);
    expect(cloud.vmLog("db").map(({ kind }) => kind)).toEqual(["created", "deleted"]);
  });

  test("is made under a proactive policy, which is then put back", async () => {
    const manager = { updatePolicy: { type: "PROACTIVE" } };
    const cloud = await start(dbGroup({ manager, size: 2 }));

    await cloud.apply(dbGroup({ manager, size: 3 }));
    await cloud.settle();

    expect(story(cloud, "db")).toEqual(["created db-2"]);
    expect(cloud.managerOf("db").updatePolicy.type).toBe("PROACTIVE");
  });
});

describeBothWays("put and remove", (start) => {
  const put = (instances) => ({ type: "instance.put", group: `shop-prod/${ZONE}/db`, instances });
  const remove = (...names) => ({ type: "instance.remove", group: `shop-prod/${ZONE}/db`, names });
  const manifest = (a = "replica") => group({ name: "db", template: "v1", instances: { a: role(a), b: role("b") } });

  /** Publishes `older` first, and delivers it after `newer`. */
  async function overtake(cloud, older, newer) {
    cloud.addFault({ type: "late-events", sources: ["command"], count: 1, by: "2m" });
    cloud.world.publishJson(older.type === "group.apply" ? "drover-groups" : "drover-instances", older);
    await cloud.advance("1s");
    await cloud.send(newer);
    await cloud.advance("10m");
  }

  test("a put survives an apply until the manifest changes that instance", async () => {
    const cloud = await start(manifest());
    await cloud.send(put({ a: role("primary"), c: role("extra") }));
    await cloud.settle();

    expect((await planOf(cloud, manifest())).warnings).toEqual([expect.stringContaining("instance put set a, c")]);
    await cloud.apply(manifest());
    await cloud.settle();
    expect(cloud.vms("db").map(({ metadata }) => metadata.role)).toEqual(["primary", "b", "extra"]);

    await cloud.apply(manifest("witness"));
    await cloud.settle();
    expect(cloud.vms("db").map(({ metadata }) => metadata.role)).toEqual(["witness", "b", "extra"]);
  });

  test("an apply puts back an instance that the manifest still names", async () => {
    const cloud = await start(manifest());
    await cloud.send({ ...remove("a"), onRemove: "removeStateNow" });
    await cloud.settle();
    expect(cloud.vm("db", "a").metadata.role).toBeUndefined();

    await cloud.apply(manifest());
    await cloud.settle();
    expect(cloud.vm("db", "a")).toMatchObject({ metadata: { role: "replica" }, startCount: 1 });
  });

  test("removing a name that has no config is refused", async () => {
    const cloud = await start(manifest());

    expect(await cloud.send(remove("a", "z"))).toMatchObject({ accepted: false, reason: "UnknownInstance" });
    await cloud.advance("5m");
    expect(cloud.writes).toEqual([]);
  });

  test("a late put loses only the instances that a newer one set", async () => {
    const cloud = await start(manifest());

    await overtake(cloud, put({ a: role("older"), b: role("older") }), put({ a: role("newer") }));

    expect(cloud.vms("db").map(({ metadata }) => metadata.role)).toEqual(["newer", "older"]);
  });

  test("a late put does not bring back a VM that was deleted since", async () => {
    const cloud = await start(manifest());

    await overtake(cloud, put({ a: role("older") }), { ...remove("a"), onRemove: "deleteInstance", ...DESTROY });

    expect(story(cloud, "db")).toEqual(["deleted a"]);
  });

  test("a late apply does not undo a newer put", async () => {
    const cloud = await start(manifest());

    await overtake(cloud, { type: "group.apply", manifest: manifest("older") }, put({ a: role("newer") }));

    expect(cloud.vm("db", "a").metadata.role).toBe("newer");
  });

  test("a late removal does not delete a VM that a newer apply names", async () => {
    const cloud = await start(manifest());

    const removal = { ...remove("a"), onRemove: "deleteInstance", ...DESTROY };
    await overtake(cloud, removal, { type: "group.apply", manifest: manifest() });

    expect(story(cloud, "db")).toEqual([]);
  });
});

describeBothWays("the plan", (start) => {
  test("lists what happens to each VM, and what is kept or lost", async () => {
    const config = (name, more = {}, state = {}) => ({
      preservedState: { disks: { data: disk(`${name}-data`) }, ...state },
      ...more,
    });
    const doomed = { disks: { data: disk("d-data"), scratch: disk("d-scratch", { autoDelete: DOOMED }) } };
    const d = config("d", { onRemove: "deleteInstance" }, doomed);
    const manifest = (instances) => group({ name: "db", template: "v1", instances });
    const cloud = await start(manifest({ a: config("a"), b: config("b"), c: config("c"), d }));
    const next = manifest({
      a: config("a", {}, { metadata: { cache: "2g" } }),
      b: config("b", { minimalAction: "RESTART" }, { metadata: { cache: "2g" } }),
      c: config("c", {}, { internalIPs: { nic0: address("c-inside") } }),
      e: config("e"),
    });

    expect((await planOf(cloud, next)).refusals).toMatchObject([{ reason: "NeedsAllowDestroy" }]);
    const { changes, refusals } = await planOf(cloud, next, DESTROY);
    const listed = (key) => changes.flatMap((change) => change[key] ?? []);
    expect(refusals).toEqual([]);
    expect(cloud.writes).toEqual([]);
    expect(Object.fromEntries(listed("vms").map(({ name, effect }) => [name, effect]))).toEqual({
      a: "refresh",
      b: "restart",
      c: "replace",
      d: "delete",
      e: "create",
    });
    expect(listed("keeps").sort()).toEqual(["disk b-data of b", "disk c-data of c", "disk d-data of d"]);
    expect(listed("loses")).toEqual(["VM d", "disk d-scratch of d"]);

    await cloud.apply(next, DESTROY);
    await cloud.settle();
    expect(story(cloud, "db").sort()).toEqual(["created e", "deleted d", "recreated c", "refreshed a", "restarted b"]);
    expect(cloud.simulator.deletedDisks.map(({ name }) => name)).toEqual(["d-scratch"]);
  });
});
