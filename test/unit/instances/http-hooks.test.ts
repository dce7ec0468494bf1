import { describe, expect, test } from "vitest";
import { formatProblem } from "../../../shared/manifest/problems.ts";
import { parseManifest } from "../../../shared/manifest/validation/parse.ts";
import { Cloud, dbGroup, group, isDown, webGroup } from "../../support/cloud.ts";

const DRAIN = { port: 8008, path: "/drain/${instance}", body: '{"node": "${instance}"}' };
const CAUGHT_UP = { port: 8008, path: "/replica", contains: "streaming" };
const HOOKS = { before: { http: DRAIN }, after: { http: CAUGHT_UP } };
const REFUSED = Object.assign(new Error("connect ECONNREFUSED"), { code: "ECONNREFUSED" });
const STEPS = { steps: [{ canary: 1 }, { bake: "5m" }] };

/** Each VM that serves answers at its own address, with `reply(vm, request)`: a status, or a 200's text. */
async function cloudWith(manifest, reply = () => "streaming", options = {}) {
  const calls = [];
  const cloud = new Cloud({
    ...options,
    async callVm(request) {
      const vm = cloud.vms(manifest.metadata.name).find(({ internalIp }) => internalIp === request.address);
      if (!vm?.healthy) throw REFUSED;
      calls.push({ ...request, vm: vm.name, template: vm.template });
      const answer = reply(vm, request);
      if (typeof answer === "number") return { status: answer };
      return { status: 200, lacksText: request.contains !== undefined && !answer.includes(request.contains) };
    },
  });
  expect(await cloud.apply(manifest)).toMatchObject({ accepted: true });
  await cloud.settle();
  cloud.forget();
  return { cloud, calls };
}

