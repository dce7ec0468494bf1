import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { SCENES } from "../../cli/demo/scenes.ts";
import { Stage } from "../../cli/demo/stage.ts";
import { drover } from "../support/cli.ts";

const noSandbox = { DROVER_ENDPOINT: undefined };

test("the demo tells five stories, in plain text when piped", async () => {
  const { code, stdout } = await drover("demo", { env: noSandbox });

  expect(code).toBe(0);
  expect(stdout).toContain("✓ 6 of 6 VMs serve web-105");
  expect(stdout).toContain("image web-104 → web-105");
  expect(stdout).toContain("✓ web-106 reached 1 VM");
  expect(stdout).toContain("✓ restarted in the order db-2, db-1, db-0");
  expect(stdout).toContain("✓ 26 VM-hours not run");
  expect(stdout).toContain("✓ api-42 reached 2 VMs in staging, 1 in the first region and 0 in the second");
  expect(stdout).toContain("✓ 8 of 8 VMs serve api-41");
  expect(stdout).not.toContain("\u001b");
});

test("with -o json it prints one document", async () => {
  const { json } = await drover("demo -o json", { env: noSandbox });

  expect(json().asExpected).toBe(true);
  expect(json().scenes.map(({ file }) => file)).toEqual([
    "examples/changes/web-good-release.yaml",
    "examples/changes/web-bad-release.yaml",
    "examples/changes/db-more-connections.yaml",
    "examples/staging.yaml",
    "examples/pipeline/pipeline.yaml",
  ]);
});

test("a scene that ends otherwise is reported as such", async () => {
  const examples = await mkdtemp(join(tmpdir(), "drover-examples-"));
  onTestFinished(() => rm(examples, { recursive: true }));
  await cp("examples", examples, { recursive: true });
  const file = join(examples, "changes/web-bad-release.yaml");
  await writeFile(file, (await readFile(file, "utf8")).replace("max: 0.01", "max: 0.5"));

  const report = await new Stage(pathToFileURL(`${examples}/`)).play(SCENES[1]);

  expect(report.asExpected).toBe(false);
  expect(report.findings).toContainEqual({ text: "web-106 reached 6 VMs", asExpected: false });
});
