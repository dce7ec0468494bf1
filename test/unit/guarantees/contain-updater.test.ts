import { describe, expect, test } from "vitest";
import { planApply } from "../../../shared/engine/groups/plan.ts";
import { dbGroup, isDown, PROJECT, sandboxWith, ZONE } from "../../support/cloud.ts";
import { controls, GATED, given, SWITCHES } from "../rollouts/support.ts";

const PROACTIVE = { updatePolicy: { type: "PROACTIVE" } };
/** Tests begin at noon. */
const UNTIL_SIX = [{ start: "0 11 * * *", duration: "7h" }];

const tagged = (tag, manager = {}) => ({ ...manager, allInstancesConfig: { properties: { labels: { tag } } } });
const withTag = (cloud, tag, group = "web") => cloud.vms(group).filter((vm) => vm.labels.tag === tag).length;
const ids = (cloud, group = "web") => cloud.vms(group).map(({ id, startCount }) => `${id} ${startCount}`);
const goneOf = (cloud, before) => before.filter((id) => !ids(cloud).includes(id)).length;
const byUpdater = (cloud, group = "web") => cloud.vmLog(group).filter(({ cause }) => cause === "updater");
const policyOf = (cloud, group = "web") => cloud.managerOf(group).updatePolicy.type;
const link = (template) => `projects/${PROJECT}/global/instanceTemplates/${template}`;
const plan = (cloud, manifest) =>
  planApply(cloud.world.ports.compute, cloud.recordOf("web"), manifest, { now: cloud.now });

