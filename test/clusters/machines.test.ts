import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { dbGroup, group, keyOf, sandboxWith } from "../support/cloud.ts";
import { describeUnless } from "../support/emulators.ts";
import { missingNamespaces } from "../support/machines/guest.ts";
import { withMachines } from "../support/machines/machines.ts";

const PORT = 8080;
const FAST = { speed: 200 };

/** Keeps a diary on its disk and serves it, from a process that has left its parent's session. */
const DIARIST = `
const [, address, template] = process.argv;
if (template === "broken") process.exit(1);
fs.appendFileSync("diary", "started " + template + ";");
process.on("SIGTERM", () => process.exit(fs.appendFileSync("diary", "stopped;")));
const serve = 'http.createServer((_, reply) => reply.end(fs.readFileSync("diary"))).listen(${PORT}, process.argv[1])';
child_process.spawn(process.execPath, ["-e", serve, address], { detached: true });`;

async function withDiarists(manifest, work) {
  const cloud = await sandboxWith();
  for (const template of ["v1", "v2", "broken"]) cloud.addTemplate(template, { bootSeconds: 0 });
  await cloud.apply(manifest);
  const folders = [];
  const program = ({ vm, address, folder }) => {
    folders.push(folder);
    return { command: [process.execPath, "-e", DIARIST, address, vm.template] };
  };
  return withMachines(
    cloud,
    { group: keyOf(manifest), program, healthCheck: { port: PORT, path: "/" } },
    (machines) => {
      const serving = (template) =>
        machines.runUntil(() => cloud.vms("db").some((vm) => vm.template === template && vm.healthy), FAST);
      const url = `http://${machines.addressOf("db-0")}:${PORT}`;
      return work({ cloud, machines, serving, folders, url, diary: async () => (await fetch(url)).text() });
    },
  );
}

const replacing = { updatePolicy: { type: "PROACTIVE", replacementMethod: "RECREATE", maxSurge: { fixed: 0 } } };
const withDisk = (template) => dbGroup({ size: 1, template, manager: replacing });
const withoutDisk = (template) =>
  group({
    name: "db",
    template,
    manager: replacing,
    instances: { "db-0": { preservedState: { metadata: { a: "b" } } } },
  });

describeUnless(missingNamespaces, "a process behind a simulated VM", () => {
  test.concurrent.each([
    ["keeps its files on a preserved disk", withDisk, "started v1;stopped;started v2;"],
    ["loses its files with any other disk", withoutDisk, "started v2;"],
  ])("%s", (_, manifest, expected) =>
    withDiarists(manifest("v1"), async ({ cloud, serving, diary }) => {
      await serving("v1");
      await cloud.apply(manifest("v2"));
      await serving("v2");

      expect(await diary()).toBe(expected);
    }),
  );

  test.concurrent("fails the health check when it is killed, and starts again when the VM is repaired", () =>
    withDiarists(withDisk("v1"), async ({ cloud, machines, serving, diary }) => {
      await serving("v1");
      await machines.kill("db-0");
      await expect(diary()).rejects.toThrow();
      await machines.runUntil(() => !cloud.vm("db", "db-0").healthy);
      await serving("v1");

      expect(cloud.vmLog("db", "recreated")).toMatchObject([{ cause: "autohealing" }]);
      expect(await diary()).toBe("started v1;started v1;");
    }));

  test.concurrent("is never healthy if it does not start", () =>
    withDiarists(withDisk("broken"), async ({ cloud, machines }) => {
      const healthy = cloud.track("db", (vms) => vms.filter((vm) => vm.healthy).length);
      await machines.runUntil(() => cloud.vmLog("db", "recreated").length > 0, FAST);

      expect(healthy.max).toBe(0);
    }));

  test.concurrent("leaves nothing behind when a test fails", async () => {
    const failure = await withDiarists(withDisk("v1"), async ({ serving, url, folders }) => {
      await serving("v1");
      throw Object.assign(new Error("failed"), { url, folders });
    }).catch((error) => error);

    await expect(fetch(failure.url)).rejects.toMatchObject({
      cause: { message: expect.stringMatching(/REFUSED|closed/) },
    });
    expect(failure.folders.map(existsSync)).toEqual([false]);
  });
});
