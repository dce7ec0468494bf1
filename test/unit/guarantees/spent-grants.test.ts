import { describe, expect, test } from "vitest";
import { defaultSwitches, flippedSwitches } from "../../../sandbox/compute/core/switches.ts";
import { group, sandboxWith, ZONE } from "../../support/cloud.ts";
import { DESTROY, DRAIN } from "../../support/stateful.ts";

// `allowDestroy` gives up one VM for each that joins a full group, whatever else happens to the size meanwhile.

const disks = [
  { deviceName: "boot", boot: true, initializeParams: { sourceImage: "debian" } },
  { deviceName: "data", autoDelete: true, initializeParams: { diskSizeGb: "100" } },
];
const statefulPolicy = { preservedState: { disks: { data: { autoDelete: "ON_PERMANENT_INSTANCE_DELETION" } } } };
const autoHealingPolicies = [{ healthCheck: "alive", initialDelaySec: 120 }];
const web = (template) =>
  group({
    template,
    size: 3,
    manager: { statefulPolicy, autoHealingPolicies },
    rollout: { steps: [{ canary: 1 }, { approve: true }] },
    management: { drift: "report" },
  });

describe.each([true, false])("where a new named VM raises the size: %s", (createInstancesRaisesTargetSize) => {
  /** Plays `moves` while a sick named VM waits to take the place of the chosen one. */
  async function outcomeOf(moves) {
    const cloud = await sandboxWith([], { switches: { createInstancesRaisesTargetSize } });
    for (const name of ["v1", "v2"]) cloud.addTemplate(name, { properties: { disks } });
    const send = (type, fields) => cloud.send({ type, group: "web", ...fields });
    const put = (name) => send("instance.put", { instances: { [name]: {} }, ...DESTROY });
    const setHealth = (healthy) => cloud.addFault({ type: "vm-health", group: "web", vm: "named", healthy });
    await cloud.apply(web("v1"));
    await cloud.settle();
    await cloud.apply(web("v2"));
    await cloud.advanceUntil(() => cloud.rolloutOf("web").phase === "AwaitingApproval");
    await put("named");
    await cloud.advanceUntil(() => cloud.vms("web").some(({ name }) => name === "named"));
    setHealth(false);
    await cloud.advance("10m");
    const [chosen] = cloud.recordOf("web").intent.mayShrink.names;

    const play = {
      heal: () => {
        cloud.clearFaults();
        setHealth(true);
      },
      grow: () => cloud.edit("web", "resize?size=5"),
      deleteChosen: () => cloud.edit("web", "deleteInstances", { instances: [`zones/${ZONE}/instances/${chosen}`] }),
      remakeChosen: () => cloud.edit("web", "createInstances", { instances: [{ name: chosen }] }),
      putAnother: () => put("another"),
      removeNamed: () => send("instance.remove", { names: ["named"], onRemove: "deleteInstance", ...DESTROY }),
      pause: () => send("group.pause"),
      resume: () => send("group.resume"),
    };
    const receipts = [];
    for (const move of moves) {
      receipts.push(await play[move]());
      await cloud.advance("8m");
    }
    await cloud.advance("30m");
    const deleted = cloud.writes
      .filter(({ verb }) => verb === "deleteInstances")
      .flatMap(({ body }) => body.instances.map((link) => link.split("/").at(-1)))
      .map((name) => (name === chosen ? "chosen" : name === "named" ? name : "other"));
    return { deleted, receipt: receipts.at(-1) };
  }

  test.each([
    ["the chosen VM goes", ["heal"], ["chosen"]],
    ["a VM that takes the deleted one's name stays", ["grow", "heal", "remakeChosen"], ["chosen"]],
    ["so does one that is made again in a pause", ["pause", "deleteChosen", "remakeChosen", "heal", "resume"], []],
    ["a put that is taken back costs no other VM", ["pause", "removeNamed", "grow", "resume"], ["named"]],
  ])("%s", async (_title, moves, deleted) => {
    expect((await outcomeOf(moves)).deleted).toEqual(deleted);
  });

  test("a second put does not take the colleague's VM too, and says what would let it in", async () => {
    const { deleted, receipt } = await outcomeOf(["grow", "heal", "putAnother"]);

    expect(deleted).toEqual(["chosen"]);
    expect(receipt.message).toContain("first apply the manifest with a size that has room, or with --allow-destroy");
  });
});

describe.each([
  ["default", defaultSwitches],
  ["flipped", flippedSwitches],
])("a put that arrives before Drover has seen a chosen VM go, with the %s switches", (_name, switches) => {
  test.each([
    ["a colleague has grown the group", true],
    ["nobody has", false],
  ])("costs one VM at most when %s", async (_title, grows) => {
    const manager = { statefulPolicy, autoHealingPolicies };
    const disruption = { before: { webhook: DRAIN } };
    const sized = (size) =>
      group({ template: "v1", size, location: ZONE, manager, disruption, management: { drift: "report" } });
    const cloud = await sandboxWith([], { switches });
    cloud.addTemplate("v1", { properties: { disks } });
    const deleted = () =>
      cloud.writes.filter(({ verb }) => verb === "deleteInstances").flatMap(({ body }) => body.instances);
    await cloud.apply(sized(5));
    await cloud.settle();
    cloud.onWebhook(DRAIN, 409);
    await cloud.apply(sized(2), DESTROY);
    await cloud.advance("1m");
    if (grows) cloud.edit("web", "resize?size=6");
    await cloud.advance("4m");
    cloud.onWebhook(DRAIN, 200);
    await cloud.advanceUntil(() => deleted().length > 0);

    const { accepted } = await cloud.send({ type: "instance.put", group: "web", instances: { named: {} }, ...DESTROY });
    await cloud.advance("70m");

    expect(deleted()).toHaveLength(accepted ? 4 : 3);
    expect(accepted || grows).toBe(true);
  });
});