describe.each(Object.keys(SWITCHES))("with %s switches", (switches) => {
  const twelve = (options = {}) => given({ switches, location: ZONE, size: 12, rollout: GATED, ...options });

  describe("one VM moves before the gate", () => {
    test("when a label changed earlier", async () => {
      const { cloud, manifest, reach, tell, templates } = await twelve();
      await cloud.apply(manifest({ manager: tagged("b") }));
      await cloud.settle();
      const before = ids(cloud);

      await cloud.apply(manifest({ manager: tagged("b"), template: "v2" }));
      await cloud.advance("20m");

      expect(goneOf(cloud, before)).toBe(1);
      expect(templates()).toEqual({ v1: 11, v2: 1 });
      await tell("promote");
      await reach("Succeeded");
      expect(withTag(cloud, "b")).toBe(12);
    });

    test.each([
      ["opportunistic", {}],
      ["proactive", PROACTIVE],
    ])("when a label changes in the same apply (%s)", async (_policy, manager) => {
      const { cloud, manifest, reach, tell, templates } = await twelve({ manager });
      const [before, policy] = [ids(cloud), policyOf(cloud)];

      await cloud.apply(manifest({ manager: tagged("b", manager), template: "v2" }));
      await cloud.advance("20m");

      expect(goneOf(cloud, before)).toBe(1);
      expect(cloud.vms("web").filter((vm) => vm.labels.tag)).toMatchObject([{ template: "v2" }]);
      await tell("promote");
      await reach("Succeeded");
      await cloud.settle();
      expect([templates(), withTag(cloud, "b"), policyOf(cloud)]).toEqual([{ v2: 12 }, 12, policy]);
      expect(cloud.vmLog("web", "recreated", "created")).toHaveLength(12);
    });

    test("in a regional, autoscaled group too", async () => {
      const autoscaler = { autoscalingPolicy: { minNumReplicas: 12, maxNumReplicas: 20 } };
      const { cloud, manifest, tell, templates } = await given({
        switches,
        rollout: GATED,
        autoscaler,
        manager: PROACTIVE,
      });
      const before = ids(cloud);

      await cloud.apply(manifest({ manager: tagged("b", PROACTIVE), template: "v2" }));
      await cloud.advance("20m");

      expect(goneOf(cloud, before)).toBe(1);
      await tell("promote");
      await cloud.settle();
      expect([templates(), withTag(cloud, "b"), policyOf(cloud)]).toEqual([{ v2: 12 }, 12, "PROACTIVE"]);
      expect(cloud.managerOf("web").updatePolicy.replacementMethod).toBe("SUBSTITUTE");
    });

    test("when the gate is the first step of a proactive group, none does", async () => {
      const rollout = { steps: [{ approve: true }, { canary: 1 }] };
      const { cloud, manifest } = await twelve({ manager: PROACTIVE, rollout });

      await cloud.apply(manifest({ manager: tagged("b", PROACTIVE), template: "v2" }));
      await cloud.advance("20m");

      expect(cloud.vmLog("web")).toEqual([]);
    });

    test("when a label changes at the gate", async () => {
      const { cloud, manifest, reach, tell, templates } = await twelve({ manager: PROACTIVE });
      await cloud.apply(manifest({ template: "v2" }));
      await reach("AwaitingApproval");
      await cloud.advance("5m");
      cloud.forget();

      await cloud.apply(manifest({ manager: tagged("b", PROACTIVE), template: "v2" }));
      await cloud.advance("20m");

      expect(cloud.vmLog("web")).toEqual([]);
      await tell("promote");
      await reach("Succeeded");
      await cloud.settle();
      expect([templates(), withTag(cloud, "b"), policyOf(cloud)]).toEqual([{ v2: 12 }, 12, "PROACTIVE"]);
      expect(byUpdater(cloud)).toEqual([]);
      expect(cloud.vmLog("web", "recreated")).toHaveLength(12);
    });

    test("when the other VMs have another version name", async () => {
      const { cloud, start, templates } = await twelve();
      cloud.edit("web", { versions: [{ name: "renamed", instanceTemplate: link("v1") }] });
      await cloud.advance("15m");
      const before = ids(cloud);

      await start("v2");
      await cloud.advance("20m");

      expect(goneOf(cloud, before)).toBe(1);
      expect(templates()).toEqual({ v1: 11, v2: 1 });
    });

    test("when the standby pool is on an older template", async () => {
      const manager = { targetStoppedSize: 2 };
      const { cloud, manifest, start } = await twelve({ manager, rollout: undefined });
      await cloud.apply(manifest({ template: "v2" }));
      await cloud.send({ type: "rollout.restart", group: "web" });
      await cloud.settle();
      await cloud.apply(manifest({ template: "v2", rollout: GATED }));
      const before = ids(cloud);

      await start("v3");
      await cloud.advance("20m");

      expect(goneOf(cloud, before)).toBe(1);
      expect(cloud.templatesOf("web")).toEqual({ v1: 2, v2: 11, v3: 1 });
    });

    test("when a colleague turns the updater on in a group whose drift is only reported", async () => {
      const rollout = { steps: [{ approve: true }, { canary: 1 }, { approve: true }] };
      const given = await twelve({ strategy: "ordered", rollout, management: { drift: "report" } });
      const { cloud, start, reach, tell, mostOn } = given;
      await start("v2");
      await reach("AwaitingApproval");
      cloud.edit("web", PROACTIVE);
      await cloud.advance("1m");
      const onTrial = mostOn("v2");

      await tell("promote");
      await cloud.advance("20m");

      expect(onTrial.max).toBe(1);
      expect(byUpdater(cloud)).toEqual([]);
    });
  });

  describe("the updater is stopped", () => {
    test.each([
      ["a label", tagged("theirs")],
      ["a template", { versions: [{ instanceTemplate: link("v9") }] }],
    ])("when a colleague changes %s at the gate", async (_what, edit) => {
      const { cloud, start, reach, tell, templates } = await twelve();
      await start("v2");
      await reach("AwaitingApproval");
      await cloud.advance("5m");
      const before = ids(cloud);

      cloud.edit("web", edit);
      await cloud.advance("20m");

      // The updater starts before anything can tell Drover.
      expect(goneOf(cloud, before)).toBeLessThanOrEqual(2);
      await tell("promote");
      await reach("Succeeded");
      expect(templates()).toEqual({ v2: 12 });
    });

    test("when a colleague changes the template of a proactive group, and its VMs come back by name", async () => {
      const { cloud, templates, mostOn } = await twelve({ manager: PROACTIVE });
      const theirs = mostOn("v9");

      cloud.edit("web", { versions: [{ instanceTemplate: link("v9") }] });
      await cloud.advance("20m");

      expect(theirs.max).toBeLessThanOrEqual(2);
      expect([templates(), policyOf(cloud)]).toEqual([{ v1: 12 }, "PROACTIVE"]);
    });

    test("but not where drift is only reported", async () => {
      const { cloud, templates } = await twelve({ manager: PROACTIVE, management: { drift: "report" } });

      cloud.edit("web", { versions: [{ instanceTemplate: link("v9") }] });
      await cloud.advance("20m");

      expect(templates()).toEqual({ v9: 12 });
      expect(cloud.writes).toEqual([]);
    });

    test("for as long as a colleague's config is pending, and status says so", async () => {
      const updatePolicy = { type: "PROACTIVE", replacementMethod: "RECREATE" };
      const { cloud, manifest } = await twelve();
      const [{ name }] = cloud.vms("web");
      const perInstanceConfigs = [{ name, preservedState: { metadata: { role: "leader" } } }];
      cloud.edit("web", "updatePerInstanceConfigs", { perInstanceConfigs });
      await cloud.advance("1m");

      await cloud.apply(manifest({ manager: { updatePolicy } }));
      await cloud.settle();

      expect([cloud.vmLog("web"), policyOf(cloud)]).toEqual([[], "OPPORTUNISTIC"]);
      expect(cloud.statusOf("web").warnings).toEqual([expect.stringMatching(`stays OPPORTUNISTIC.*${name}`)]);
    });

    test("before a per-instance config is written in a proactive group", async () => {
      const db = (role) => dbGroup({ manager: PROACTIVE, rollout: GATED, metadata: { role } });
      const cloud = await sandboxWith(db("replica"), { switches: SWITCHES[switches] });

      await cloud.apply(db("standby"));
      await cloud.settle();

      expect(cloud.vms("db").map(({ metadata }) => metadata.role)).toEqual(Array(3).fill("standby"));
      expect(cloud.vmLog("db", "recreated", "restarted")).toEqual([]);
      expect(policyOf(cloud, "db")).toBe("PROACTIVE");
    });
  });

  describe("a rollback takes back only the new VMs", () => {
    test("when a label changed at the gate", async () => {
      const { cloud, manifest, reach, tell, templates } = await twelve();
      const before = ids(cloud);
      await cloud.apply(manifest({ template: "v2" }));
      await reach("AwaitingApproval");
      await cloud.apply(manifest({ manager: tagged("b"), template: "v2" }));
      await cloud.advance("5m");

      await tell("abort");
      await reach("RolledBack");
      await cloud.advance("20m");

      expect([templates(), goneOf(cloud, before)]).toEqual([{ v1: 12 }, 1]);
    });

    test("when a label changes on the way back", async () => {
      const rollout = { steps: [{ canary: 4 }, { approve: true }] };
      const { cloud, manifest, reach, tell, templates } = await twelve({ rollout });
      const before = ids(cloud);
      await cloud.apply(manifest({ template: "v2" }));
      await reach("AwaitingApproval");
      await tell("abort");
      await cloud.advance("20s");

      await cloud.apply(manifest({ manager: tagged("b"), template: "v2" }));
      await reach("RolledBack");
      await cloud.advance("20m");

      expect([templates(), goneOf(cloud, before)]).toEqual([{ v1: 12 }, 4]);
      expect(cloud.managerOf("web").allInstancesConfig).toEqual(tagged("b").allInstancesConfig);
    });
  });

  describe("the all-instances config of a proactive group", () => {
    const frozen = { ...GATED, freeze: UNTIL_SIX };

    test("waits out a freeze, and then goes by name within the budget", async () => {
      const options = { manager: tagged("a", PROACTIVE), rollout: frozen, disruption: { maxUnavailable: 2 } };
      const { cloud, manifest, stateOf } = await twelve(options);
      const down = cloud.track("web", (vms) => vms.filter(isDown).length);

      const receipt = await cloud.apply(manifest({ manager: tagged("b", PROACTIVE) }));
      await cloud.advanceTo("2027-01-04T17:59:00Z");

      expect(cloud.vmLog("web")).toEqual([]);
      expect(cloud.managerOf("web").allInstancesConfig.properties.labels).toEqual({ tag: "a" });
      expect([stateOf(receipt), cloud.conditionOf("web", "Synced").reason]).toEqual(["held", "Frozen"]);
      await cloud.advance("3m");
      expect(withTag(cloud, "b")).toBeGreaterThan(0);
      await cloud.settle();
      expect([withTag(cloud, "b"), down.max, policyOf(cloud)]).toEqual([12, 2, "PROACTIVE"]);
      expect(cloud.vmLog("web", "recreated", "created")).toHaveLength(12);
      expect(byUpdater(cloud)).toEqual([]);
      expect(stateOf(receipt)).toBe("done");
    });

    test("is counted by plan, which says that nothing guards it", async () => {
      const { cloud, manifest } = await twelve({ manager: tagged("a", PROACTIVE), rollout: frozen });

      const { changes, warnings, refusals } = await plan(cloud, manifest({ manager: tagged("b", PROACTIVE) }));

      expect(changes.flatMap(({ vms = [] }) => vms.map(({ effect }) => effect))).toEqual(Array(12).fill("replace"));
      expect(warnings.join("\n")).toMatch(/12 VMs.*no step or check guards.*spec.template.metadata/);
      expect(warnings.join("\n")).toMatch(/frozen until 2027-01-04T18:00/);
      expect(refusals).toEqual([]);
    });

    test("stops where it is when a freeze begins, and drains no VM meanwhile", async () => {
      const rollout = { ...GATED, freeze: [{ start: "0 13 * * *", duration: "2h" }] };
      const disruption = { before: { webhook: "https://hooks.example.com/drain" } };
      const { cloud, manifest } = await twelve({ manager: PROACTIVE, rollout, disruption });
      cloud.onWebhook("https://hooks.example.com/drain", 200);
      await cloud.advanceTo("2027-01-04T12:56:00Z");
      await cloud.apply(manifest({ manager: tagged("b", PROACTIVE) }));
      await cloud.advanceTo("2027-01-04T13:01:00Z");
      const reached = withTag(cloud, "b");
      cloud.forget();

      await cloud.advanceTo("2027-01-04T14:59:00Z");

      expect([reached > 0, reached < 12]).toEqual([true, true]);
      expect([cloud.vmLog("web"), cloud.webhookCalls]).toEqual([[], []]);
      await cloud.advance("1h");
      expect(withTag(cloud, "b")).toBe(12);
    });

    test("does not go with a hotfix in a freeze", async () => {
      const { cloud, manifest, start, tell, reach, templates } = await twelve({ manager: PROACTIVE, rollout: frozen });
      await cloud.apply(manifest({ manager: tagged("b", PROACTIVE) }));

      await start("v2", { ignoreFreeze: true });
      await tell("promote", { full: true });
      await reach("Succeeded");
      await cloud.advance("1h");

      expect([templates(), withTag(cloud, "b")]).toEqual([{ v2: 12 }, 0]);
      await cloud.advanceTo("2027-01-04T19:00:00Z");
      expect(withTag(cloud, "b")).toBe(12);
    });

    test.each([
      ["a key is removed", { labels: { team: "shop" } }],
      ["the host topology is exposed", { labels: { team: "shop", tag: "a" }, exposeHostTopology: true }],
    ])("reaches each VM once when %s", async (_change, properties) => {
      const having = (properties) => ({ ...PROACTIVE, allInstancesConfig: { properties }, targetStoppedSize: 1 });
      const { cloud, manifest } = await twelve({ size: 4, manager: having({ labels: { team: "shop", tag: "a" } }) });

      await cloud.apply(manifest({ manager: having(properties) }));
      await cloud.advance("2h");

      expect(cloud.managerOf("web").status.allInstancesConfig.effective).toBe(true);
      expect(cloud.vmLog("web", "recreated", "created").map(({ cause }) => cause)).toEqual(Array(5).fill("api"));
      expect([policyOf(cloud), cloud.conditionOf("web", "Synced").status]).toEqual(["PROACTIVE", "True"]);
    });

    test("goes no further than a VM that does not come back", async () => {
      const { cloud, manifest } = await twelve({ manager: PROACTIVE });
      await cloud.apply(manifest({ manager: tagged("b", PROACTIVE) }));
      cloud.addFault({ type: "stock-out", zone: ZONE });

      await cloud.advance("2h");

      expect(cloud.vms("web").filter(isDown)).toHaveLength(1);
      expect(cloud.statusOf("web").activity).toBe("failed");
      cloud.clearFaults();
      await cloud.advance("2h");
      expect(withTag(cloud, "b")).toBe(12);
    });

    test("waits for a pause to end", async () => {
      const { cloud, manifest } = await twelve({ manager: PROACTIVE });
      await cloud.apply(manifest({ manager: tagged("b", PROACTIVE) }));
      await cloud.advanceUntil(() => withTag(cloud, "b") === 2);

      await cloud.send({ type: "group.pause", group: "web" });
      await cloud.advance("2h");

      expect(withTag(cloud, "b")).toBe(2);
      await cloud.send({ type: "group.resume", group: "web" });
      await cloud.advance("1h");
      expect(withTag(cloud, "b")).toBe(12);
    });

    test("reaches sleeping VMs once they are awake, and keeps their disks", async () => {
      const schedules = [{ name: "nap", start: "10 12 * * *", duration: "3h", standby: "stop" }];
      const db = (manager) => dbGroup({ manager, rollout: GATED, schedules });
      const cloud = await sandboxWith(db(PROACTIVE), { switches: SWITCHES[switches] });
      await cloud.advance("30m");
      const disks = cloud.vms("db").map((vm) => vm.disks.data);
      cloud.forget();

      await cloud.apply(db(tagged("b", PROACTIVE)));
      await cloud.advance("1h");

      expect(cloud.vmLog("db")).toEqual([]);
      expect(cloud.statusOf("db").activity).toBe("held");
      await cloud.advance("3h");
      expect([withTag(cloud, "b", "db"), policyOf(cloud, "db")]).toEqual([3, "PROACTIVE"]);
      expect(cloud.vms("db").map((vm) => vm.disks.data)).toEqual(disks);
      expect(byUpdater(cloud, "db")).toEqual([]);
    });

    test("goes by name when the manifest turns proactive with it pending", async () => {
      const { cloud, manifest } = await twelve();
      await cloud.apply(manifest({ manager: tagged("b") }));
      await cloud.settle();

      await cloud.apply(manifest({ manager: tagged("b", PROACTIVE) }));
      await cloud.settle();

      expect([withTag(cloud, "b"), policyOf(cloud), byUpdater(cloud)]).toEqual([12, "PROACTIVE", []]);
    });
  });

  describe("the standby pool follows the release", () => {
    const pooled = (mode, options = {}) => {
      const manager = { targetStoppedSize: 1, targetSuspendedSize: 1, standbyPolicy: { mode } };
      return twelve({ size: 3, manager, ...options });
    };

    test("so that a scale-out after a rollout starts the new template", async () => {
      const { cloud, manifest, ship, templates } = await pooled("SCALE_OUT_POOL");
      await ship("v2");

      await cloud.apply(manifest({ size: 5 }));
      await cloud.settle();

      expect(cloud.vmLog("web", "started", "resumed").map(({ template }) => template)).toEqual(["v2", "v2"]);
      expect(templates()).toEqual({ v2: 7 });
    });

    test("so that a scale-out after an undo does not start the undone one", async () => {
      const { cloud, manifest, ship, tell, reach, templates } = await pooled("SCALE_OUT_POOL");
      await ship("v2");
      await cloud.apply(manifest({ size: 5 }));
      await cloud.settle();
      await tell("undo");
      await reach("RolledBack");

      expect(templates()).toEqual({ v1: 7 });
      await cloud.apply(manifest({ size: 7 }));
      await cloud.settle();
      expect(templates()).toEqual({ v1: 9 });
    });

    test.each(["proportional", "ordered"])("only after the gate, in a manual pool too (%s)", async (strategy) => {
      const { start, reach, tell, templates } = await pooled("MANUAL", { strategy });
      await start("v2");
      await reach("AwaitingApproval");
      expect(templates()).toMatchObject({ v2: 1 });

      await tell("promote");
      await reach("Succeeded");

      expect(templates()).toEqual({ v2: 5 });
    });

    test("but a named VM that someone stopped is left alone, and counted once it runs", async () => {
      const db = dbGroup({ rollout: {}, disruption: { maxUnavailable: 2 } });
      const cloud = await sandboxWith(db, { switches: SWITCHES[switches] });
      const instances = [`zones/${ZONE}/instances/db-2`];
      await cloud.apply({ ...db, spec: { ...db.spec, management: { drift: "report" } } });
      await cloud.settle();
      cloud.edit("db", "stopInstances", { instances });
      await cloud.advance("15m");
      await controls(cloud, "db").ship("v2");
      expect(cloud.vm("db", "db-2")).toMatchObject({ template: "v1", status: "TERMINATED" });

      cloud.edit("db", "startInstances", { instances });
      await cloud.advance("15m");

      expect(cloud.conditionOf("db", "Synced")).toMatchObject({ status: "False", reason: "VmsOutOfDate" });
    });

    test("and a VM that Drover put to sleep does not end up on the undone template", async () => {
      const schedules = [{ name: "nap", start: "0 14 * * *", duration: "3h", standby: "stop" }];
      const { cloud, ship, tell, rollout, templates } = await pooled("MANUAL", { strategy: "ordered", schedules });
      await ship("v2");
      await cloud.advanceTo("2027-01-04T14:30:00Z");

      await tell("undo");
      await cloud.advance("1h");

      expect(rollout().phase).not.toBe("RolledBack");
      await cloud.advance("3h");
      expect([rollout().phase, templates()]).toEqual(["RolledBack", { v1: 5 }]);
    });
  });
});
