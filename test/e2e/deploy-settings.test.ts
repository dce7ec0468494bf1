import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openStandIn } from "../support/deploy/stand-in.ts";

// A deployment runs `npm test` on its owner's tree, whose infra/example can hold anything. deploy-whole-path.test.ts
// runs this file in such a tree, once for each build, so keep it quick.

const SETTINGS = "infra/example/main.tf";

test("the stand-in deploys with settings of its own, whatever infra/example holds", async () => {
  const standIn = await openStandIn(["shop-prod", "shop-staging"]);
  expect(readdirSync(join(standIn.clone, "infra/example"))).toEqual(["main.tf"]);
  for (const setting of ["managed_projects", "vm_service_accounts"]) standIn.edit(SETTINGS, `# ${setting}`, setting);
  standIn.edit(SETTINGS, "us-central1", "africa-south1");

  expect(await standIn.deploy(["shop-prod"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("not in africa-south1"),
  });
});
