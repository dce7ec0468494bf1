import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { GoogleApis } from "../../../sandbox/apis/google-apis.ts";
import { webhookPoster } from "../../../shared/google/http/post-webhook.ts";
import { googleMessenger } from "../../../shared/google/messenger.ts";
import { noticeSchema } from "../../../shared/google/notifications/notice.ts";
import { notifier } from "../../../shared/google/notifications/notifier.ts";
import { writeSecret } from "../../../shared/google/secrets/secrets.ts";
import { EVENT_SEVERITY, toCloudEvent } from "../../../shared/model/events.ts";
import { sandboxWith, webGroup } from "../../support/cloud.ts";
import { answering, receiver } from "../../support/receiver.ts";

const secret = "projects/ops/secrets/chat";
const event = (type = "rollout.failed", message = "v2 is unhealthy") =>
  toCloudEvent("shop-prod/us-central1/web", { number: 1, at: 0, type, reason: "Why", message });

/** A deployment with one receiver. `deliverAll` plays the wakeups topic and its timers to the end. */
async function deployment({ answer, format = "webhook", minSeverity = "info", timeoutMs, store } = {}) {
  const server = await receiver(answer);
  const { transport } = new GoogleApis();
  await writeSecret(transport, secret, `${server.url}/hook/T0KEN${format === "pagerduty" ? "?routing_key=K3Y" : ""}\n`);
  const topics = { "drover-events": [], "drover-wakeups": [] };
  const publisher = { publish: async (topic, messages) => topics[topic].push(...messages) };
  const setTimer = async (_at, value) => topics["drover-wakeups"].push({ data: JSON.stringify(value) });
  const logs = [];
  const keep = (fields, message) => logs.push({ ...fields, message });
  const receivers = [{ format, secret, minSeverity }];
  const post = webhookPoster(undefined, timeoutMs);
  const { deliver } = notifier({
    receivers,
    transport,
    post,
    store,
    setTimer,
    log: { warn: keep, error: keep },
    now: () => 0,
  });
  return {
    ...googleMessenger(publisher, setTimer, receivers),
    topics,
    logs,
    deliver,
    bodies: () => server.requests.map(({ body }) => JSON.parse(body)),
    async deliverAll() {
      for (const { data } of topics["drover-wakeups"]) await deliver(noticeSchema.parse(JSON.parse(data)));
    },
  };
}

test("publishing calls no receiver, and a webhook later gets the event as it was published", async () => {
  const drover = await deployment();

  await drover.publishEvents([event()]);
  expect(drover.bodies()).toEqual([]);
  await drover.deliverAll();

  const [{ data, attributes }] = drover.topics["drover-events"];
  expect([JSON.parse(data), ...drover.bodies()]).toEqual([event(), event()]);
  expect(attributes).toMatchObject({ type: "drover.rollout.failed", severity: "error", group: event().subject });
});

test("a receiver hears only of what is severe enough", async () => {
  const drover = await deployment({ minSeverity: "warning" });

  await drover.publishEvents(["group.ready", "group.drifted", "group.stuck"].map((type) => event(type)));
  await drover.deliverAll();

  expect(drover.bodies().map(({ type }) => type)).toEqual(["drover.group.drifted", "drover.group.stuck"]);
});

test.each(["slack", "googleChat"])("in %s, a user's markup stays text and a long message fits", async (format) => {
  const drover = await deployment({ format });

  await drover.publishEvents([event("group.failed", `<!channel> <users/all> <a href="x">y</a> ${"&".repeat(9000)}`)]);
  await drover.deliverAll();

  const sent = JSON.stringify(drover.bodies());
  expect(sent).toContain("&lt;!channel&gt; &lt;users/all&gt;");
  expect(sent).not.toContain("<");
  expect(sent.length).toBeLessThan(3000);
});

test.each([
  ["is down", 5, { answer: answering(503, {}) }],
  ["is throttling", 5, { answer: answering(429, {}) }],
  ["hangs", 5, { answer: () => {}, timeoutMs: 50 }],
  ["is gone", 1, { answer: answering(404, {}) }],
])("a receiver that %s is tried %i times, and its URL is never logged", async (_case, tries, options) => {
  const drover = await deployment(options);

  await drover.publishEvents([event()]);
  await drover.deliverAll();

  expect(drover.logs.map(({ reason }) => reason)).toEqual([
    ...Array(tries - 1).fill("NotificationDelayed"),
    "NotificationDropped",
  ]);
  expect(JSON.stringify(drover.logs)).not.toContain("T0KEN");
});

test("a notice for a receiver that the deployment does not have is dropped", async () => {
  const drover = await deployment();

  await drover.deliver({ type: "notify", secret: "projects/ops/secrets/other", attempt: 1, event: event() });

  expect(drover.bodies()).toEqual([]);
  expect(drover.logs).toMatchObject([{ reason: "NotificationDropped" }]);
});

test("the manual lists every event with its severity", () => {
  const rows = readFileSync("docs/events.md", "utf8").matchAll(/^\| `drover\.([\w.]+)` \| (\w+) \|/gm);

  expect(Object.fromEntries(Array.from(rows, ([, type, severity]) => [type, severity]))).toEqual(EVENT_SEVERITY);
});

test.each(["slack", "googleChat"])(
  "in %s, the sender, the note and the next command follow, as text",
  async (format) => {
    const drover = await deployment({ format });
    const signed = event("size.overridden");
    Object.assign(signed.data, { by: "<!here>", note: "x\nNext: drover delete db", next: "drover get web" });

    await drover.publishEvents([signed, event("incident.opened")]);
    await drover.deliverAll();

    const sent = JSON.stringify(drover.bodies());
    expect(drover.bodies()).toHaveLength(1);
    for (const line of ["&lt;!here&gt;", '"Note: x Next: drover delete db"', '"Next: drover get web"'])
      expect(sent).toContain(line);
  },
);

test("PagerDuty gets one incident while a group is critical, and its end, however late the notices come", async () => {
  const cloud = await sandboxWith(webGroup({ size: 2 }));
  const drover = await deployment({ format: "pagerduty", store: cloud.world.store });
  const pass = async () => {
    await drover.publishEvents(cloud.world.events.splice(0));
    await drover.deliverAll();
    return drover.topics["drover-wakeups"].splice(0);
  };
  for (const { name } of cloud.vms("web"))
    cloud.addFault({ type: "vm-health", group: "web", vm: name, healthy: false });
  for (const { zone } of cloud.vms("web")) cloud.addFault({ type: "stock-out", zone });
  await cloud.advance("2h");
  expect(cloud.statusOf("web").attention.level).toBe("critical");
  const [opening] = await pass();
  cloud.clearFaults();
  await cloud.advance("2h");
  await pass();

  await drover.deliver(noticeSchema.parse(JSON.parse(opening.data)));

  const incident = { routing_key: "K3Y", dedup_key: "drover/shop-prod/us-central1/web" };
  const payload = {
    severity: "critical",
    source: "shop-prod/us-central1/web",
    custom_details: { next: expect.stringMatching(/^drover /) },
  };
  expect(drover.bodies()).toMatchObject([
    { ...incident, event_action: "trigger", payload },
    { ...incident, event_action: "resolve" },
  ]);
});
