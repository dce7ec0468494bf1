import { memoryStore } from "../../sandbox/memory/store.ts";
import { World } from "../../sandbox/world.ts";
import { topicOf } from "../../shared/model/commands.ts";
import { DAY, SECOND } from "../../shared/time/duration.ts";
import { PROJECT } from "../support/manifests.ts";

/** A Monday, at noon. */
export const START = Date.parse("2027-01-04T12:00:00Z");

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** The real handlers in virtual time, with no bookkeeping that would slow down a fleet of thousands. */
export class Fleet {
  /** The groups that Drover is working on, or has failed at. */
  unsettled = new Set();
  /** Calls that Compute refused for the rate quota. */
  throttled = 0;
  errors = [];

  constructor(options = {}) {
    this.world = new World({
      startTime: START,
      ...options,
      // A deployment is told its projects, and need not read every record to find them.
      settings: { projects: [PROJECT], ...options.settings },
      store: this.watched(memoryStore()),
      onHandlerError: (error) => this.errors.push(error),
      onLog: ({ reason, message }) => {
        if (reason === "rateLimitExceeded") this.throttled += 1;
        if (message.startsWith("refused")) this.errors.push(new Error(message));
      },
    });
    this.simulator = this.world.simulator;
  }

  get now() {
    return this.world.now;
  }

  /** Queues a command for the next `advance`. */
  send(command) {
    this.world.publishJson(topicOf(command.type), command);
  }

  /** Applies them all at once, and waits until every one has settled. */
  async apply(manifests) {
    for (const manifest of manifests) this.send({ type: "group.apply", manifest });
    await this.advance(0);
    await this.until(() => this.unsettled.size === 0);
  }

  async advance(ms) {
    await this.world.advance(ms);
    if (this.errors.length > 0) throw this.errors[0];
  }

  async until(condition) {
    const limit = this.now + DAY;
    while (!(await condition())) {
      if (this.now > limit) throw new Error(`A day passed without ${condition}`);
      await this.advance(SECOND);
    }
  }

  /** A colleague's merge patch to a group. */
  edit(managerPath, body) {
    const path = `/compute/v1/${managerPath}`;
    const answer = this.simulator.request({ method: "PATCH", path, body, principal: "alice@example.com" });
    if (answer.status !== 200) throw new Error(`Compute refused the edit: ${JSON.stringify(answer.body)}`);
  }

  watched(store) {
    const save = async (record, ...rest) => {
      const version = await store.save(record, ...rest);
      const { group, status, generation } = record;
      if (!version) return undefined;
      if (status.generation === generation && status.activity === "settled") this.unsettled.delete(group);
      else this.unsettled.add(group);
      return version;
    };
    return { ...store, save };
  }
}

/** A fleet whose messages go to `deliver`, so that it can tell one invocation from the next. */
export function fleetDeliveringTo(deliver, options = {}) {
  let delivered = 0;
  const remote = {
    quiet: async () => undefined,
    async publish(topic, { data, attributes }) {
      const messageId = String(++delivered);
      const publishTime = new Date(fleet.now).toISOString();
      const message = { data: data.toString("base64"), attributes, messageId, publishTime };
      await deliver({ topic, message, attempt: 1 });
      return messageId;
    },
  };
  const fleet = new Fleet({ ...options, remote });
  return fleet;
}
