import { expect, test } from "vitest";
import { group, PROJECT, webGroup, ZONE } from "../../support/cloud.ts";
import { describeBothWays } from "../../support/stateful.ts";

const ALL_AT_ONCE = { steps: [] };
const PATCH = { method: "PATCH", path: "instanceGroupManagers" };
const PROACTIVE = { updatePolicy: { type: "PROACTIVE" } };
/** Compute refuses any patch with this: the health check has been deleted. */
const REFUSED = { autoHealingPolicies: [{ healthCheck: "gone", initialDelaySec: 120 }] };

describeBothWays("Halt", (start) => {
  /** Twelve VMs on `v1`, which Google's updater replaces one at a time. */
  async function given(options = {}) {
    const manifest = (changes = {}) =>
      webGroup({ location: ZONE, size: 12, rollout: ALL_AT_ONCE, ...options, ...changes });
    const cloud = await start(manifest());
    cloud.request("POST", `projects/${PROJECT}/global/healthChecks`, { name: "gone" });
    await cloud.advance("5s");
    cloud.request("DELETE", `projects/${PROJECT}/global/healthChecks/gone`);
    await cloud.advance("5s");
    const apply = async (changes) => expect((await cloud.apply(manifest(changes))).reason).toBe("Accepted");
    const moved = () => cloud.vms("web").filter(({ intendedTemplate }) => intendedTemplate === "v2").length;
    const tell = async (type, fields = {}) => {
      await cloud.advance("1s");
      return cloud.send({ type, group: "web", ...fields });
    };
    const stateOf = (receipt) => cloud.outcomeOf(receipt).state;
    return {
      cloud,
      apply,
      moved,
      tell,
      stateOf,
      async underWay() {
        await apply({ template: "v2" });
        await cloud.advanceUntil(() => moved() >= 3);
      },
      /** From the moment that the halt is reported, no further VM moves. */
      async standsStillOnce(isReported) {
        await cloud.advanceUntil(isReported, "20m");
        const places = () => cloud.vms("web").map(({ name, intendedTemplate }) => `${name} on ${intendedTemplate}`);
        const then = places();
        await cloud.advance("30m");
        const repaired = cloud.vmLog("web").filter(({ cause }) => cause === "autohealing");
        const isRepair = (place) => repaired.some(({ vm }) => place.startsWith(vm));
        expect(places().filter((place) => !then.includes(place) && !isRepair(place))).toEqual([]);
        expect(Object.keys(cloud.templatesOf("web")).sort()).toEqual(["v1", "v2"]);
      },
    };
  }

  test.each(["rollout.pause", "group.pause"])("%s stops the updater after an instance put", async (type) => {
    const { cloud, underWay, tell, stateOf, standsStillOnce } = await given();
    await underWay();
    const { name } = cloud.vms("web").find(({ template, healthy }) => template === "v2" && healthy);
    await tell("instance.put", { instances: { [name]: { preservedState: { metadata: { role: "leader" } } } } });

    const receipt = await tell(type);

    await standsStillOnce(() => stateOf(receipt) === "done");
    expect(cloud.rolloutOf("web").phase).toBe("Paused");
  });

  test("a halt carries nothing but the versions and the policy's type, and goes first", async () => {
    const { cloud, apply, underWay, tell, stateOf, standsStillOnce } = await given();
    await underWay();
    await apply({ template: "v2", manager: REFUSED });
    await cloud.advance("10s");
    expect(cloud.conditionOf("web", "Synced").reason).toBe("CallFailed");
    cloud.forget();

    const receipt = await tell("rollout.pause");

    await standsStillOnce(() => stateOf(receipt) === "done");
    expect(cloud.writes[0].body).toEqual({ versions: expect.any(Array), updatePolicy: { type: "OPPORTUNISTIC" } });
  });

  test.each(["rollout.pause", "group.pause"])("%s is not reported while its call fails", async (type) => {
    const { cloud, underWay, tell, stateOf, standsStillOnce } = await given();
    await underWay();
    cloud.addFault({ type: "api-error", status: 403, ...PATCH, count: 1000 });

    const receipt = await tell(type);
    await cloud.advance("1m");
    expect(stateOf(receipt)).toBe("failed");
    expect(cloud.rolloutOf("web")).toMatchObject({ phase: "Progressing", reason: "Halting" });
    expect(cloud.events.map((event) => event.type).join()).not.toContain("rollout.paused");

    cloud.clearFaults();
    await standsStillOnce(() => stateOf(receipt) === "done");
    expect(cloud.events.filter((event) => event.type.endsWith("rollout.paused"))).toHaveLength(1);
  });

  test("a pause that a resume overtakes is superseded, and never done while VMs move", async () => {
    const { cloud, underWay, tell, stateOf } = await given();
    await underWay();

    const receipt = await tell("rollout.pause");
    expect(stateOf(receipt)).toBe("working");
    await tell("rollout.resume");
    await cloud.advance("1m");
    expect(stateOf(receipt)).toBe("superseded");

    await cloud.settle();
    expect(cloud.templatesOf("web")).toEqual({ v2: 12 });
  });

  test("a pause is not reported while the group cannot be read", async () => {
    const { cloud, underWay, tell, stateOf } = await given();
    await underWay();
    cloud.addFault({ type: "api-error", status: 403, method: "GET", path: "instanceGroupManagers", count: 1000 });

    const receipt = await tell("rollout.pause");
    await cloud.advance("1m");

    expect(stateOf(receipt)).toBe("failed");
  });

  test("withdrawing Update halts the rollout first, and writes nothing after that", async () => {
    const { cloud, apply, underWay, standsStillOnce } = await given();
    await underWay();

    await apply({ template: "v2", management: { policies: ["Observe"] } });
    await standsStillOnce(() => cloud.rolloutOf("web").phase === "Paused");

    cloud.forget();
    cloud.edit("web", PROACTIVE);
    await cloud.advance("15m");
    expect(cloud.writes).toEqual([]);
  });

  test("a manifest that only watches, and has no rollout left to halt, is refused until the rollout stands", async () => {
    const { cloud, underWay, tell, stateOf, standsStillOnce } = await given();
    const watching = group({ management: { policies: ["Observe"] } });
    await underWay();

    expect(await cloud.apply(watching)).toMatchObject({ accepted: false, reason: "RolloutUnderWay" });

    const receipt = await tell("rollout.pause");
    await cloud.advanceUntil(() => stateOf(receipt) === "done");
    const { accepted } = await cloud.apply(watching);
    await standsStillOnce(() => accepted);
  });

  test("a freeze that begins beside a refused field stops the updater", async () => {
    const rollout = { ...ALL_AT_ONCE, freeze: [{ start: "5 12 * * *", duration: "4h" }] };
    const { cloud, apply, standsStillOnce } = await given({ rollout });

    await apply({ template: "v2", manager: REFUSED });

    await standsStillOnce(() => cloud.rolloutOf("web").phase === "Frozen");
    expect(cloud.templatesOf("web").v2).toBeGreaterThan(0);
  });

  test("onFailure: pause stops the updater before it says so", async () => {
    const { cloud, underWay, standsStillOnce } = await given({
      size: 24,
      rollout: { ...ALL_AT_ONCE, onFailure: "pause" },
    });
    await underWay();
    const { name } = cloud.vms("web").find(({ template, healthy }) => template === "v2" && healthy);
    cloud.addFault({ type: "vm-health", group: "web", vm: name, healthy: false });
    cloud.addFault({ type: "api-error", status: 503, ...PATCH, count: 4 });

    await standsStillOnce(() => cloud.rolloutOf("web").phase === "Paused");
  });

  test("a pause holds a template with no steps whose patch is backing off, until resume", async () => {
    const { cloud, apply, tell, stateOf } = await given({ rollout: undefined, manager: PROACTIVE });
    cloud.addFault({ type: "api-error", status: 403, ...PATCH });
    await apply({ template: "v2" });

    const receipt = await tell("rollout.pause");
    await cloud.advance("30m");
    expect(cloud.templatesOf("web")).toEqual({ v1: 12 });
    expect(stateOf(receipt)).toBe("done");
    expect(cloud.rolloutOf("web").phase).toBe("Paused");
    expect(cloud.statusOf("web").activity).toBe("held");

    await tell("rollout.resume");
    await cloud.advance("1h");
    expect(cloud.templatesOf("web")).toEqual({ v2: 12 });
  });

  test.each([
    ["rollout.resume", "v2"],
    ["rollout.abort", "v1"],
  ])("a pause that such a patch overtakes stops the updater, until %s", async (type, template) => {
    const { cloud, apply, tell, stateOf, standsStillOnce } = await given({ rollout: undefined, manager: PROACTIVE });
    await apply({ template: "v2" });

    const receipt = await tell("rollout.pause");
    await standsStillOnce(() => stateOf(receipt) === "done");

    await tell(type);
    await cloud.advance("1h");
    expect(cloud.templatesOf("web")).toEqual({ [template]: 12 });
    expect(cloud.managerOf("web").updatePolicy.type).toBe("PROACTIVE");
  });

  test("a rollback that is paused stands still", async () => {
    const { cloud, apply, moved, tell, stateOf, standsStillOnce } = await given();
    await apply({ template: "v2" });
    await cloud.advanceUntil(() => moved() >= 9);
    await tell("rollout.abort");
    await cloud.advanceUntil(() => moved() <= 6);

    const receipt = await tell("rollout.pause");
    await standsStillOnce(() => stateOf(receipt) === "done");

    await tell("rollout.resume");
    await cloud.settle();
    expect(cloud.templatesOf("web")).toEqual({ v1: 12 });
  });

  test.each([
    ["a field that Compute refuses", { manager: REFUSED }],
    ["a stateful policy", { manager: { statefulPolicy: { preservedState: { disks: { data: {} } } } } }],
    ["another replacement method", { manager: { ...REFUSED, updatePolicy: { replacementMethod: "RECREATE" } } }],
  ])("an abort goes through beside %s", async (_what, changes) => {
    const { cloud, apply, underWay, tell } = await given();
    await underWay();
    await apply({ template: "v2", ...changes });

    await tell("rollout.abort");
    await cloud.advanceUntil(() => cloud.rolloutOf("web").phase === "RolledBack", "1h");

    expect(cloud.templatesOf("web")).toEqual({ v1: 12 });
  });

  test("an undo goes through beside a field that Compute refuses", async () => {
    const { cloud, apply, tell } = await given({ size: 3 });
    await apply({ template: "v2" });
    await cloud.settle();
    await apply({ template: "v2", manager: REFUSED });

    await tell("rollout.undo");
    await cloud.advanceUntil(() => cloud.rolloutOf("web").phase === "RolledBack", "1h");

    expect(cloud.templatesOf("web")).toEqual({ v1: 3 });
  });
});
