import { expect, test } from "vitest";
import { sandboxWith } from "../../support/cloud.ts";
import { member, running } from "../../support/pipelines.ts";

function tiered(tier) {
  const manifest = member("prod", { rollout: { freeze: [{ start: "0 13 * * *", duration: "9h" }] } });
  delete manifest.spec.manager.instanceTemplate;
  return { ...manifest, spec: { ...manifest.spec, template: { from: "v1", labels: { tier } } } };
}

async function inFreeze() {
  const cloud = await sandboxWith(tiered("a"));
  await cloud.advance("70m");
  return cloud;
}

const typesLike = (cloud, part) => cloud.events.map(({ type }) => type).filter((type) => type.includes(part));

test.each(["a", "b"])(
  "a hotfix apply that changes nothing (tier %s) takes no waiting image through a freeze, and warns of nothing",
  async (tier) => {
    const cloud = await inFreeze();
    const before = running(cloud);
    await cloud.send({ type: "rollout.start", group: "prod", image: cloud.addImage("web-105") });
    await cloud.apply(tiered(tier));

    await cloud.apply(tiered(tier), { ignoreFreeze: true });

    await cloud.advance("1h");
    expect([running(cloud), typesLike(cloud, "freezeIgnored")]).toEqual([before, []]);
  },
);

test("a hotfix apply frees a change that was accepted while Compute could not be read", async () => {
  const cloud = await inFreeze();
  const before = running(cloud).prod;
  cloud.addFault({ type: "api-error", status: 503, count: 1000 });
  await cloud.apply(tiered("b"));

  await cloud.apply(tiered("b"), { ignoreFreeze: true });

  cloud.clearFaults();
  await cloud.advance("1h");
  expect(running(cloud).prod).not.toContain(before);
});

test.each([
  { type: "api-error", status: 403, reason: "forbidden", path: "resize", count: 10_000 },
  { type: "stock-out" },
])("an incident stays open through applies that try again and meet $type, and ends with the trouble", async (fault) => {
  const cloud = await sandboxWith(member("prod"));
  cloud.addFault(fault);
  for (let applies = 0; applies < 4; applies++) {
    await cloud.apply(member("prod", { size: 3 }));
    await cloud.advance("90m");
  }
  expect(typesLike(cloud, "incident")).toEqual(["drover.incident.opened"]);

  cloud.clearFaults();
  await cloud.advance("2h");
  expect([cloud.vms("prod").length, typesLike(cloud, "incident")]).toEqual([
    3,
    ["drover.incident.opened", "drover.incident.resolved"],
  ]);
});

test("an incident ends once the VMs are back, though a rollout then bakes for a day", async () => {
  const rollout = { steps: [{ canary: 1 }, { bake: "24h" }] };
  const cloud = await sandboxWith(member("prod", { rollout }));
  cloud.addFault({ type: "stock-out" });
  await cloud.apply(member("prod", { rollout, size: 3 }));
  await cloud.advance("90m");

  cloud.clearFaults();
  await cloud.send({ type: "rollout.start", group: "prod", template: "v2" });

  await cloud.advance("1h");
  expect(cloud.rolloutOf("prod").phase).toBe("Progressing");
  expect(typesLike(cloud, "incident")).toEqual(["drover.incident.opened", "drover.incident.resolved"]);
});
