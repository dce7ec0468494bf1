import { once } from "node:events";
import { createServer, request as httpRequest } from "node:http";
import { afterEach, describe, expect, test } from "vitest";
import { startSandbox } from "../../../sandbox/server/start.ts";
import { dbGroup, START, webGroup } from "../../support/cloud.ts";

const WEB = "shop-prod/us-central1/web";
const MANAGER = "/compute/v1/projects/shop-prod/regions/us-central1/instanceGroupManagers/web";
const PROMETHEUS = "/v1/projects/shop-prod/location/global/prometheus/api/v1";

const closers = [];
afterEach(() => Promise.all(closers.splice(0).map((close) => close())));

async function serve(options = {}) {
  const sandbox = await startSandbox({ speed: 0, startTime: Date.parse(START), ...options });
  closers.push(sandbox.close);
  async function call(method, path, body?, headers = {}) {
    const text = typeof body === "string" ? body : JSON.stringify(body);
    const response = await fetch(`${sandbox.endpoint}${path}`, { method, body: text, headers });
    return { status: response.status, body: await response.json() };
  }
  const publish = (topic, command) =>
    call("POST", `/v1/projects/any/topics/${topic}:publish`, { messages: [{ data: btoa(JSON.stringify(command)) }] });
  const advance = (duration) => call("POST", "/sandbox/clock", { advance: duration });
  async function apply(manifest) {
    const { body } = await publish("drover-groups", { type: "group.apply", manifest });
    await advance("15m");
    return body.messageIds[0];
  }
  return { ...sandbox, call, publish, advance, apply };
}

test("a published manifest becomes a group, a receipt, a record and events", async () => {
  const { call, apply } = await serve();

  const messageId = await apply(webGroup());

  expect((await call("GET", MANAGER)).body).toMatchObject({ targetSize: 3, status: { isStable: true } });
  const receipt = await call("POST", "/sandbox/store/getReceipt", { args: ["drover-groups", messageId] });
  expect(receipt.body.result).toMatchObject({ accepted: true, group: WEB });
  expect((await call("POST", "/sandbox/store/summaries", { args: [null] })).body.result).toMatchObject([
    { group: WEB },
  ]);
  expect((await call("GET", "/sandbox/events")).body).toContainEqual(
    expect.objectContaining({ type: "drover.group.ready", subject: WEB }),
  );
});

test("calls are listed until they are reset", async () => {
  const { call } = await serve();
  await call("GET", `${MANAGER}?alt=json`);

  expect((await call("GET", "/sandbox/calls")).body).toEqual([{ method: "GET", path: MANAGER }]);
  await call("DELETE", "/sandbox/calls");
  expect((await call("GET", "/sandbox/calls")).body).toEqual([]);
});

test("two advances at once both count", async () => {
  const { call, advance } = await serve();

  await Promise.all([advance("1h"), advance("30m")]);

  expect((await call("GET", "/sandbox/clock")).body).toEqual({ now: "2027-01-04T13:30:00.000Z" });
});

test("waiting for an operation answers when it is done, and is one call", async () => {
  const { call, apply, advance, world } = await serve({ operationSeconds: 30 });
  await apply(webGroup());
  const { body: operation } = await call("POST", `${MANAGER}/resize?size=4`);
  const path = `${new URL(operation.selfLink).pathname}/wait`;
  const waits = () => world.simulator.calls.filter((made) => made.path === path);

  const waiting = call("POST", path);
  await expect.poll(waits).toHaveLength(1);
  await advance("30s");

  expect((await waiting).body).toMatchObject({ name: operation.name, status: "DONE" });
  expect(waits()).toHaveLength(1);
});

test("with a speed, the clock runs by itself", async () => {
  const { call, publish } = await serve({ speed: 600 });

  await publish("drover-groups", { type: "group.apply", manifest: webGroup() });

  await expect.poll(async () => (await call("GET", MANAGER)).body.currentActions?.none, { timeout: 60_000 }).toBe(3);
});

test("with audit entries lost, an outside change waits for the sweep", async () => {
  const { call, apply, advance } = await serve();
  await apply(webGroup());
  await advance("1m");
  await call("POST", "/sandbox/faults", { type: "lost-events", sources: ["audit", "tick"] });

  await call("POST", `${MANAGER}/resize?size=5`);
  await advance("30m");
  expect((await call("GET", MANAGER)).body.targetSize).toBe(5);

  await call("DELETE", "/sandbox/faults");
  await advance("15m");
  expect((await call("GET", MANAGER)).body.targetSize).toBe(3);
});

test("load moves an autoscaled group", async () => {
  const { call, apply, advance } = await serve();
  await apply(webGroup({ autoscaler: { autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas: 9 } } }));

  await call("POST", "/sandbox/load", { group: WEB, vms: 7 });
  await advance("10m");

  expect((await call("GET", MANAGER)).body.targetSize).toBe(7);
});

