import { expect, test } from "vitest";
import { dbGroup, PROJECT, sandboxWith, ZONE } from "../../support/cloud.ts";
import { BAKED, GATED, given } from "./support.ts";

const PROACTIVE = { updatePolicy: { type: "PROACTIVE" } };

async function setByHand(cloud, template: string) {
  cloud.edit("web", { versions: [{ instanceTemplate: `projects/${PROJECT}/global/instanceTemplates/${template}` }] });
  await cloud.advance("20m");
  cloud.forget();
}

test.each(["paused", "reporting drift"])("a template set by hand in a group that is %s is kept", async (how) => {
  const management = how === "paused" ? undefined : { drift: "report" };
  const { cloud, manifest, templates, history } = await given({ rollout: GATED, manager: PROACTIVE, management });
  if (how === "paused") await cloud.send({ type: "group.pause", group: "web" });
  await setByHand(cloud, "v2");

  await cloud.apply(manifest({ template: "v2" }));
  await cloud.send({ type: "group.resume", group: "web" });
  await cloud.advance("20m");

  expect(templates()).toEqual({ v2: 4 });
  expect(cloud.vmLog("web")).toEqual([]);
  expect(history()).toContain("v2 Succeeded");
});

test("a template set by hand while the group has no VMs still has to pass its steps", async () => {
  const schedules = [{ name: "night", start: "0 13 * * *", duration: "2h", size: 0 }];
  const { cloud, manifest, templates, history } = await given({ schedules, management: { drift: "report" } });
  await cloud.advance("70m");
  await setByHand(cloud, "bad");

  await cloud.apply(manifest({ template: "bad" }));
  await cloud.advance("3h");

  expect(history()).toContain("bad Failed");
  expect(templates()).toEqual({ v1: 4 });
});

test.each([0, 1])("a template set by hand reaches the VMs that slept through it, beside %i awake", async (size) => {
  const schedules = [{ name: "night", start: "0 13 * * *", duration: "2h", standby: "stop", size }];
  const manifest = (template) => dbGroup({ template, schedules, rollout: BAKED, management: { drift: "report" } });
  const cloud = await sandboxWith(manifest("v1"));
  await cloud.advance("80m");
  cloud.edit("db", { versions: [{ instanceTemplate: `projects/${PROJECT}/global/instanceTemplates/v2` }] });
  await cloud.advance("1m");
  for (const { name } of cloud.vms("db").filter((vm) => vm.healthy)) {
    cloud.edit("db", "applyUpdatesToInstances", { instances: [`zones/${ZONE}/instances/${name}`] });
  }
  await cloud.advance("10m");

  await cloud.apply(manifest("v2"));
  await cloud.advance("3h");

  expect(cloud.templatesOf("db")).toEqual({ v2: 3 });
});

test("a rollout block added before the template could be patched in is honoured", async () => {
  const { cloud, manifest, reach, templates, mostOn } = await given({ rollout: undefined, manager: PROACTIVE });
  const fresh = mostOn("bad");
  await cloud.apply(manifest({ template: "bad", management: { policies: ["Observe"] } }));
  await cloud.advance("5m");

  await cloud.apply(manifest({ template: "bad", rollout: GATED }));
  await reach("RolledBack");

  expect(fresh.max).toBe(1);
  expect(templates()).toEqual({ v1: 4 });
});

test("a hook added while a release waits out a freeze drains every VM", async () => {
  const webhook = "https://ops.example.com/drain";
  const rollout = { steps: [{ canary: 1 }], freeze: [{ start: "0 11 * * MON", duration: "2h" }] };
  const { cloud, manifest, start, reach, templates } = await given({ rollout });
  cloud.onWebhook(webhook, 200);
  await start("v2");

  await cloud.apply(manifest({ disruption: { before: { webhook } } }));
  await reach("Succeeded", "2h");

  expect(templates()).toEqual({ v2: 4 });
  expect(new Set(cloud.webhookCalls.flatMap(({ instances }) => instances)).size).toBe(4);
});

