import { expect, test } from "vitest";
import { cloudTasksTimers } from "../../../shared/google/messaging/timers.ts";

const queue = "projects/ops/locations/us-central1/queues/drover";
const settings = { project: "ops", queue, serviceAccount: "timers@ops.iam.gserviceaccount.com" };
const wake = (name) => ({ type: "wake", group: `shop-prod/us-central1/${name}`, cause: "timer" });
const refusal = (status, code) => ({ status, body: { error: { status: code, message: "No." } } });
const fromBase64 = (text) => JSON.parse(Buffer.from(text, "base64").toString());

function taskQueue() {
  const tasks = [];
  const setTimer = cloudTasksTimers(async ({ path, body: { task } }) => {
    if (path !== `/v2/${queue}/tasks`) return refusal(404, "NOT_FOUND");
    if (tasks.some(({ name }) => name === task.name)) return refusal(409, "ALREADY_EXISTS");
    tasks.push(task);
    return { status: 200, body: task };
  }, settings);
  return { tasks, setTimer };
}

test("a timer is a task that publishes on the wakeups topic, never early", async () => {
  const { tasks, setTimer } = taskQueue();

  await setTimer(1000.2, wake("web"));

  expect(tasks).toMatchObject([
    {
      name: expect.stringMatching(/\/queues\/drover\/tasks\/[0-9a-f]{32}-1001$/),
      scheduleTime: "1970-01-01T00:00:01.001Z",
      httpRequest: {
        url: "https://pubsub.googleapis.com/v1/projects/ops/topics/drover-wakeups:publish",
        oauthToken: { serviceAccountEmail: settings.serviceAccount },
      },
    },
  ]);
  expect(fromBase64(fromBase64(tasks[0].httpRequest.body).messages[0].data)).toEqual(wake("web"));
});

test("the same timer twice is one task, and another time or group is another", async () => {
  const { tasks, setTimer } = taskQueue();

  for (const [at, name] of [
    [1, "web"],
    [1, "web"],
    [2, "web"],
    [1, "db"],
  ])
    await setTimer(at, wake(name));

  expect(tasks).toHaveLength(3);
});

test.each([refusal(403, "PERMISSION_DENIED"), refusal(409, "ABORTED")])(
  "a refusal with $status is an error",
  async (answer) => {
    await expect(cloudTasksTimers(async () => answer, settings)(1, wake("web"))).rejects.toThrow(
      /setting a timer failed/,
    );
  },
);
