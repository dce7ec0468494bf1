import { expect, test } from "vitest";
import { REGION, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";

const web = (location, size) =>
  webGroup({ location, size, disruption: { before: { webhook: "https://ops.example.com/drain" } } });

/** A shrink by name, of a group whose fourth VM cannot be made and is listed with no link. */
async function shrinkingWithUnmadeVm(location) {
  const cloud = await sandboxWith(web(location, 3));
  cloud.onWebhook("https://ops.example.com/drain", 200);
  const { transport } = cloud.world.apis;
  cloud.world.apis.transport = async (request) => {
    const answer = structuredClone(await transport(request));
    for (const member of answer.body?.managedInstances ?? []) if (!member.instanceStatus) delete member.instance;
    return answer;
  };
  cloud.addFault({ type: "vm-quota", limit: 3 });
  await cloud.apply(web(location, 4));
  await cloud.advance("5m");
  await cloud.apply(web(location, 3));
  await cloud.advance("10m");
  return cloud;
}

test("a zonal group's member with no link is ordered in the group's zone", async () => {
  const cloud = await shrinkingWithUnmadeVm(ZONE);

  expect(cloud.vms("web").map(({ healthy }) => healthy)).toEqual([true, true, true]);
});

test("a regional group's is ordered only once it has a zone, and no VM that serves goes in its place", async () => {
  const cloud = await shrinkingWithUnmadeVm(REGION);
  expect(cloud.writes.map(({ verb }) => verb)).toEqual(["resize"]);

  cloud.clearFaults();
  await cloud.advance("20m");
  expect(cloud.vms("web").map(({ healthy }) => healthy)).toEqual([true, true, true]);
});
