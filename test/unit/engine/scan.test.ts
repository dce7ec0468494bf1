import { expect, test } from "vitest";
import { scanProject } from "../../../shared/engine/groups/scan.ts";
import { computeAdapter } from "../../../shared/google/compute/compute.ts";
import { PROJECT, sandboxWith, webGroup } from "../../support/cloud.ts";

const DOWN = "zones/asia-east1-a";

test.each([
  ["an unreachable zone", (page) => ({ ...page, unreachables: [DOWN] })],
  [
    "a zone's own warning",
    (page) => ({ ...page, items: { ...page.items, [DOWN]: { warning: { code: "UNREACHABLE" } } } }),
  ],
  ["a list that lacks the group itself", () => ({ unreachables: ["regions/us-central1"] })],
])("the scan repairs drift in spite of %s", async (_case, spoil) => {
  const cloud = await sandboxWith(webGroup({ size: 3 }));
  const compute = computeAdapter(async ({ method, path }) => {
    const { status, body } = cloud.simulator.peek({ method, path });
    return { status, body: spoil(body) };
  });
  cloud.addFault({ type: "lost-events" });
  cloud.edit("web", "resize?size=5");
  await cloud.advance("5s");
  cloud.clearFaults();
  const { id } = cloud.managerOf("web");

  await scanProject({ ...cloud.world.ports, compute }, PROJECT);
  await cloud.advance("5s");

  expect(cloud.managerOf("web")).toMatchObject({ id, targetSize: 3 });
});