describe("hooks", () => {
  test("each VM is drained at its old address and confirmed at its new one, one at a time", async () => {
    const db = (template) => dbGroup({ template, rollout: STEPS, disruption: HOOKS });
    const { cloud, calls } = await cloudWith(db("v1"));
    const down = cloud.track("db", (vms) => vms.filter(isDown).length);

    await cloud.apply(db("v2"));
    await cloud.settle();

    expect(cloud.templatesOf("db")).toEqual({ v2: 3 });
    expect(down.max).toBe(1);
    expect(calls.map(({ vm, template, method, path, body }) => [vm, template, method, path, body])).toEqual(
      cloud.vmLog("db", "recreated").flatMap(({ vm }) => [
        [vm, "v1", "POST", `/drain/${vm}`, `{"node": "${vm}"}`],
        [vm, "v2", "GET", "/replica", undefined],
      ]),
    );
  });

  test("a 200 without the text holds the rest until the text comes", async () => {
    let state = "starting";
    const db = (template) => dbGroup({ template, rollout: STEPS, disruption: HOOKS });
    const { cloud } = await cloudWith(db("v1"), () => state);

    await cloud.apply(db("v2"));
    await cloud.advance("15m");
    expect(cloud.templatesOf("db")).toEqual({ v1: 2, v2: 1 });
    expect(cloud.conditionOf("db", "Synced").message).toContain("it answered 200, without the text in contains");

    state = "streaming";
    await cloud.advance("30m");
    expect(cloud.templatesOf("db")).toEqual({ v2: 3 });
  });

  test("a canary that never starts cannot answer its own hook, and is still rolled back", async () => {
    const db = (template) => dbGroup({ template, rollout: { ...STEPS, onFailure: "rollback" }, disruption: HOOKS });
    const { cloud } = await cloudWith(db("v1"));
    cloud.addTemplate("v2", { health: "failing" });

    await cloud.apply(db("v2"));
    await cloud.advance("1h");

    expect(cloud.rolloutOf("db")).toMatchObject({ phase: "RolledBack" });
    expect(cloud.vms("db").map(({ template, healthy }) => [template, healthy])).toEqual(Array(3).fill(["v1", true]));
  });

  test("a broken VM is mended although its hook timed out before Compute had any word on its health", async () => {
    const disruption = { ...HOOKS, before: { http: DRAIN, timeout: "1m" } };
    const manager = { instanceLifecyclePolicy: { onFailedHealthCheck: "DO_NOTHING" } };
    const db = (template) => dbGroup({ size: 1, template, manager, rollout: { steps: [] }, disruption });
    const { cloud } = await cloudWith(db("v1"));
    cloud.simulator.setVmHealth(cloud.keyOf("db"), "db-0", false);
    cloud.addFault({ type: "health-signal-loss", group: "db", seconds: 300 });

    await cloud.apply(db("v2"));
    await cloud.advance("4m");
    expect(cloud.recordOf("db").live.disrupted["db-0"].stage).toBe("confirming");
    await cloud.advance("15m");

    expect(cloud.vms("db")).toMatchObject([{ template: "v2", healthy: true }]);
  });

  describe("with no health check", () => {
    const db = (template, disruption = HOOKS) =>
      dbGroup({ template, manager: { autoHealingPolicies: [] }, rollout: STEPS, disruption });
    const failOnV2 = (error) => (vm) => {
      if (vm.template === "v2") throw error;
      return "streaming";
    };

    async function takenBack(reply) {
      const { cloud } = await cloudWith(db("v1"), reply);
      await cloud.apply(db("v2"));
      await cloud.advance("5m");
      await cloud.apply(db("v1"));
      return cloud;
    }

    test("a canary that refuses connections is rolled back once its hook has timed out", async () => {
      const cloud = await takenBack(failOnV2(REFUSED));
      await cloud.advance("9m");
      expect(cloud.templatesOf("db")).toEqual({ v1: 2, v2: 1 });

      await cloud.advance("5m");
      expect(cloud.templatesOf("db")).toEqual({ v1: 3 });
    });

    test("one that is only silent holds its rollback, and status says what to do", async () => {
      const cloud = await takenBack(failOnV2(new Error("no whole reply within 12s")));
      await cloud.advance("1h");
      expect(cloud.conditionOf("db", "Synced").message).toContain("add a health check or remove the hooks");
      expect(cloud.rolloutOf("db").message.match(/the after hook timed out/g)).toHaveLength(1);

      await cloud.apply(db("v1", {}));
      await cloud.advance("1h");
      expect(cloud.templatesOf("db")).toEqual({ v1: 3 });
    });

    test("a hook on the wrong port lets no release take a VM down", async () => {
      const { cloud } = await cloudWith(db("v2"), failOnV2(REFUSED));
      await cloud.apply(db("v1"));
      await cloud.advance("1h");

      expect(cloud.vmLog("db")).toEqual([]);
    });
  });

  test.each([
    ["is restarted by name once its hook has timed out", ["db-2"], ["db-2"]],
    ["stays up if the leader is silent too", ["db-0", "db-1", "db-2"], []],
  ])("a hung follower %s", async (_, silent, restarted) => {
    const leader = { check: { http: { port: 8008, path: "/primary" } } };
    let hung = [];
    const { cloud } = await cloudWith(dbGroup({ disruption: { ...HOOKS, leader } }), ({ name }, { path }) => {
      if (hung.includes(name) && cloud.vmLog("db").length === 0) throw new Error("no whole reply within 12s");
      return path === "/primary" && name !== "db-0" ? 503 : "streaming";
    });
    hung = ["db-2"];
    await cloud.send({ type: "instance.restart", group: "db", names: ["db-2"] });
    await cloud.advance("9m");
    expect(cloud.vmLog("db")).toEqual([]);

    hung = silent;
    await cloud.advance("30m");
    expect(cloud.vmLog("db").map(({ vm }) => vm)).toEqual(restarted);
  });

  test("a follower that answers the leader check with an error has a server, so it is not restarted undrained", async () => {
    const leader = { check: { http: { port: 8008, path: "/primary" } } };
    const { cloud } = await cloudWith(dbGroup({ disruption: { ...HOOKS, leader } }), ({ name }, { path }) => {
      if (path !== "/primary") throw new Error("no whole reply within 12s");
      return { "db-0": 200, "db-1": 503, "db-2": 401 }[name];
    });
    await cloud.send({ type: "instance.restart", group: "db", names: ["db-2"] });
    await cloud.advance("30m");

    expect(cloud.vmLog("db")).toEqual([]);
  });

  test("a named VM that recovers before its order is drained, though it gives the leader check no role", async () => {
    const repairsOff = { instanceLifecyclePolicy: { onFailedHealthCheck: "DO_NOTHING" } };
    const leader = { check: { http: { port: 8008, path: "/primary" } } };
    const manifest = dbGroup({ manager: repairsOff, disruption: { before: { http: DRAIN }, leader } });
    const { cloud, calls } = await cloudWith(manifest, ({ name }, { path }) =>
      path === "/primary" ? { "db-0": 200, "db-1": 503, "db-2": 500 }[name] : 200,
    );
    cloud.simulator.setVmHealth(cloud.keyOf("db"), "db-2", false);
    await cloud.advance("1m");
    const { send } = cloud.world.ports.compute;
    cloud.world.ports.compute.send = (id, call, requestId) => send({ ...id, name: "gone" }, call, requestId);

    await cloud.send({ type: "instance.restart", group: "db", names: ["db-2"] });
    await cloud.advanceUntil(() => cloud.writes.length > 0, "5m");
    cloud.simulator.setVmHealth(cloud.keyOf("db"), "db-2", true);
    cloud.world.ports.compute.send = send;
    await cloud.advance("15m");

    expect(calls.map(({ path }) => path)).toContain("/drain/db-2");
    expect(cloud.vmLog("db", "restarted")).toHaveLength(1);
  });

  test("a VM that was too broken to drain is drained if it recovers before its order gets through", async () => {
    const repairsOff = { instanceLifecyclePolicy: { onFailedHealthCheck: "DO_NOTHING" } };
    const manifest = dbGroup({ size: 1, manager: repairsOff, disruption: { before: { http: DRAIN } } });
    const { cloud, calls } = await cloudWith(manifest);
    cloud.simulator.setVmHealth(cloud.keyOf("db"), "db-0", false);
    await cloud.advance("1m");
    const { send } = cloud.world.ports.compute;
    cloud.world.ports.compute.send = (id, call, requestId) => send({ ...id, name: "gone" }, call, requestId);

    await cloud.send({ type: "rollout.restart", group: "db" });
    await cloud.advanceUntil(() => cloud.writes.length > 0, "5m");
    expect(calls).toEqual([]);
    cloud.simulator.setVmHealth(cloud.keyOf("db"), "db-0", true);
    cloud.world.ports.compute.send = send;
    await cloud.advance("1h");

    expect(calls.map(({ path }) => path)).toEqual(["/drain/db-0"]);
    expect(cloud.vmLog("db", "restarted")).toHaveLength(1);
  });

  test("a healthy VM that does not answer stays up", async () => {
    const { cloud } = await cloudWith(dbGroup({ disruption: { before: { http: DRAIN } } }), () => {
      throw new Error("no whole reply within 12s");
    });

    await cloud.send({ type: "rollout.restart", group: "db" });
    await cloud.advance("12m");

    expect(cloud.vmLog("db")).toEqual([]);
    expect(cloud.conditionOf("db", "Synced").message).toMatch(
      /timed out for db-\d \(calling port 8008 of db-\d: no whole/,
    );
  });

  test("instances are read only for a call, and only the called VM's", async () => {
    const web = (size) => group({ template: "v1", size, disruption: { before: { http: DRAIN } } });
    const { cloud, calls } = await cloudWith(web(4));
    const reads = () => cloud.calls.filter(({ path }) => path.endsWith("/instances")).map(({ query }) => query.filter);

    await cloud.apply(web(5));
    await cloud.advance("5m");
    expect(reads()).toEqual([]);

    await cloud.apply(web(4));
    await cloud.settle();
    expect(reads()).toEqual([`name eq "(${calls[0].vm})"`]);
    expect(cloud.vmLog("web", "deleted")).toMatchObject([{ vm: calls[0].vm }]);
  });

  test("a secret reaches the VM, and no record, log, event or journal entry", async () => {
    const manifest = dbGroup({ disruption: { before: { http: { ...DRAIN, authSecret: "login" } } } });
    const { cloud, calls } = await cloudWith(manifest, () => 401, { hookSecrets: { login: "Basic aHVzaA==" } });

    await cloud.send({ type: "rollout.restart", group: "db" });
    await cloud.advance("1m");

    expect(calls[0].headers.authorization).toBe("Basic aHVzaA==");
    expect(cloud.conditionOf("db", "Synced").message).toContain("with a 401, authSecret is probably");
    const journal = await cloud.world.store.readJournal({ limit: 1000 });
    expect(JSON.stringify([cloud.recordOf("db"), cloud.logs, cloud.events, journal])).not.toContain("aHVzaA");
  });
});

describe("checks", () => {
  const checks = [{ name: "alive", http: { port: 8080, path: "/health", contains: "ok" } }];
  const web = (template) =>
    webGroup({ template, size: 4, rollout: { steps: [{ canary: 2 }, { bake: "5m" }], checks } });

  async function released(reply) {
    const { cloud, calls } = await cloudWith(web("v1"), reply);
    await cloud.apply(web("v2"));
    await cloud.advance("1h");
    return { cloud, calls };
  }

  test("only new VMs are asked, and one that is slow to warm up passes", async () => {
    const first = new Set();
    const { cloud, calls } = await released(({ name }) => (first.has(name) ? "ok" : first.add(name) && 503));

    expect(cloud.rolloutOf("web")).toMatchObject({ phase: "Succeeded" });
    expect(new Set(calls.map(({ template }) => template))).toEqual(new Set(["v2"]));
    expect(first.size).toBe(4);
  });

  test.each([
    [500, "it answered 500"],
    ["degraded", "without the text in contains"],
    [404, "the path or the port is probably wrong"],
  ])("one canary of two that keeps answering %s has the release rolled back", async (answer, message) => {
    let bad: string | undefined;
    const { cloud } = await released(({ name }) => {
      bad ??= name;
      return name === bad ? answer : "ok";
    });

    expect(cloud.templatesOf("web")).toEqual({ v1: 4 });
    expect(cloud.rolloutOf("web")).toMatchObject({ phase: "RolledBack", message: expect.stringContaining(message) });
  });

  test("silence pauses the rollout, and blames no release", async () => {
    const { cloud } = await released(() => {
      throw new Error("no whole reply within 12s");
    });

    expect(cloud.templatesOf("web")).toEqual({ v1: 2, v2: 2 });
    expect(cloud.rolloutOf("web")).toMatchObject({ phase: "Paused", reason: "NoData" });
  });
});

describe("a deployment refuses", () => {
  const MAIN = "projects/shop-prod/global/networks/main";
  const checked = (http) => webGroup({ rollout: { ...STEPS, checks: [{ name: "alive", http }] } });

  test.each([
    [
      "NoVpcEgress",
      { settings: { vmAccess: undefined } },
      dbGroup({ disruption: HOOKS }),
      "spec.disruption.before.http",
    ],
    ["VmPortNotAllowed", { vmPorts: [80] }, checked(DRAIN), "spec.rollout.checks[0].http: port 8008"],
    ["HookSecretNotAllowed", { hookSecrets: { login: "x" } }, checked({ ...DRAIN, authSecret: "other" }), "(login)"],
    ["NetworkNotReachable", { vpcEgress: MAIN }, checked(DRAIN), "is on projects/shop-prod/global/networks/default"],
    ["NetworkNotReachable", { vpcEgress: MAIN }, group({ size: 1, disruption: HOOKS, manager: {} }), "reach only"],
  ])("%s", async (reason, options, manifest, message) => {
    const cloud = new Cloud(options);
    if (!manifest.spec.manager.instanceTemplate) manifest.spec.template = { from: "base", labels: { tier: "db" } };

    expect(await cloud.apply(manifest)).toMatchObject({
      accepted: false,
      reason,
      message: expect.stringContaining(message),
    });
    expect(cloud.writes).toEqual([]);
  });

  test("a group on another network that it adopts, but not one with a second interface on its own", async () => {
    const cloud = new Cloud({ vpcEgress: MAIN });
    cloud.addTemplate("both", { properties: { networkInterfaces: [{}, { network: MAIN }] } });
    const body = { name: "old", instanceTemplate: "global/instanceTemplates/v1", targetSize: 1 };
    cloud.request("POST", "projects/shop-prod/zones/us-central1-a/instanceGroupManagers", body);
    await cloud.advance("1m");

    expect(await cloud.apply(group({ name: "old", disruption: HOOKS }))).toMatchObject({
      reason: "NetworkNotReachable",
    });
    expect(await cloud.apply(dbGroup({ template: "both", disruption: HOOKS }))).toMatchObject({ accepted: true });
  });
});

test.each([
  ["before needs webhook or http", {}],
  ["before has webhook and http; keep only one", { webhook: "https://ops.example.com", http: DRAIN }],
  ["path must start with one /", { http: { ...DRAIN, path: "//other.example/x" } }],
  ["path must start with one /", { http: { ...DRAIN, path: "@other.example/" } }],
  ["path must start with one /", { http: { ...DRAIN, path: "http://other.example/" } }],
  ["path has a space", { http: { ...DRAIN, path: "/\\other.example" } }],
  ["path has a space", { http: { ...DRAIN, path: "/x HTTP/1.1\r\nHost: other.example" } }],
  ["path has a ${...}", { http: { ...DRAIN, path: "/${instances}" } }],
  ["body has a request line or a Host header", { http: { ...DRAIN, body: "GET / HTTP/1.1\nHost: other.example" } }],
  ["body must be text; put single quotes", { http: { ...DRAIN, body: { leader: "db-0" } } }],
  ["body cannot go with method GET", { http: { ...DRAIN, method: "get" } }],
  ["body is longer than 8192", { http: { ...DRAIN, body: "x".repeat(9000) } }],
  ["port is 0", { http: { ...DRAIN, port: 0 } }],
  ["authSecret must be the name of a secret", { http: { ...DRAIN, authSecret: "Basic aHVzaA==" } }],
])("a manifest is refused: %s", (message, before) => {
  const problems = parseManifest(dbGroup({ disruption: { before } })).problems.map(formatProblem);

  expect(problems).toEqual([expect.stringContaining(message)]);
  expect(problems[0]).not.toContain("aHVzaA");
});
