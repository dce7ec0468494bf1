import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import packageJson from "../../package.json" with { type: "json" };

const LINT = ["package.json", ".dependency-cruiser.cjs", "scripts/folder-cycles.ts"];

/** Runs the project's import lint on a scratch tree. Each file takes a type, and nothing else, from those listed. */
function lint(imports) {
  const root = mkdtempSync(join(tmpdir(), "drover-lint-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const file of LINT) cpSync(file, join(root, file));
  symlinkSync(resolve("node_modules"), join(root, "node_modules"));
  for (const folder of ["cli", "sandbox", "functions", "shared"]) mkdirSync(join(root, folder));
  for (const file of new Set(Object.entries(imports).flat(2))) {
    const up = "../".repeat(file.split("/").length - 1);
    const lines = (imports[file] ?? []).map((other, index) => `import type { T as T${index} } from "${up}${other}";`);
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(join(root, file), [...lines, "export type T = string;"].join("\n"));
  }
  const { status, stdout, stderr } = spawnSync("npm", ["run", "-s", "lint:imports"], { cwd: root, encoding: "utf8" });
  return { status, output: stdout + stderr };
}

test("npm run lint includes the import lint", () => {
  expect(packageJson.scripts.lint.split(" && ")).toContain("npm run --silent lint:imports");
});

test("folders that form layers pass", () => {
  const { status, output } = lint({
    "cli/main.ts": ["cli/high/a.ts", "cli/low/a.ts"],
    "cli/high/a.ts": ["cli/high/b.ts", "cli/low/a.ts"],
    "shared/engine/loop/tick.ts": ["shared/engine/ports.ts", "shared/decide/fleet/pacing.ts"],
  });
  expect(status, output).toBe(0);
});

test("every shape of cycle between folders fails, with the imports that make it", () => {
  const { status, output } = lint({
    // Two siblings.
    "cli/a/out.ts": ["cli/b/in.ts"],
    "cli/b/out.ts": ["cli/a/in.ts"],
    // A folder and its parent's loose files.
    "sandbox/out.ts": ["sandbox/a/in.ts"],
    "sandbox/a/out.ts": ["sandbox/in.ts"],
    // Three siblings, through their subfolders.
    "shared/decide/a/x/out.ts": ["shared/decide/b/y/in.ts"],
    "shared/decide/b/x/out.ts": ["shared/decide/c/y/in.ts"],
    "shared/decide/c/x/out.ts": ["shared/decide/a/y/in.ts"],
  });
  expect(status).toBe(1);
  expect(output.match(/(?<=folders form a cycle: ).*/g).sort()).toEqual([
    "cli/a/ → cli/b/ → cli/a/",
    "sandbox/a/ → sandbox/* → sandbox/a/",
    "shared/decide/a/ → shared/decide/b/ → shared/decide/c/ → shared/decide/a/",
  ]);
  expect(output).toContain("cli/a/out.ts imports cli/b/in.ts\n  cli/b/out.ts imports cli/a/in.ts");
});

test("the loop may not import what belongs to groups", () => {
  const barred = ["shared/engine/groups/kind.ts", "shared/model/record.ts", "shared/decide/fleet/scan.ts"];
  const { status, output } = lint({ "shared/engine/loop/tick.ts": barred });
  expect(status).not.toBe(0);
  for (const file of barred) expect(output).toContain(`loop-knows-no-group: shared/engine/loop/tick.ts → ${file}`);
});
