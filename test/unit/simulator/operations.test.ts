import { expect, test } from "vitest";
import { cloud, REGION, uuid } from "./harness.ts";

const resize = (c, size, requestId) => c.send("POST", `${c.web}/resize`, undefined, { size: String(size), requestId });

test("a repeated requestId returns the first operation and does nothing, until the operation expires", () => {
  const c = cloud().create();
  const first = resize(c, 4, uuid(1)).body;
  c.wait(3000);
  expect(resize(c, 5, uuid(1)).body).toMatchObject({ name: first.name, clientOperationId: uuid(1), status: "DONE" });
  c.wait(700);
  expect(c.group().targetSize).toBe(4);
  expect(c.send("GET", `operations/${first.name}`).status).toBe(404);

  resize(c, 5, uuid(1));
  c.wait(3);
  expect(c.group().targetSize).toBe(5);
});

test.each(["not-a-uuid", "00000000-0000-0000-0000-000000000000"])("the requestId %s is refused", (requestId) => {
  expect(resize(cloud().create(), 4, requestId).status).toBe(400);
});

test.each([
  [true, 3],
  [false, 4],
])("a failed operation changes nothing; its requestId replays the failure: %s", (requestIdReplaysFailure, size) => {
  const c = cloud({ switches: { requestIdReplaysFailure } }).create();
  c.sim.addFault({ type: "operation-error", path: "resize$" });
  expect(c.post("resize", undefined, { size: "4", requestId: uuid(1) })).toMatchObject({
    status: "DONE",
    httpErrorStatusCode: 503,
    error: { errors: [{ code: "INTERNAL_ERROR" }] },
  });
  c.post("resize", undefined, { size: "4", requestId: uuid(1) });
  expect(c.group().targetSize).toBe(size);
});

test("overlapping operations queue, and the second is checked again when its turn comes", () => {
  const c = cloud().create();
  const { fingerprint } = c.group();
  c.ok("PATCH", c.web, { description: "first", fingerprint });
  const second = c.ok("PATCH", c.web, { description: "second", fingerprint });
  expect(second.status).toBe("PENDING");
  c.wait(5);
  expect(c.ok("POST", `operations/${second.name}/wait`).error.errors[0].code).toBe("CONDITION_NOT_MET");
  expect(c.group().description).toBe("first");
});

test("flipped, a change shows at once and an overlapping one is refused", () => {
  const c = cloud({ switches: { overlappingOperationsQueue: false, changesShowBeforeDone: true } }).create();
  resize(c, 4);
  expect(c.group().targetSize).toBe(4);
  expect(resize(c, 5).body.error.errors[0].reason).toBe("resourceNotReady");
});

test.each([
  [true, ["DONE", "RUNNING"]],
  [false, ["DONE", "DONE"]],
])("with operationsTakeTurns %s, two operations on a group are %s after the time of one", (takeTurns, statuses) => {
  const c = cloud({ switches: { operationsTakeTurns: takeTurns } }).create();
  const names = [4, 5].map((size) => resize(c, size).body.name);
  c.sim.advanceTo(c.sim.now + 2000);
  expect(names.map((name) => c.ok("GET", `operations/${name}`).status)).toEqual(statuses);
});

test("operations are found by target, type and request id in both filter forms", () => {
  const c = cloud().create();
  const { name, targetLink } = resize(c, 4, uuid(2)).body;
  c.patch({ description: "other" });
  for (const filter of [
    `clientOperationId = "${uuid(2)}"`,
    `(targetLink = "${targetLink}") AND (operationType = "compute.instanceGroupManagers.resize")`,
    "(targetLink eq .*/web) (operationType eq .*resize)",
  ]) {
    expect(c.ok("GET", "operations", undefined, { filter }).items.map((item) => item.name)).toEqual([name]);
  }
});

test("an operation logs twice, and only the first entry says what was asked", () => {
  const c = cloud({ location: REGION }).create({ targetSize: 0 });
  const path = `/compute/v1/projects/shop/regions/${REGION}/${c.web}`;
  const call = {
    method: "PATCH",
    path,
    body: { description: "x" },
    query: { requestId: uuid(3) },
    principal: "a@example.com",
  };
  const { name } = c.sim.request(call).body;
  c.wait(3);
  const [first, last] = c.audit.filter((entry) => entry.operation?.id === name);
  expect(first.protoPayload).toMatchObject({
    methodName: "v1.compute.regionInstanceGroupManagers.patch",
    authenticationInfo: { principalEmail: "a@example.com" },
    request: { description: "x" },
    response: { clientOperationId: uuid(3) },
  });
  expect(last.operation).toEqual({ id: name, producer: "compute.googleapis.com", last: true });
  expect(JSON.stringify(last)).not.toContain(uuid(3));
});

test("a refused request logs an error with no operation", () => {
  const c = cloud();
  c.send("DELETE", c.web);
  expect(c.audit).toMatchObject([{ severity: "ERROR", protoPayload: { status: { code: 5 } } }]);
  expect(c.audit[0]).not.toHaveProperty("operation");
});
