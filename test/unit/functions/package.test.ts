import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { FRAMEWORK, functionsPackage } from "../../../scripts/build/functions-package.ts";

test("the bundle's lockfile holds the trees of what is not bundled, names no registry, and marks nothing as dev", () => {
  const packages = {
    [`node_modules/${FRAMEWORK}`]: { version: "5.0.0", dependencies: { a: "1", b: "2" } },
    [`node_modules/${FRAMEWORK}/node_modules/b`]: { version: "2.0.0", dependencies: { a: "1" } },
    "node_modules/a": { version: "1.0.0", resolved: "https://registry.example.com/a.tgz", dev: true },
    "node_modules/date-holidays": { version: "3.0.0" },
    "node_modules/b": { version: "1.0.0" },
  };

  const lockfile = functionsPackage({ version: "1.0.0", packages })["package-lock.json"];

  expect(Object.keys(lockfile.packages)).toEqual(["", ...Object.keys(packages).slice(0, 4)]);
  expect(lockfile.packages["node_modules/a"]).toEqual({ version: "1.0.0" });
});

test("the bundle has an entry point, and no script for Cloud Build to run", () => {
  const manifest = functionsPackage(JSON.parse(readFileSync("package-lock.json", "utf8")))["package.json"];

  expect(manifest).toMatchObject({ main: "index.js", dependencies: { [FRAMEWORK]: expect.stringMatching(/^5\./) } });
  expect(manifest.scripts).toBeUndefined();
});
