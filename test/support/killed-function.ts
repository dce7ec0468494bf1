import { expect, vi } from "vitest";
import { groupId, managerPath } from "../../shared/manifest/group-id.ts";
import { TOPICS } from "../../shared/model/commands.ts";
import { emulatedCloud } from "./emulated-cloud.ts";
import { webGroup } from "./manifests.ts";

const WEB = "shop-prod/us-central1/web";

/** Kills a function just as Compute takes its next such call, so it never hears the answer. Resolves to its pid. */
export function killAtNextCall({ world, emulators }, topic, matches) {
  const answer = world.simulator.request.bind(world.simulator);
  return new Promise((resolve) => {
    const spy = vi.spyOn(world.simulator, "request").mockImplementation((call) => {
      if (matches(call)) {
        const { pid } = emulators.functions.get(topic);
        process.kill(pid, "SIGKILL");
        spy.mockRestore();
        resolve(pid);
      }
      return answer(call);
    });
  });
}

/** A group is created and then rolled out, and each time the function dies between acting and recording it. */
export async function convergeThroughKills(options) {
  const cloud = await emulatedCloud(options);
  const { world, emulators } = cloud;
  const isInsert = ({ method, path }) => method === "POST" && path.endsWith("/instanceGroupManagers");
  const manifest = webGroup({ size: 3, rollout: { steps: [{ canary: 1 }, { bake: "1m" }] } });

  const firstKill = killAtNextCall(cloud, TOPICS.groups, isInsert);
  const receipt = await cloud.send({ type: "group.apply", manifest });
  expect(receipt).toMatchObject({ accepted: true, at: Date.parse("2027-01-04T12:00:00Z") });
  await cloud.settle(WEB);
  expect(emulators.functions.get(TOPICS.groups).pid).not.toBe(await firstKill);

  const secondKill = killAtNextCall(cloud, TOPICS.rollouts, ({ method }) => method === "PATCH");
  await cloud.send({ type: "rollout.start", group: WEB, template: "v2" });
  const record = await cloud.settle(WEB);
  expect(emulators.functions.get(TOPICS.rollouts).pid).not.toBe(await secondKill);

  expect(world.simulator.vmsOf(WEB)).toMatchObject(Array(3).fill({ template: "v2", healthy: true }));
  expect(world.simulator.vmLog.filter(({ kind }) => kind === "created")).toHaveLength(6);
  // An id is a 64-bit integer, which must not pass through a number.
  const { id } = world.simulator.peek({ method: "GET", path: `/compute/v1/${managerPath(groupId(WEB))}` }).body;
  expect(String(Number(id))).not.toBe(id);
  expect(record.status.manager.id).toBe(id);
  expect(record.status.activity).toBe("settled");
  expect(world.events.map(({ type }) => type)).toContain("drover.rollout.succeeded");
  return cloud;
}
