import { describe, expect, test } from "vitest";
import { ZONE } from "../../support/cloud.ts";
import { given, SWITCHES } from "../rollouts/support.ts";

const PROACTIVE = { updatePolicy: { type: "PROACTIVE" } };
const common = (properties, manager = {}) => ({ ...manager, allInstancesConfig: { properties } });
const split = (fixed) => [{ instanceTemplate: "v1" }, { instanceTemplate: "v2", targetSize: { fixed } }];
const synced = (cloud) => cloud.conditionOf("web", "Synced");

describe.each(Object.keys(SWITCHES))("with %s switches", (switches) => {
  const twelve = (options = {}) => given({ switches, location: ZONE, size: 12, rollout: undefined, ...options });

  describe("under an opportunistic policy", () => {
    test.each([
      ["a label", { manager: common({ labels: { tag: "b" } }) }, "12 of 12 VMs lack the all-instances config"],
      ["metadata", { manager: common({ labels: { tag: "a" }, metadata: { empty: "" } }) }, "12 of 12 VMs lack"],
      ["a removed key", { manager: {} }, "up to 12 of 12 VMs lack the all-instances config"],
      ["the template", { template: "v2" }, "12 of 12 VMs lack template v2"],
      ["a split", { manager: common({ labels: { tag: "a" } }, { versions: split(3) }) }, "3 of 12 VMs lack"],
    ])("status counts the VMs that lack %s, until the command that it names has run", async (_what, change, text) => {
      const { cloud, manifest, stateOf, tell } = await twelve({ manager: common({ labels: { tag: "a" } }) });

      const receipt = await cloud.apply(manifest(change));
      await cloud.settle();

      expect(cloud.vmLog("web")).toEqual([]);
      expect([cloud.statusOf("web").activity, stateOf(receipt)]).toEqual(["settled", "done"]);
      expect(synced(cloud)).toMatchObject({ status: "False", reason: "VmsOutOfDate" });
      expect(synced(cloud).message).toContain(text);
      expect(synced(cloud).message).toContain(`drover rollout restart ${cloud.keyOf("web")}`);
      await tell("restart");
      await cloud.settle();
      expect(cloud.managerOf("web").status).toMatchObject({
        allInstancesConfig: { effective: true },
        versionTarget: { isReached: true },
      });
      expect(synced(cloud).status).toBe("True");
    });

    test.each([
      ["a label", { labels: { tag: "b" } }],
      ["a removed key", {}],
    ])("new VMs are not counted as lacking %s, and the group is not polled", async (_what, properties) => {
      const { cloud, manifest } = await twelve({ manager: common({ labels: { tag: "a" } }) });
      await cloud.apply(manifest({ manager: common(properties) }));
      await cloud.settle();

      await cloud.apply(manifest({ manager: common(properties), size: 15 }));
      await cloud.advance("30m");
      cloud.forget();
      await cloud.advance("6h");

      expect(synced(cloud).message).toContain("12 of 15 VMs lack");
      expect(cloud.calls.filter(({ path }) => !path.includes("/aggregated/"))).toEqual([]);
    });

    test("a template that is left to others is not Drover's to count", async () => {
      const { cloud } = await twelve({ management: { initOnly: ["manager.instanceTemplate"] } });

      cloud.edit("web", { versions: [{ instanceTemplate: "projects/shop-prod/global/instanceTemplates/v2" }] });
      await cloud.advance("15m");

      expect([cloud.templatesOf("web"), synced(cloud).status]).toEqual([{ v1: 12 }, "True"]);
    });
  });

  describe("under a proactive policy", () => {
    test.each([
      ["a template", { template: "v2" }, (vm) => vm.template === "v2", 40],
      ["a label", { manager: common({ labels: { tag: "b" } }, PROACTIVE) }, (vm) => vm.labels.tag === "b", 40],
      ["a split", { manager: { ...PROACTIVE, versions: split(30) } }, (vm) => vm.template === "v2", 30],
    ])("the group is working until the updater has given out %s", async (_what, change, hasIt, count) => {
      const management = { timeouts: { update: "5m" } };
      const { cloud, manifest, stateOf } = await twelve({ size: 40, manager: PROACTIVE, management });

      const receipt = await cloud.apply(manifest(change));
      await cloud.advance("2m");
      expect(synced(cloud).status).toBe("False");
      await cloud.advanceUntil(() => stateOf(receipt) !== "working");

      expect(stateOf(receipt)).toBe("done");
      expect(cloud.vms("web").filter((vm) => vm.healthy && hasIt(vm))).toHaveLength(count);
      expect(synced(cloud).status).toBe("True");
    });

    test("an update that the policy does not allow is never done", async () => {
      const manager = {
        updatePolicy: { type: "PROACTIVE", minimalAction: "NONE", mostDisruptiveAllowedAction: "NONE" },
      };
      const { cloud, manifest, stateOf } = await twelve({ manager });
      cloud.addTemplate("big", { properties: { machineType: "n2-standard-8" } });

      const receipt = await cloud.apply(manifest({ template: "big" }));
      await cloud.advance("1h");

      expect([cloud.templatesOf("web"), stateOf(receipt)]).toEqual([{ v1: 12 }, "failed"]);
      expect(synced(cloud).message).toContain("12 VMs");
    });
  });
});
