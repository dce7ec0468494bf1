import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ComputeSimulator } from "../../sandbox/compute/simulator.ts";
import { placeholderCredentials } from "../../shared/google/clients.ts";
import { computeAdapter } from "../../shared/google/compute/compute.ts";
import { googleTransport } from "../../shared/google/http/google-transport.ts";
import { httpTransport } from "../../shared/google/http/transport.ts";
import { proberAdapter } from "../../shared/google/probes/prober.ts";
import { locationPath } from "../../shared/manifest/group-id.ts";
import { CALL_DEADLINE_MS } from "../../shared/model/compute.ts";
import { corpusJson, describeCorpus } from "../support/corpus.ts";
import { answering, receiver } from "../support/receiver.ts";

const TRANSPORTS = {
  plain: httpTransport,
  production: (endpoint) => googleTransport(placeholderCredentials(), endpoint),
};
const ZONAL = { project: "shop-prod", location: "us-central1-a", name: "web" };
const REGIONAL = { ...ZONAL, location: "us-central1" };
const TEMPLATE = "projects/shop-prod/global/instanceTemplates/v1";

/** Runs every call of the port against a new simulator, and gives each result and all that reached the server. */
async function playStory(transportTo, group) {
  const simulator = new ComputeSimulator({ startTime: Date.parse("2027-01-04T09:00:00Z") });
  const calls = [];
  const server = await receiver((response, { method, url, body }) => {
    const { pathname: path, searchParams } = new URL(url, "http://127.0.0.1");
    const sent = JSON.parse(body || "{}") || {};
    calls.push({ method, path, query: Object.fromEntries(searchParams), body: sent });
    const answer = simulator.request(calls.at(-1));
    answering(answer.status, answer.body)(response);
  });
  const transport = transportTo(server.url);
  const compute = computeAdapter(transport);
  const results = {};
  const requestId = (number) => `00000000-0000-4000-8000-${String(number).padStart(12, "0")}`;
  let sent = 0;
  async function send(call) {
    const { name } = await compute.send(group, call, requestId(++sent));
    simulator.advanceTo(simulator.now + 180_000);
    results[`${sent} ${call.method}`] = await compute.getOperation(group, name);
    expect(results[`${sent} ${call.method}`]).toSatisfy(({ status, error }) => status === "DONE" && !error);
  }

  const updatePolicy = group === REGIONAL ? { instanceRedistributionType: "NONE" } : undefined;
  const allInstancesConfig = { properties: { metadata: { a: "1", _a: "a", b: "" } } };
  const manager = { instanceTemplate: TEMPLATE, baseInstanceName: "web", targetSize: 0 };
  results.absent = await compute.getManager(group);
  await send({ method: "insert", body: { ...manager, updatePolicy, allInstancesConfig } });
  results.duplicate = await compute
    .send(group, { method: "insert", body: manager }, requestId(99))
    .catch((e) => ({ ...e }));
  await send({ method: "setNamedPorts", namedPorts: [{ name: "http", port: 80 }] });
  results.created = await compute.getManager(group);
  results.byRequestId = await compute.listOperations(group, requestId(1));
  await send({ method: "setNamedPorts", namedPorts: [] });
  await send({ method: "patch", body: { allInstancesConfig: { properties: { metadata: { b: null } } } } });
  results.patched = await compute.getManager(group);

  const configs = [{ name: "db-0", preservedState: { metadata: { role: "primary" } } }, { name: "db-1" }];
  await send({ method: "createInstances", configs });
  await send({
    method: "updatePerInstanceConfigs",
    configs: [{ name: "db-0", preservedState: { metadata: { n: "0" } } }],
  });
  results.configs = await compute.listInstanceConfigs(group);
  results.members = await compute.listManagedInstances(group);
  const instances = [results.members[0].instance.replace(/.*\/(?=zones)/, "")];
  results.instances = await compute.listInstances(group.project, instances[0].split("/")[1], ["db-0", "db", "gone"]);
  results.template = await compute.getTemplate(TEMPLATE);
  await send({
    method: "applyUpdatesToInstances",
    instances,
    minimalAction: "NONE",
    mostDisruptiveAllowedAction: "REPLACE",
  });
  for (const verb of ["stop", "start", "suspend", "resume"]) await send({ method: `${verb}Instances`, instances });
  simulator.addBackendService(group.project, "front", [`${group.project}/${group.location}/web`]);
  results.health = await proberAdapter({ transport }).ask({
    kind: "backendHealth",
    backendService: "projects/shop-prod/global/backendServices/front",
    instanceGroup: `${locationPath(group)}/instanceGroups/web`,
  });
  simulator.addBackendService(group.project, "front", []);
  await send({ method: "deletePerInstanceConfigs", names: ["db-0", "db-1"] });
  await send({ method: "deleteInstances", instances });
  await send({ method: "resize", size: 0 });
  results.emptied = await compute.listManagedInstances(group);

  if (updatePolicy)
    await send({ method: "patch", body: { updatePolicy: { instanceRedistributionType: "PROACTIVE" } } });
  const launch = { schedule: "0 8 * * *", durationSec: 300, minRequiredReplicas: 0, disabled: false };
  const autoscalingPolicy = {
    minNumReplicas: 0,
    maxNumReplicas: 4,
    stabilizationPeriodSec: 0,
    scalingSchedules: { launch },
  };
  await send({
    method: "insertAutoscaler",
    name: "scaler",
    body: { target: results.created.selfLink, autoscalingPolicy },
  });
  results.autoscalers = await compute.listAutoscalers(group.project);
  await send({
    method: "patchAutoscaler",
    name: "scaler",
    body: { autoscalingPolicy: { scalingSchedules: { launch: null } } },
  });
  results.autoscaler = await compute.getAutoscaler(group, "scaler");
  results.managers = await compute.listManagers(group.project);
  results.byTarget = await compute.listOperations(group);
  await send({ method: "deleteAutoscaler", name: "scaler" });
  await send({ method: "delete" });
  results.deleted = await compute.listManagers(group.project);
  return { results, calls };
}

