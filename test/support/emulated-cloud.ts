import { onTestFinished, vi } from "vitest";
import { EmulatedTopics } from "../../sandbox/emulators/emulated-topics.ts";
import { startSandbox } from "../../sandbox/server/start.ts";
import { encodeMessage } from "../../shared/google/messaging/message-codec.ts";
import { topicOf } from "../../shared/model/commands.ts";
import { durationMs } from "../../shared/time/duration.ts";

/** The built functions on Google's emulators, for one test. The clock moves only when told to. */
export async function emulatedCloud({ teams, ...options } = {}) {
  const logs = [];
  const sandbox = await startSandbox({
    speed: 0,
    startTime: Date.parse("2027-01-04T12:00:00Z"),
    teams,
    emulators: options,
    onLog: ({ message }) => logs.push(message),
  });
  onTestFinished(({ task }) => {
    if (task.result.state === "fail") console.error(logs.slice(-40).join("\n"));
    return sandbox.close();
  });
  const { world, emulators } = sandbox;
  const pubsub = new EmulatedTopics(emulators.pubsubHost);

  return {
    ...sandbox,
    logs,

    /** Publishes straight to the Pub/Sub emulator, as any outside client would, and waits for the receipt. */
    async send(command, topic = topicOf(command.type)) {
      const { data, attributes } = encodeMessage(command);
      const id = await pubsub.publish(topic, { data: data.toString("base64"), attributes });
      const receipt = await vi.waitUntil(() => world.store.getReceipt(topic, id), { timeout: 90_000, interval: 100 });
      await world.settle();
      return receipt;
    },

    /** Moves the clock until Drover has nothing more to do for the group, and gives its record. */
    async settle(group, limit = "30m") {
      for (const end = world.now + durationMs(limit); ; await world.advance(durationMs("15s"))) {
        const { record } = await world.store.load(group);
        if (record.status.generation === record.generation && record.status.activity !== "working") return record;
        if (world.now >= end) throw new Error(`${group} is still working: ${JSON.stringify(record.status.conditions)}`);
      }
    },
  };
}
