import { expect, test } from "vitest";
import { PROJECT } from "../../support/cloud.ts";
import { GATED, given } from "./support.ts";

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
