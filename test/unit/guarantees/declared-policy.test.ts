import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { webGroup } from "../../support/cloud.ts";
import { DRAIN, describeBothWays, planOf, trackHealthy } from "../../support/stateful.ts";
import { converted } from "../convert/support.ts";

const STATE = readFileSync(new URL("./min-ready.state.json", import.meta.url), "utf8");
const SURGING = { updatePolicy: { maxSurge: { fixed: 3 }, maxUnavailable: { fixed: 0 } } };

describeBothWays("a declared update policy", (start) => {
  test("a converted group that surges is never a VM short, and each new VM has its minReady", async () => {
    const cloud = await start(converted(STATE).manifests);
    const healthy = trackHealthy(cloud, "quorum");

    await cloud.send({ type: "rollout.start", group: "quorum", template: "v2" });
    await cloud.settle();

    expect(healthy.min).toBe(3);
    expect(cloud.templatesOf("quorum")).toEqual({ v2: 3 });
    const [made, dropped] = [cloud.vmLog("quorum", "created"), cloud.vmLog("quorum", "deleted")];
    // An old VM goes as soon as its successor is healthy.
    for (const wave of [1, 2]) expect(made[wave].time - dropped[wave - 1].time).toBeGreaterThanOrEqual(60_000);

    await cloud.send({ type: "rollout.undo", group: "quorum" });
    await cloud.settle();
    expect(healthy.min).toBe(3);
    expect(cloud.templatesOf("quorum")).toEqual({ v1: 3 });
  });

  test("a minReady that is longer than the deadline does not pause a surging rollout", async () => {
    const options = { manager: SURGING, rollout: { deadline: "5m" }, disruption: { minReady: "8m" } };
    const cloud = await start(webGroup(options));

    await cloud.apply(webGroup({ ...options, template: "v2" }));
    await cloud.settle();

    expect(cloud.rolloutOf("web").phase).toBe("Succeeded");
    expect(cloud.templatesOf("web")).toEqual({ v2: 3 });
  });

  test.each([
    ["hooks", { before: { webhook: DRAIN } }, "an ordered rollout cannot honour updatePolicy.maxSurge"],
    ["an order", { order: ["web-a"] }, "a proportional rollout cannot honour disruption.order"],
  ])("with %s, plan and the receipt say what is not honoured", async (_what, disruption, caveat) => {
    const cloud = await start(webGroup({ manager: SURGING, disruption }));
    const next = webGroup({ manager: SURGING, disruption, template: "v2" });

    expect((await planOf(cloud, next)).warnings).toContainEqual(expect.stringContaining(caveat));
    expect(await cloud.apply(next)).toMatchObject({ accepted: true, message: expect.stringContaining(caveat) });
    expect((await cloud.send({ type: "rollout.start", group: "web", template: "v3" })).message).toContain(caveat);
  });
});
