import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { HANDLERS } from "../../../functions/handlers.ts";
import { sandboxWith, webGroup } from "../../support/cloud.ts";

const push = (bytes, attributes = {}) => ({
  message: { data: Buffer.from(bytes).toString("base64"), attributes, messageId: "m1" },
});

test.each(Object.entries(HANDLERS))(
  "%s acknowledges and logs what it cannot read, and changes nothing",
  async (_name, { create }) => {
    const cloud = await sandboxWith(webGroup());
    const before = cloud.recordOf("web");
    const events = [{}, push("{"), { message: { ...push([0xff]).message, messageId: "m2" } }];
    cloud.logs.length = 0;

    for (const event of events) await create(cloud.world.ports)(event);

    expect(cloud.logs).toHaveLength(events.length);
    expect(cloud.calls).toEqual([]);
    expect(cloud.recordOf("web")).toEqual(before);
  },
);

test("an unreadable command gets a receipt that says why", async () => {
  const { world } = await sandboxWith();

  await HANDLERS.groups.create(world.ports)(push(gzipSync("{}")));

  expect(await world.store.getReceipt("drover-groups", "m1")).toMatchObject({
    accepted: false,
    message: expect.stringContaining("content-encoding=gzip"),
  });
});

test.each([
  ["Eventarc", (entry) => ({ type: "google.cloud.audit.log.v1.written", id: "e1", data: entry })],
  ["a log sink", (entry) => push(JSON.stringify(entry))],
])("an audit entry from %s starts the repair of an outside change", async (_source, wrap) => {
  const cloud = await sandboxWith(webGroup({ size: 3 }));
  cloud.addFault({ type: "lost-events" });
  cloud.edit("web", "resize?size=5");
  await cloud.advance("5s");
  expect(cloud.writes).toEqual([]);
  const protoPayload = {
    methodName: "v1.compute.regionInstanceGroupManagers.resize",
    resourceName: cloud.managerPath("web"),
  };

  await HANDLERS.operations.create(cloud.world.ports)(wrap({ protoPayload }));
  await cloud.advance("5s");

  expect(cloud.managerOf("web").targetSize).toBe(3);
});

test("a burst of health changes shares one read of the group", async () => {
  const cloud = await sandboxWith(webGroup({ size: 3 }));
  const [project_id, location] = cloud.keyOf("web").split("/");
  const entry = {
    resource: { labels: { project_id, location, instance_group_manager_name: "web" } },
    jsonPayload: { instanceHealthStateChange: {} },
  };
  cloud.addFault({ type: "lost-events" });
  cloud.edit("web", "resize?size=5");
  await cloud.advance("5s");
  cloud.clearFaults();

  for (let vm = 0; vm < 500; vm++) await HANDLERS.operations.create(cloud.world.ports)(push(JSON.stringify(entry)));
  await cloud.advance("15s");

  expect(cloud.calls.length).toBeLessThan(20);
  expect(cloud.managerOf("web").targetSize).toBe(3);
});
