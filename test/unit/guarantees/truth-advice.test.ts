import { expect, test } from "vitest";
import { dbGroup, keyOf, PROJECT, sandboxWith, webGroup } from "../../support/cloud.ts";
import { DESTROY } from "../../support/stateful.ts";
import { GATED } from "../rollouts/support.ts";

const link = (template) => `projects/${PROJECT}/global/instanceTemplates/${template}`;

test("advice to resume with --revert says what that undoes, and does not come first", async () => {
  const manifest = webGroup({ size: 4, rollout: GATED });
  const cloud = await sandboxWith(manifest);
  await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
  await cloud.settle();
  await cloud.send({ type: "rollout.pause", group: "web" });
  await cloud.send({ type: "group.pause", group: "web" });
  await cloud.advance("5m");

  cloud.edit("web", "resize?size=20");
  await cloud.advance("1h");

  const { message, next } = cloud.statusOf("web").attention;
  expect(message).toMatch(/--revert undoes.*targetSize is 20, not 4/);
  expect(next.slice(0, 2)).toEqual([`drover get ${keyOf(manifest)}`, `drover resume ${keyOf(manifest)} --revert`]);
});

test.each([
  ["the manifest is reverted", (cloud) => cloud.apply(webGroup({ rollout: GATED }))],
  ["its template is deleted", (cloud) => cloud.request("DELETE", link("v2"))],
])("a rolled-back release is not offered again once %s, and the advice clears it", async (_when, act) => {
  const manifest = webGroup({ rollout: GATED, template: "v2" });
  const cloud = await sandboxWith(webGroup({ rollout: GATED }));
  await cloud.apply(manifest);
  await cloud.settle();
  await cloud.send({ type: "rollout.abort", group: "web" });
  await cloud.settle();
  expect(cloud.statusOf("web").attention.next[1]).toContain("rollout retry");

  await act(cloud);
  await cloud.advance("1m");
  await cloud.send({ type: "group.resume", group: "web" });
  await cloud.settle();

  expect(cloud.statusOf("web").attention).toMatchObject({
    reason: "RolledBack",
    next: [expect.stringContaining("status"), `drover rollout start ${keyOf(manifest)} --template ${link("v1")}`],
  });
  cloud.forget();
  await cloud.send({ type: "rollout.start", group: "web", template: link("v1") });
  await cloud.settle();
  expect([cloud.statusOf("web").attention, cloud.vmLog("web")]).toEqual([undefined, []]);
});

test("a group that stays opportunistic is not Synced, and is once the named update is made", async () => {
  const cloud = await sandboxWith(dbGroup({ rollout: GATED, manager: { updatePolicy: { type: "PROACTIVE" } } }));
  const state = () => [cloud.managerOf("db").updatePolicy.type, cloud.statusOf("db").activity];

  await cloud.send({ type: "instance.remove", group: "db", names: ["db-2"], onRemove: "removeStateLater", ...DESTROY });
  await cloud.settle();

  expect(state()).toEqual(["OPPORTUNISTIC", "settled"]);
  expect(cloud.conditionOf("db", "Synced")).toMatchObject({
    status: "False",
    reason: "StaysOpportunistic",
    message: expect.stringMatching(/config that was removed.*update-instances db .*--instances db-2$/),
  });
  cloud.edit("db", "applyUpdatesToInstances", { instances: [`zones/${cloud.vm("db", "db-2").zone}/instances/db-2`] });
  await cloud.advance("20m");
  expect([...state(), cloud.conditionOf("db", "Synced").status]).toEqual(["PROACTIVE", "settled", "True"]);
});