test("a canary step leaves alone the VMs that never took the group's template", async () => {
  const { cloud, manifest, reach, tell, templates, mostOn } = await given({ rollout: undefined });
  await cloud.apply(manifest({ template: "bad" }));
  await cloud.settle();
  const untried = mostOn("bad");

  await cloud.apply(manifest({ template: "v3", rollout: GATED }));
  await reach("AwaitingApproval");
  expect(templates()).toEqual({ v1: 3, v3: 1 });
  await tell("promote");
  await reach("Succeeded");

  expect(templates()).toEqual({ v3: 4 });
  expect(untried.max).toBe(0);
});

test("a rollout that finishes a split takes no VM back", async () => {
  const versions = [{ instanceTemplate: "v1" }, { instanceTemplate: "v2", targetSize: { fixed: 3 } }];
  const { cloud, manifest, reach, tell, templates, mostOn } = await given({
    rollout: undefined,
    manager: { versions },
  });
  const fresh = mostOn("v2");

  await cloud.apply(manifest({ template: "v2", manager: {}, rollout: GATED }));
  await reach("AwaitingApproval");
  await cloud.advance("10m");
  await tell("promote");
  await reach("Succeeded");

  expect(fresh.min).toBe(3);
  expect(templates()).toEqual({ v2: 4 });
});

test("an abort leaves alone the VMs that never took the rollback target", async () => {
  const { cloud, manifest, reach, tell, templates } = await given({ strategy: "ordered", rollout: undefined });
  await cloud.apply(manifest({ template: "v2" }));
  await cloud.settle();
  await cloud.apply(manifest({ template: "v3", rollout: GATED }));
  await reach("AwaitingApproval");

  await tell("abort");
  await reach("RolledBack");

  expect(templates()).toEqual({ v1: 3, v2: 1 });
});

test.each(["proportional", "ordered"])(
  "reverting a template and its rollout block recalls the canary, %s",
  async (strategy) => {
    const { cloud, manifest, reach, templates } = await given({ strategy, rollout: undefined });
    await cloud.apply(manifest({ template: "v2", rollout: GATED }));
    await reach("AwaitingApproval");

    await cloud.apply(manifest());
    await reach("Succeeded");
    await cloud.settle();

    expect(templates()).toEqual({ v1: 4 });
    expect(cloud.managerOf("web").updatePolicy.type).toBe("OPPORTUNISTIC");
  },
);

test("failures in a dry run do not count once the check is in force", async () => {
  const webhook = "https://checks.example.com/web";
  const rollout = (dryRun) => ({ ...GATED, checks: [{ name: "smoke", webhook, dryRun }] });
  const { cloud, manifest, start, reach, tell, templates } = await given({ rollout: rollout(true) });
  cloud.onWebhook(webhook, 403);
  await start("v2");
  await reach("AwaitingApproval");
  await cloud.advance("2m");
  cloud.onWebhook(webhook, 200);

  await cloud.apply(manifest({ rollout: rollout(false) }));
  await tell("promote");
  await reach("Succeeded");

  expect(templates()).toEqual({ v2: 4 });
});

test("an undo to a deleted template is refused in mid-rollout too, and abort still goes back", async () => {
  const { cloud, ship, start, reach, tell, templates } = await given({ rollout: GATED });
  await ship("v2");
  cloud.simulator.deleteTemplate(PROJECT, "v1");
  await start("v3");
  await reach("AwaitingApproval");

  expect(await tell("undo", { toRevision: 1 })).toMatchObject({ accepted: false, reason: "UnknownTemplate" });
  await tell("abort");
  await reach("RolledBack");

  expect(templates()).toEqual({ v2: 4 });
});

test("taking the template out of initOnly rolls out the manifest's", async () => {
  const { cloud, manifest, templates } = await given({ manager: PROACTIVE });
  await cloud.apply(manifest({ management: { initOnly: ["manager.instanceTemplate"] } }));
  await setByHand(cloud, "v3");

  await cloud.apply(manifest());
  await cloud.settle();

  expect(templates()).toEqual({ v1: 4 });
});

test("start puts back a template that has drifted, in a group that only reports drift", async () => {
  const { cloud, start, templates } = await given({ manager: PROACTIVE, management: { drift: "report" } });
  await setByHand(cloud, "v3");

  await start("v1");
  await cloud.advance("20m");

  expect(templates()).toEqual({ v1: 4 });
});
