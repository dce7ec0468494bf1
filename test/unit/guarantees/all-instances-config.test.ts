import { expect, test } from "vitest";
import { dbGroup, webGroup, ZONE } from "../../support/cloud.ts";
import { describeBothWays, planOf, trackHealthy } from "../../support/stateful.ts";
import { GATED } from "../rollouts/support.ts";

const PROACTIVE = { type: "PROACTIVE" };
const SURGING = { ...PROACTIVE, maxSurge: { fixed: 3 }, maxUnavailable: { fixed: 0 } };

const web = (size, properties, updatePolicy = undefined, template = "v1") =>
  webGroup({
    size,
    template,
    location: ZONE,
    rollout: GATED,
    manager: { ...(updatePolicy && { updatePolicy }), ...(properties && { allInstancesConfig: { properties } }) },
  });
const tag = (value) => ({ labels: { tag: value } });
const tags = (cloud) => cloud.vms("web").map(({ labels }) => labels.tag);
const effects = ({ changes }) => changes.flatMap(({ vms = [] }) => vms.map(({ effect }) => effect));
const warnings = (cloud) => cloud.statusOf("web").warnings.join("\n");
const restarts = (cloud) => cloud.vmLog("web", "recreated", "created", "restarted");

describeBothWays("the all-instances config", (start) => {
  test("a release that cannot surge because of it says so beforehand, in plan, its receipt and status", async () => {
    const cloud = await start(web(3, undefined));
    await cloud.apply(web(3, tag("a")));
    await cloud.settle();
    expect(warnings(cloud)).toMatch(/a release cannot surge.*update-instances web/);
    const caveat = /goes by name.*lack allInstancesConfig.*update-instances web/;

    expect((await planOf(cloud, web(3, tag("a"), undefined, "v2"))).warnings.join("\n")).toMatch(caveat);
    expect((await cloud.send({ type: "rollout.start", group: "web", template: "v2" })).message).toMatch(caveat);
    await cloud.advance("30s");
    expect(warnings(cloud)).toMatch(caveat);
  });

  test("the way out that is named lets the release surge", async () => {
    const cloud = await start(web(1, undefined));
    await cloud.apply(web(1, tag("a")));
    await cloud.settle();
    const healthy = trackHealthy(cloud, "web");

    cloud.edit("web", "applyUpdatesToInstances", { allInstances: true, mostDisruptiveAllowedAction: "REFRESH" });
    await cloud.advance("15m");
    await cloud.apply(web(1, tag("a"), undefined, "v2"));
    await cloud.advance("15m");

    expect([cloud.templatesOf("web"), healthy.min, warnings(cloud)]).toEqual([{ v2: 1 }, 1, ""]);
  });

  test("a rollback that cannot surge because of it says so", async () => {
    const cloud = await start(web(4, undefined));
    await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
    await cloud.settle();

    expect((await cloud.apply(web(4, tag("a")))).message).toContain("goes by name");
    await cloud.advance("5m");
    await cloud.send({ type: "rollout.abort", group: "web" });
    await cloud.advance("20s");

    expect(warnings(cloud)).toMatch(/goes by name.*lack allInstancesConfig/);
  });

  test.each([1, 3])("a label takes none of %i VMs down where the policy lets none go", async (size) => {
    const cloud = await start(web(size, tag("a"), SURGING));
    const healthy = trackHealthy(cloud, "web");
    expect(effects(await planOf(cloud, web(size, tag("b"), SURGING)))).toEqual(Array(size).fill("refresh"));

    const receipt = await cloud.apply(web(size, tag("b"), SURGING));
    await cloud.settle();

    expect([tags(cloud), healthy.min, restarts(cloud)]).toEqual([Array(size).fill("b"), size, []]);
    expect(cloud.managerOf("web").updatePolicy).toMatchObject(SURGING);
    expect(receipt.message).not.toContain("cannot honour");
  });

  test("metadata replaces VMs there, and the receipt and status say so while any is down", async () => {
    const cloud = await start(web(3, { metadata: { mode: "a" } }, SURGING));

    const receipt = await cloud.apply(web(3, { metadata: { mode: "b" } }, SURGING));
    const whileDown = [];
    for (let look = 0; look < 40; look++) {
      await cloud.advance("15s");
      if (cloud.vms("web").some(({ healthy }) => !healthy)) whileDown.push(warnings(cloud).includes("cannot honour"));
    }

    expect(receipt.message).toMatch(/cannot honour.*maxUnavailable of 0.*spec.template.metadata/);
    expect(new Set(whileDown)).toEqual(new Set([true]));
    expect([restarts(cloud).length, warnings(cloud)]).toEqual([3, ""]);
  });

  test.each([
    ["changed", tag("a")],
    ["added", undefined],
  ])("backing out a label that was %s replaces only the VMs that got it", async (_how, before) => {
    const cloud = await start(web(12, before, PROACTIVE));
    await cloud.apply(web(12, tag("b"), PROACTIVE));
    await cloud.advanceUntil(() => tags(cloud).filter((one) => one === "b").length === 2);
    await cloud.advance("15s");
    cloud.forget();
    expect(effects(await planOf(cloud, web(12, before, PROACTIVE)))).toEqual(["replace", "replace"]);

    await cloud.apply(web(12, before, PROACTIVE));
    await cloud.advance("2h");

    expect([tags(cloud), restarts(cloud).length]).toEqual([Array(12).fill(before?.labels.tag), 2]);
    expect([cloud.managerOf("web").updatePolicy.type, cloud.conditionOf("web", "Synced").status]).toEqual([
      "PROACTIVE",
      "True",
    ]);
  });

  test("backed out in an opportunistic group, it leaves nothing pending, and the next release surges", async () => {
    const cloud = await start(web(4, tag("a")));
    await cloud.apply(web(4, tag("b")));
    await cloud.advance("10m");
    const healthy = trackHealthy(cloud, "web");

    await cloud.apply(web(4, tag("a")));
    await cloud.settle();

    expect([cloud.conditionOf("web", "Synced").status, restarts(cloud)]).toEqual(["True", []]);
    await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
    await cloud.advance("15m");
    expect([cloud.templatesOf("web"), healthy.min]).toEqual([{ v1: 3, v2: 1 }, 4]);
  });

  test.each(["rollout.pause", "rollout.abort"])("%s points to the command that stops it", async (type) => {
    const cloud = await start(web(4, tag("a"), PROACTIVE));
    await cloud.apply(web(4, tag("b"), PROACTIVE));
    await cloud.advance("30s");

    const receipt = await cloud.send({ type, group: "web" });

    expect(receipt).toMatchObject({ accepted: false, message: expect.stringContaining("drover pause") });
  });

  test("while it waits out a freeze, an edit and a restart are done once the VMs show them", async () => {
    const rollout = { ...GATED, freeze: [{ start: "0 11 * * *", duration: "7h" }] };
    const db = (value) =>
      dbGroup({ rollout, manager: { updatePolicy: PROACTIVE, allInstancesConfig: { properties: tag(value) } } });
    const cloud = await start(db("a"));
    const applied = await cloud.apply(db("b"));
    await cloud.advance("5m");
    const stateOf = (receipt) => cloud.outcomeOf(receipt).state;

    const instances = { "db-1": { preservedState: { metadata: { role: "primary" } } } };
    const edit = await cloud.send({ type: "instance.edit", group: "db", instances });
    await cloud.advance("10m");
    expect([cloud.vm("db", "db-1").metadata.role, stateOf(edit)]).toEqual(["primary", "done"]);
    const restart = await cloud.send({ type: "rollout.restart", group: "db" });
    await cloud.advance("30s");
    expect(stateOf(restart)).toBe("working");
    await cloud.advance("30m");

    expect([cloud.vmLog("db", "restarted").length, stateOf(restart), stateOf(applied)]).toEqual([3, "done", "held"]);
  });
});