test("Prometheus queries work by GET and as a posted form", async () => {
  const { call, apply } = await serve();
  await apply(webGroup());
  const query = 'error_ratio{instance_name=~"web-.*"}';
  const range = new URLSearchParams({ query, start: "2027-01-04T12:10:00Z", end: "2027-01-04T12:14:00Z", step: "1m" });

  const instant = await call("GET", `${PROMETHEUS}/query?${new URLSearchParams({ query })}`);
  const posted = await call("POST", `${PROMETHEUS}/query_range`, range.toString());

  expect(instant.body.data.result).toHaveLength(3);
  expect(posted.body.data.result[0].values).toHaveLength(5);
  expect((await call("GET", `${PROMETHEUS}/query_range?${range}`)).body).toEqual(posted.body);
});

test("a connection secret can be read back", async () => {
  const { call, apply } = await serve();

  await apply(webGroup({ management: { writeConnectionSecretTo: "web-links" } }));

  const { body } = await call("GET", "/v1/projects/shop-prod/secrets/web-links/versions/latest:access");
  expect(atob(body.payload.data)).toContain("instanceGroups/web");
});

test("a webhook on loopback is called, and one on any other host is refused", async () => {
  const { call, apply, publish, advance } = await serve();
  const paths = [];
  const hooks = createServer((request, response) => response.end(String(paths.push(request.url))));
  await once(hooks.listen(0, "127.0.0.1"), "listening");
  closers.push(() => hooks.close());
  await apply(dbGroup({ disruption: { before: { webhook: `http://127.0.0.1:${hooks.address().port}/drain` } } }));

  await publish("drover-rollouts", { type: "rollout.restart", group: "shop-prod/us-central1-a/db" });
  await advance("20m");
  const messageId = await apply(dbGroup({ disruption: { before: { webhook: "https://hooks.invalid/drain" } } }));

  expect(paths).toEqual(["/drain", "/drain", "/drain"]);
  const receipt = await call("POST", "/sandbox/store/getReceipt", { args: ["drover-groups", messageId] });
  expect(receipt.body.result).toMatchObject({ accepted: false, message: expect.stringContaining("hooks.invalid") });
});

describe("bad input", () => {
  const PUBLISH = "/v1/projects/p/topics/drover-groups:publish";
  test.each([
    ["/sandbox/clock", "{advance", 400, "not JSON"],
    ["/sandbox/clock", { advance: "90" }, 400, "advance: Write a duration with a unit"],
    ["/sandbox/clock", { advance: "9999d" }, 400, "At most 366d"],
    ["/sandbox/faults", { type: "flood" }, 400, "Use one of lost-events"],
    ["/sandbox/faults", { type: "late-events" }, 400, "by:"],
    ["/sandbox/faults", { type: "crash-vm", group: WEB, vm: "web-x" }, 400, "has no VM called web-x"],
    ["/sandbox/faults", { type: "stock-out", zone: "us-central1" }, 400, "zone: Write a zone"],
    ["/sandbox/faults", { type: "vm-quota", limit: 1, region: "us-central1-a" }, 400, "region: Write a region"],
    ["/sandbox/load", { group: "web", vms: 1 }, 400, "project/location/name"],
    ["/sandbox/store/save", { args: [] }, 404, "can be read with load"],
    [PUBLISH, { messages: [{ data: '{"type": "tick"}' }] }, 400, "Must be base64"],
    [PUBLISH, { messages: [{ data: "A".repeat(800_000) }] }, 400, "512 KB"],
    ["/v1/projects/p/topics/groups:publish", { messages: [] }, 404, "Use drover-groups"],
    [`${PROMETHEUS}/query_range`, "query=up&start=0&end=soon&step=1", 400, "end: Write an RFC 3339 time"],
    ["/nowhere", {}, 404, "does not serve POST /nowhere"],
  ])("%s turns down case %#", async (path, body, status, message) => {
    const { call } = await serve();

    expect(await call("POST", path, body)).toMatchObject({
      status,
      body: { error: { message: expect.stringContaining(message) } },
    });
  });

  test.each([
    [{ host: "elsewhere.invalid" }, 403],
    [{ origin: "https://elsewhere.invalid" }, 403],
    [{ "content-length": String(11 * 2 ** 20) }, 413],
  ])("a request with %j gets %i before its body is read", async (headers, status) => {
    const { endpoint } = await serve();
    const request = httpRequest(`${endpoint}/sandbox/clock`, { method: "POST", headers });
    request.flushHeaders();

    const [response] = await once(request, "response");
    request.destroy();

    expect(response.statusCode).toBe(status);
  });
});
