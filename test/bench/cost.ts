import { handlersOn } from "../../sandbox/world.ts";
import { groupKey, managerPath } from "../../shared/manifest/group-id.ts";
import { DEFAULT_JOURNAL_DAYS } from "../../shared/model/journal.ts";
import { DAY, HOUR } from "../../shared/time/duration.ts";
import { dbGroup, group, webGroup } from "../support/manifests.ts";
import { DEPLOYED } from "./deployed.ts";
import { fleetDeliveringTo, times } from "./fleet.ts";
import { alone, figure } from "./report.ts";

const DAYS = 30;
/** What the last release cost, which kept no journal. */
const MOST_DOLLARS = 2.02;
/** List prices in US dollars for us-central1, before any free allowance. */
const PRICE = {
  request: 0.4 / 1e6,
  cpuSecond: 0.000024,
  gibibyteSecond: 0.0000025,
  read: 0.03 / 1e5,
  write: 0.09 / 1e5,
  expiry: 0.01 / 1e5,
  gibibyteMonth: 0.15,
  messageByte: 40 / 2 ** 40,
  taskOperation: 0.4 / 1e6,
  schedulerJob: 0.1,
};
/** The simulator answers at once, so billed time is assumed: no call overlaps another, and no instance is shared. */
const SECONDS_FOR = { invocation: 0.1, computeCall: 0.25, otherCall: 0.03 };
/** An entry is kept for 400 days. Its document's name, its other fields and its index entries are assumed to take this. */
const JOURNAL = { monthsKept: DEFAULT_JOURNAL_DAYS / DAYS, overheadBytes: 1200 };
const MIN_BILLED_MESSAGE_BYTES = 1000;

const autoscaler = { autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas: 12 } };
const nights = { name: "nights", start: "0 19 * * MON-FRI", duration: "13h", size: 0 };
const web = (index) => webGroup({ name: `web-${index}`, autoscaler });
const staging = (index) =>
  group({ name: `staging-${index}`, template: "v1", size: 2, schedules: [nights], manager: { description: "ours" } });
const db = (index, week = 0) => dbGroup({ name: `db-${index}`, metadata: { week: String(week + 1) } });
const [WEBS, STAGINGS, DBS] = [times(60, web), times(30, staging), times(10, (index) => db(index))];

async function liveOneDay(fleet, day) {
  const keys = WEBS.map(({ metadata }) => groupKey(metadata));
  const week = Math.floor(day / 7) + 1;
  const hasTurn = (index) => index % 7 === day % 7;
  fleet.edit(managerPath(STAGINGS[day % STAGINGS.length].metadata), { description: "theirs" });
  for (const index of DBS.keys()) if (hasTurn(index)) fleet.send({ type: "group.apply", manifest: db(index, week) });
  for (const [index, key] of keys.entries()) {
    if (hasTurn(index)) fleet.send({ type: "rollout.start", group: key, template: `v${week + 1}` });
  }
  for (const load of [6, 9, 6, 3]) {
    for (const key of keys) fleet.simulator.setLoad(key, load);
    await fleet.advance(DAY / 4);
  }
}

async function countMonth() {
  let messageBytes = 0;
  const bill = (bytes) => {
    messageBytes += Math.max(MIN_BILLED_MESSAGE_BYTES, bytes);
  };
  const fleet = fleetDeliveringTo((delivery) => {
    bill(Buffer.byteLength(delivery.message.data, "base64"));
    return handle(delivery);
  });
  const { world } = fleet;
  let storeCalls = 0;
  const counted = (part) => {
    if (typeof part !== "function")
      return Object.fromEntries(Object.entries(part).map(([name, one]) => [name, counted(one)]));
    return (...args) => {
      storeCalls += 1;
      return part(...args);
    };
  };
  const handle = handlersOn({ ...world.ports, store: counted(world.ports.store) });

  await fleet.apply([...WEBS, ...STAGINGS, ...DBS]);
  await fleet.advance(HOUR);
  world.resetCounts();
  [world.events.length, messageBytes, storeCalls] = [0, 0, 0];
  for (let day = 0; day < DAYS; day++) await liveOneDay(fleet, day);
  if (fleet.unsettled.size > 0) throw new Error(`The month ended with ${[...fleet.unsettled]} unsettled`);
  for (const event of world.events) bill(JSON.stringify(event).length);
  const entries = await world.store.readJournal({ since: world.now - DAYS * DAY, limit: Infinity });
  const journalBytes = entries.reduce((sum, entry) => sum + JSON.stringify(entry).length + JOURNAL.overheadBytes, 0);
  return {
    ...world.counts,
    journalBytes,
    storeCalls,
    messageBytes,
    messages: world.counts.invocations + world.events.length,
  };
}

export const cost = {
  title: `${DAYS} days of 100 groups`,
  async run() {
    const counts = await countMonth();
    const { invocations, computeCalls, storeCalls, storeReads, tasks, messages, messageBytes, journalWrites } = counts;
    const storeWrites = counts.storeWrites - journalWrites;
    const keptGibibytes = (counts.journalBytes * JOURNAL.monthsKept) / 2 ** 30;
    const journalCost = journalWrites * (PRICE.write + PRICE.expiry) + keptGibibytes * PRICE.gibibyteMonth;
    const seconds =
      invocations * SECONDS_FOR.invocation +
      computeCalls * SECONDS_FOR.computeCall +
      (storeCalls + tasks + messages) * SECONDS_FOR.otherCall;
    const perSecond = DEPLOYED.cpus * PRICE.cpuSecond + DEPLOYED.gibibytes * PRICE.gibibyteSecond;
    // A task is billed when it is made and when it is delivered, and a message when it is published and delivered.
    const items = [
      ["Invocations", invocations, "$0.40 a million", invocations * PRICE.request],
      ["Function seconds (assumed)", seconds, "$0.000024 a vCPU, $0.0000025 a GiB", seconds * perSecond],
      ["Firestore reads", storeReads, "$0.03 for 100,000", storeReads * PRICE.read],
      ["Firestore writes", storeWrites, "$0.09 for 100,000", storeWrites * PRICE.write],
      ["Journal entries", journalWrites, "$0.10 for 100,000 written and expired, $0.15 a GiB kept", journalCost],
      ["Tasks", tasks, "$0.40 a million operations, two each", 2 * tasks * PRICE.taskOperation],
      ["Pub/Sub messages", messages, "$40 a TiB, in and out", 2 * messageBytes * PRICE.messageByte],
      ["Scheduler jobs", 1, "$0.10 a job", PRICE.schedulerJob],
      ["Compute calls", computeCalls, "free", 0],
    ];
    const dollars = (amount) => `$${amount.toFixed(2)}`;
    const total = items.reduce((sum, [, , , amount]) => sum + amount, 0);
    const lines = items.map(([item, count, price, amount]) => [
      item,
      figure(Math.round(count)),
      price,
      dollars(amount),
    ]);
    return {
      rows: [alone("US dollars", { value: total, atMost: MOST_DOLLARS })],
      details: [["Item", "Count", "List price", "Cost"], ...lines, ["**Total**", "", "", `**${dollars(total)}**`]],
    };
  },
};
