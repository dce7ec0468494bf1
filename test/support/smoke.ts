import { expect } from "vitest";
import { cliSandbox, DB, db } from "./cli.ts";

export const SMOKE = "doctor --smoke --project shop-prod --location us-central1-a";
export const STEPS = "preflight prepare create release undo config sleep wake repair delete cleanup".split(" ");
const PROJECT = "/compute/v1/projects/shop-prod";
const COLLECTIONS = ["instanceGroupManagers", "instances", "instanceTemplates", "disks"];

/** A running sandbox with a managed group in it, and an unused template and disk whose names look like the test's. */
export async function smokeSandbox(options = {}) {
  const cli = await cliSandbox({ speed: 200, strict: true, ...options });
  const { world } = cli;
  const { simulator } = world;
  const create = (collection, body) => {
    expect(simulator.request({ method: "POST", path: `${PROJECT}/${collection}`, body }).status).toBe(200);
  };
  for (const name of ["db-v1", "drover-smoke-v1"]) simulator.addTemplate("shop-prod", name);
  for (const name of ["db-0-data", "db-1-data", "drover-smoke-data"]) create("zones/us-central1-a/disks", { name });
  expect((await cli.run("apply -f - --wait", { stdin: db() })).code).toBe(0);

  const list = (collection) => {
    const { items } = simulator.peek({ method: "GET", path: `${PROJECT}/aggregated/${collection}` }).body;
    return Object.values(items).flatMap((scope) => scope[collection] ?? []);
  };
  /** All that Compute holds, in full, and the groups that Drover manages. */
  const inventory = async () => ({
    ...Object.fromEntries(COLLECTIONS.map((collection) => [collection, list(collection)])),
    managed: (await world.store.summaries()).filter(({ deleted }) => !deleted).map(({ group }) => group),
  });
  const before = await inventory();
  expect(before.managed).toEqual([DB]);

  return {
    ...cli,
    create,
    list,
    inventory,
    smoke: (flags = "") => cli.run(`${SMOKE} -o json ${flags}`),

    /** Nothing is left and nothing else has changed, also once Drover has had time to act again. */
    async expectAsBefore() {
      expect(await inventory()).toEqual(before);
      world.addFault({ type: "clear" });
      await cli.advance("12m");
      expect(await inventory()).toEqual(before);
    },

    /** Stands between Compute and its callers. Only Drover's calls have a `principal`. */
    intercept(answer) {
      const usual = world.apis.answer.bind(world.apis);
      world.apis.answer = (call) => answer(call, usual) ?? usual(call);
    },
  };
}

export function forbidden(permission, resource = "projects/shop-prod/zones/us-central1-a") {
  const message = `Required '${permission}' permission for '${resource}'`;
  return { status: 403, reason: "forbidden", message };
}

/** The one step that failed, apart from the cleanup. */
export function failedStep(result) {
  const failed = result.json().checks.filter(({ name, status }) => status === "failed" && name !== "cleanup");
  expect(failed).toHaveLength(1);
  expect(result.code).toBe(1);
  expect(result.json().healthy).toBe(false);
  return failed[0];
}
