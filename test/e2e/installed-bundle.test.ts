import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, test } from "vitest";
import { describeUnless, describeWithEmulators } from "../support/emulators.ts";
import { convergeThroughKills } from "../support/killed-function.ts";

const node24 = join(process.env.DROVER_TOOLS ?? "", "bin/node");
const missingNode24 = existsSync(node24)
  ? undefined
  : "set DROVER_TOOLS to a prefix that holds conda-forge's nodejs 24";
const slow = { timeout: 300_000 };

describeWithEmulators("the bundle, copied outside the checkout and installed from its lockfile", () => {
  let source = "";
  beforeAll(async () => {
    source = mkdtempSync(join(tmpdir(), "drover-bundle-"));
    cpSync("dist/functions", source, { recursive: true });
    const flags = ["--omit=dev", "--prefer-offline", "--no-audit", "--no-fund"];
    await promisify(execFile)("npm", ["ci", ...flags], { cwd: source });
  });
  afterAll(() => rmSync(source, { recursive: true, force: true }));

  test("converges through kills on this Node", slow, () => convergeThroughKills({ source }));

  describeUnless(missingNode24, "on the Node that it is deployed to", () => {
    test("converges through kills", slow, () => convergeThroughKills({ source, node: node24 }));
  });
});
