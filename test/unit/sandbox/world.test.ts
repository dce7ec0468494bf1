import { expect, test, vi } from "vitest";
import { TOPICS } from "../../../shared/model/commands.ts";
import { sandboxWith, webGroup } from "../../support/cloud.ts";

const PAUSE = { type: "group.pause", id: "pause-1", group: "shop-prod/us-central1/web" };

async function withoutTicks(options = {}) {
  const cloud = await sandboxWith(webGroup(), options);
  await cloud.advance("30m");
  cloud.addFault({ type: "lost-events" });
  cloud.forget();
  return cloud;
}

test("a message whose handler throws comes again, later each time, until it is handled", async () => {
  const cloud = await withoutTicks({ allowHandlerErrors: true });
  const start = cloud.now;
  const outage = vi.spyOn(cloud.world.ports.store, "load").mockRejectedValue(new Error("unavailable"));

  cloud.world.publishJson(TOPICS.groups, PAUSE);
  await cloud.advance("1m");
  outage.mockRestore();
  await cloud.advance("1m");

  expect(cloud.handlerErrors).toHaveLength(3);
  expect(await cloud.world.store.getReceipt(TOPICS.groups, "pause-1")).toMatchObject({ at: start + 70_000 });
});

test("a message that fails for a day is given up", async () => {
  const cloud = await withoutTicks({ allowHandlerErrors: true });
  vi.spyOn(cloud.world.ports.store, "load").mockRejectedValue(new Error("unavailable"));

  cloud.world.publishJson(TOPICS.groups, PAUSE);
  await cloud.advance("25h");

  expect(cloud.world.topics.deadLetters).toMatchObject([{ topic: TOPICS.groups }]);
});

test("a late and repeated command arrives twice, after the delay", async () => {
  const cloud = await withoutTicks();
  cloud.addFault({ type: "late-events", sources: ["command"], by: "5m", count: 1 });
  cloud.addFault({ type: "repeated-events", sources: ["command"], count: 1 });

  cloud.world.publishJson(TOPICS.groups, PAUSE);
  await cloud.advance("4m");
  expect(cloud.world.counts.invocations).toBe(0);
  await cloud.advance("1m");

  expect(cloud.world.counts.invocations).toBe(2);
  expect(cloud.statusOf("web").paused).toBe(true);
});

test("an idle hour costs its ticks and scans, and no write to a record", async () => {
  const cloud = await sandboxWith(webGroup());
  await cloud.advance("30m");
  cloud.forget();

  await cloud.advance("1h");

  expect(cloud.world.counts).toMatchObject({ invocations: 66, recordWrites: 0, tasks: 0 });
  expect(cloud.world.counts.computeCalls).toBe(cloud.simulator.calls.length);
});
