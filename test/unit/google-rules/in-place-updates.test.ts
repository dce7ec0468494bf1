import { describe, expect, test, vi } from "vitest";
import { dbGroup, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";
import { story, trackHealthy } from "../../support/stateful.ts";

const disks = [{ boot: true, initializeParams: { sourceImage: "projects/images/global/images/base" } }];
const rollout = { steps: [{ canary: 1 }, { bake: "3m" }], onFailure: "rollback" };

function builder(build, minimalAction) {
  const updatePolicy = { minimalAction, maxUnavailable: { fixed: 1 } };
  return (template, options = {}) =>
    build({ location: ZONE, template, manager: { updatePolicy }, rollout, ...options });
}

/** The templates differ only in labels and metadata, so no VM has to be replaced. */
async function start(manifest, updateRewritesTemplateMetadata) {
  const cloud = await sandboxWith([], { switches: { updateRewritesTemplateMetadata } });
  for (const name of ["v1", "v2", "v3", "bad"]) {
    const properties = { disks, metadata: { items: [{ key: "release", value: name }] } };
    cloud.addTemplate(name, { properties, health: name === "bad" ? "failing" : undefined });
  }
  await run(cloud, manifest);
  cloud.forget();
  return cloud;
}

async function run(cloud, manifest) {
  cloud.forget();
  expect(await cloud.apply(manifest)).toMatchObject({ accepted: true });
  await cloud.advance("30m");
}

/** Changes what Compute lists for each member of a group. */
function distortMembers({ simulator }, distort) {
  const request = simulator.request.bind(simulator);
  return vi.spyOn(simulator, "request").mockImplementation((call) => {
    const answer = request(call);
    for (const member of answer.body.managedInstances ?? []) distort(member);
    return answer;
  });
}

describe.each([
  ["RESTART", true],
  ["RESTART", false],
  ["REFRESH", true],
  ["REFRESH", false],
])("minimalAction %s, where an update rewrites instance-template: %s", (minimalAction, rewrites) => {
  const db = builder(dbGroup, minimalAction);
  const web = builder(webGroup, minimalAction);
  const eachOnce = ["restarted db-0", "restarted db-1", "restarted db-2"];

  test("a stateful group takes releases, an undo and a config change with one restart each", async () => {
    const cloud = await start(db("v1"), rewrites);
    const healthy = trackHealthy(cloud, "db");
    for (const template of ["v2", "v3"]) {
      await run(cloud, db(template));
      expect(story(cloud, "db")).toEqual(eachOnce);
      expect(cloud.templatesOf("db")).toEqual({ [template]: 3 });
    }

    cloud.forget();
    await cloud.send({ type: "rollout.undo", group: "db" });
    await cloud.advance("30m");
    expect(story(cloud, "db")).toEqual(eachOnce);
    expect(cloud.templatesOf("db")).toEqual({ v2: 3 });

    const each = { minimalAction: "RESTART", mostDisruptiveAllowedAction: "RESTART" };
    await run(cloud, db("v3", { metadata: { role: "new" }, each }));
    expect(story(cloud, "db")).toEqual(eachOnce);
    expect(cloud.vms("db").map(({ metadata }) => metadata.role)).toEqual(["new", "new", "new"]);
    expect(cloud.statusOf("db").templatesInUse).toEqual({ v2: 3 });
    expect(healthy.min).toBe(2);
  });

  test.each([minimalAction, "REPLACE"])("a later bad release by %s touches only its canary", async (action) => {
    const cloud = await start(db("v1"), rewrites);
    await run(cloud, db("v2"));
    await run(cloud, builder(dbGroup, action)("bad"));

    expect(new Set(cloud.vmLog("db").map(({ vm }) => vm))).toEqual(new Set(["db-0"]));
    expect(cloud.templatesOf("db")).toEqual({ v2: 3 });
    expect(cloud.rolloutOf("db").phase).toBe("RolledBack");
  });

  test("a stateless group takes a release, and goes back from a bad one", async () => {
    const cloud = await start(web("v1"), rewrites);
    await run(cloud, web("v2"));
    expect(cloud.vmLog("web")).toHaveLength(3);
    expect(cloud.rolloutOf("web").phase).toBe("Succeeded");

    await run(cloud, web("bad"));
    expect(new Set(cloud.vmLog("web").map(({ vm }) => vm)).size).toBe(1);
    expect(cloud.templatesOf("web")).toEqual({ v2: 3 });
    expect(cloud.rolloutOf("web").phase).toBe("RolledBack");
  });
});

test.each(["RESTART", "REPLACE"])("a %s that Compute only intends is not taken for done", async (action) => {
  const db = builder(dbGroup, action);
  const cloud = await start(db("v1"), false);
  cloud.addFault({ type: "no-effect", path: "applyUpdatesToInstances" });
  distortMembers(cloud, ({ name, version }) => {
    const wasOrdered = cloud.writes.some(({ verb }) => verb === "applyUpdatesToInstances");
    if (name === "db-0" && wasOrdered) version.instanceTemplate = version.instanceTemplate.replace(/v1$/, "v2");
  });
  await run(cloud, db("v2"));
  expect(cloud.templatesOf("db")).toEqual({ v2: 3 });
});

test("a VM that never shows its update is ordered three times, and status says why it stopped", async () => {
  const db = builder(dbGroup, "RESTART");
  const cloud = await start(db("v1"), false);
  const distortion = distortMembers(cloud, ({ version }) => {
    version.instanceTemplate = version.instanceTemplate.replace(/v2$/, "v1");
  });
  await run(cloud, db("v2"));
  await cloud.advance("3h");
  expect(story(cloud, "db")).toEqual(Array(3).fill("restarted db-0"));
  expect(cloud.conditionOf("db", "Synced").reason).toBe("NotConverging");
  expect(cloud.conditionOf("db", "Synced").message).toContain("db-0 was updated 3 times");

  distortion.mockRestore();
  await cloud.send({ type: "rollout.resume", group: "db" });
  await cloud.advance("30m");
  expect(cloud.templatesOf("db")).toEqual({ v2: 3 });
});