test.each([ZONAL, REGIONAL])("both transports tell the same story in $location", async (group) => {
  const plain = await playStory(TRANSPORTS.plain, group);
  const { results, calls } = await playStory(TRANSPORTS.production, group);

  expect(calls).toEqual(plain.calls);
  expect(results).toStrictEqual(plain.results);
  expect(results).toMatchObject({
    absent: undefined,
    duplicate: { name: "ComputeError", status: 409, reason: "alreadyExists" },
    created: { targetSize: 0, namedPorts: [{ name: "http", port: 80 }] },
    configs: [{ name: "db-0", preservedState: { metadata: { n: "0" } } }, { name: "db-1" }],
    instances: [{ name: "db-0", template: expect.stringMatching(/\/v1$/) }],
    template: { disks: [{ boot: true }] },
    health: { states: { "db-0": "HEALTHY", "db-1": "HEALTHY" } },
    emptied: [],
    autoscalers: [{ autoscalingPolicy: { minNumReplicas: 0, scalingSchedules: { launch: { disabled: false } } } }],
    managers: [{ name: "web" }],
    byRequestId: [{ name: results["1 insert"].name }],
    deleted: [],
  });
  expect(results.byTarget.length).toBeGreaterThan(10);
  expect(results.patched.namedPorts).toBeUndefined();
  expect(results.patched.allInstancesConfig.properties.metadata).toEqual({ a: "1", _a: "a" });
  expect(results.autoscaler.autoscalingPolicy.scalingSchedules?.launch).toBeUndefined();
});

/** An adapter whose server gives these `[status, body]` answers in turn. */
async function scripted(transportTo, ...answers) {
  const server = await receiver((response) => answering(...answers[server.requests.length - 1])(response));
  return { compute: computeAdapter(transportTo(server.url)), requests: server.requests };
}

