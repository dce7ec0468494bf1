import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";

const run = promisify(execFile);
const NOT_SOURCE = ["node_modules", "dist", ".git", ".tools", ".terraform"];

test("the tarball builds itself, and its demo runs outside the checkout with Node alone", {
  timeout: 300_000,
}, async () => {
  const folder = mkdtempSync(join(tmpdir(), "drover-pack-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  // Packing builds, so it happens in a copy: other tests are reading this checkout's `dist`.
  const clone = join(folder, "clone");
  cpSync(".", clone, { recursive: true, filter: (path) => !NOT_SOURCE.includes(basename(path)) });
  symlinkSync(resolve("node_modules"), join(clone, "node_modules"));

  await run("npm", ["pack", "--pack-destination", folder], { cwd: clone });
  await run("tar", ["-xzf", readdirSync(folder).find((name) => name.endsWith(".tgz"))], { cwd: folder });

  const packed = join(folder, "package");
  const { bin } = JSON.parse(readFileSync(join(packed, "package.json"), "utf8"));
  const { stdout } = await run(join(packed, bin.drover), ["demo"], { cwd: folder });
  expect(stdout).toMatch(/RolledBack|rolled back/);
  expect(readdirSync(join(packed, "dist/dashboard"))).toEqual(expect.arrayContaining(["main.js", "main.css"]));
  expect(readdirSync(join(packed, "dist/functions"))).toEqual(
    expect.arrayContaining(["index.js", "package.json", "package-lock.json"]),
  );
});
