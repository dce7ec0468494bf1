import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { cutToService } from "../../../scripts/build/compute-protos.ts";
import { FRAMEWORK, functionsPackage } from "../../../scripts/build/functions-package.ts";

const inPackage = (nested) => ({
  nested: { google: { nested: { cloud: { nested: { compute: { nested: { v1: { nested } } } } } } } },
});
const Disks = { methods: { Get: { requestType: "Request", responseType: "Disk" } } };
const Request = { fields: { name: { type: "string" } } };
const fields = { status: { type: "Status" }, parent: { type: "Disk" } };
const Status = { values: { READY: 1 } };

test("protos are cut to one service and the types it reaches", () => {
  const all = inPackage({
    Disks,
    Request,
    Disk: { fields, nested: { Status, Unused: Status } },
    Images: Disks,
    Status: {},
  });

  expect(cutToService(all, "Disks")).toEqual(inPackage({ Disks, Request, Disk: { fields, nested: { Status } } }));
});

test("a missing service or type fails the build", () => {
  expect(() => cutToService(inPackage({}), "Disks")).toThrow(/no Disks/);
  expect(() => cutToService(inPackage({ Disks, Request }), "Disks")).toThrow(/no Disk,/);
});

test("the bundle's lockfile holds the framework's own tree, and names no registry", () => {
  const packages = {
    [`node_modules/${FRAMEWORK}`]: { version: "5.0.0", dependencies: { a: "1", b: "2" } },
    [`node_modules/${FRAMEWORK}/node_modules/b`]: { version: "2.0.0", dependencies: { a: "1" } },
    "node_modules/a": { version: "1.0.0", resolved: "https://registry.example.com/a.tgz" },
    "node_modules/b": { version: "1.0.0" },
  };

  const lockfile = functionsPackage({ version: "1.0.0", packages })["package-lock.json"];

  expect(Object.keys(lockfile.packages)).toEqual(["", ...Object.keys(packages).slice(0, 3)]);
  expect(lockfile.packages["node_modules/a"]).toEqual({ version: "1.0.0" });
});

test("the bundle has an entry point, and no script for Cloud Build to run", () => {
  const manifest = functionsPackage(JSON.parse(readFileSync("package-lock.json", "utf8")))["package.json"];

  expect(manifest).toMatchObject({ main: "index.js", dependencies: { [FRAMEWORK]: expect.stringMatching(/^5\./) } });
  expect(manifest.scripts).toBeUndefined();
});