describe.each(Object.entries(TRANSPORTS))("the %s transport", (_name, transportTo) => {
  const refusal = (code, reason) => [code, { error: { code, message: "No.", errors: [{ reason }] } }];

  test("ids above 2^53 and unknown enum values pass unharmed", async () => {
    const id = "18446744073709551615";
    const manager = { id, name: "web", updatePolicy: { type: "TELEPORT" } };
    const member = { id, instance: "web-1", currentAction: "TELEPORTING" };
    const operation = { id, name: "operation-1", status: "PARKED" };
    const { compute } = await scripted(
      transportTo,
      [200, manager],
      [200, { managedInstances: [member] }],
      [200, operation],
    );

    expect(await compute.getManager(ZONAL)).toStrictEqual(manager);
    expect(await compute.listManagedInstances(ZONAL)).toStrictEqual([member]);
    expect(await compute.getOperation(ZONAL, "operation-1")).toStrictEqual(operation);
  });

  test("a field that Drover does not know still reaches Compute", async () => {
    const { compute, requests } = await scripted(transportTo, [200, { name: "operation-1" }]);

    await compute.send(ZONAL, { method: "insert", body: { updatePolicy: { newField: 1 } } }, "id");

    expect(JSON.parse(requests[0].body)).toEqual({ name: "web", updatePolicy: { newField: 1 } });
  });

  test("a list holds every page, even past an empty one", async () => {
    const pages = [
      { items: [{ name: "a" }], nextPageToken: "x+/=" },
      { nextPageToken: "y" },
      { items: [{ name: "b" }] },
    ];
    const { compute, requests } = await scripted(transportTo, ...pages.map((page) => [200, page]));

    expect(await compute.listInstanceConfigs(ZONAL)).toEqual([{ name: "a" }, { name: "b" }]);
    expect(new URL(requests[1].url, "http://127.0.0.1").searchParams.get("pageToken")).toBe("x+/=");
  });

  test.each([
    ["a failed second page", refusal(503, "backendError")],
    ["a page that leads back to itself", [200, { nextPageToken: "next" }]],
    ["an unreachable zone", [200, { unreachables: ["zones/us-east1-b"] }]],
    ["a zone's own warning", [200, { items: { "zones/us-east1-b": { warning: { code: "UNREACHABLE" } } } }]],
  ])("%s makes the whole list an error", async (_case, second) => {
    const items = { "zones/us-central1-a": { instanceGroupManagers: [{ name: "web" }] } };
    const { compute } = await scripted(transportTo, [200, { items, nextPageToken: "next" }], second);

    await expect(compute.listManagers("shop-prod")).rejects.toMatchObject({ name: "ComputeError", status: 503 });
  });

  test.each([
    [403, "rateLimitExceeded"],
    [412, "conditionNotMet"],
    [503, "backendError"],
  ])("a %i keeps Compute's reason and is not tried again", async (status, reason) => {
    const { compute, requests } = await scripted(transportTo, refusal(status, reason), refusal(status, reason));

    await expect(compute.getManager(ZONAL)).rejects.toMatchObject({ status, reason, message: "No." });
    await expect(compute.send(ZONAL, { method: "patch", body: {} }, "id")).rejects.toMatchObject({ status, reason });
    expect(requests).toHaveLength(2);
  });

  test.each([
    ["a proxy's error page", 502, (response) => response.writeHead(502).end("<html>")],
    ["a success that is not JSON", 0, (response) => response.end("<html>")],
    ["a dropped connection", 0, (response) => response.destroy()],
  ])("%s is a failure with status %i", async (_case, status, answer) => {
    const server = await receiver(answer);

    await expect(computeAdapter(transportTo(server.url)).getManager(ZONAL)).rejects.toMatchObject({ status });
    expect(server.requests).toHaveLength(1);
  });

  test("a name cannot reach another resource", async () => {
    const { compute, requests } = await scripted(transportTo, refusal(404, "notFound"));

    await compute.getManager({ ...ZONAL, project: "example.com:shop", name: "a b?c#d" });
    await expect(compute.getManager({ ...ZONAL, name: ".." })).rejects.toMatchObject({ status: 400 });

    expect(requests.map(({ url }) => url.replace(/\?$/, ""))).toEqual([
      "/compute/v1/projects/example.com%3Ashop/zones/us-central1-a/instanceGroupManagers/a%20b%3Fc%23d",
    ]);
  });

  test("many VMs are listed by their common prefix, and strangers are left out", async () => {
    const names = Array.from({ length: 300 }, (_, index) => `db-${index}`);
    const { compute, requests } = await scripted(transportTo, [200, { items: [{ name: "db-7" }, { name: "db-x" }] }]);

    expect(await compute.listInstances("shop-prod", "us-central1-a", names)).toEqual([{ name: "db-7" }]);
    expect(new URL(requests[0].url, "http://127.0.0.1").searchParams.get("filter")).toBe('name eq "db-.*"');
  });
});

test("the production transport gives up on a call that hangs", async () => {
  let arrived = () => {};
  const server = await receiver(() => arrived());
  const compute = computeAdapter(TRANSPORTS.production(server.url));
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  arrived = () => vi.advanceTimersByTime(CALL_DEADLINE_MS);

  await expect(compute.getManager(ZONAL)).rejects.toMatchObject({ status: 0, reason: "noAnswer" });
  await expect(compute.send(ZONAL, { method: "patch", body: {} }, "id")).rejects.toMatchObject({ status: 0 });
});

describeCorpus("recorded groups", () => {
  test.each(["mig-zonal-stable-2025.json", "mig-zonal-verifying-2025.json"])(
    "%s reads the same both ways",
    async (file) => {
      const answer = [200, corpusJson(`recorded/resources/${file}`)];
      const read = async (transportTo) => (await scripted(transportTo, answer)).compute.listManagers("shop-prod");

      const managers = await read(TRANSPORTS.plain);

      expect(managers).not.toEqual([]);
      expect(await read(TRANSPORTS.production)).toEqual(managers);
    },
  );
});
