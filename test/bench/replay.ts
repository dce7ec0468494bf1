// Runs the invocations on a tape (see tape.ts) with Drover's code alone, and prints what they took. Needs Linux.
import { createReadStream, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { gzipSync } from "node:zlib";
import { HANDLERS } from "../../functions/handlers.ts";
import { pushEventOf } from "../../sandbox/memory/topics.ts";
import { computeAdapter } from "../../shared/google/compute/compute.ts";
import { packedBytes, packRecord, partNames } from "../../shared/google/firestore/record-parts.ts";
import { summarize } from "../../shared/model/summary.ts";
import { PROJECT } from "../support/manifests.ts";

let line = {};
let storedParts = [];

function answer(key) {
  const json = line.answers[key]?.shift();
  if (json === undefined) throw new Error(`The tape has no answer to ${key}`);
  return JSON.parse(json) ?? undefined;
}

/** Does the work of a save to Firestore, short of sending it. */
async function save(record) {
  summarize(record);
  storedParts = partNames(packRecord(record, storedParts));
  return answer("save");
}

async function savePipeline(record) {
  gzipSync(JSON.stringify(record));
  return answer("pipelines.save");
}

const played = (own, prefix = "") =>
  new Proxy(own, { get: (_own, name) => own[name] ?? (async () => answer(prefix + name)) });
const send = async (...values) => void JSON.stringify(values);
const ports = {
  compute: computeAdapter(async ({ method, path }) => answer(`${method} ${path}`)),
  store: played({ save, packedBytes, pipelines: played({ save: savePipeline }, "pipelines.") }),
  messenger: { wake: send, wakeAt: send, publishEvents: send },
  log: { info: send, warn: send, error: send },
  settings: { projects: [PROJECT], webhookHosts: [], callsPerMinute: 1500, ...JSON.parse(process.argv[3]) },
  now: () => line.now,
  newUuid: () => answer("newUuid"),
};
const handlers = new Map(Object.values(HANDLERS).map(({ topic, create }) => [topic, create(ports)]));

const peakMegabytes = () => (/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1] * 1024) / 1e6;
const totals = { seconds: 0, longestSeconds: 0, mostCalls: 0, invocations: 0, idleMegabytes: peakMegabytes() };

for await (const text of createInterface({ input: createReadStream(process.argv[2]) })) {
  line = JSON.parse(text);
  const answersLeft = () => Object.values(line.answers).flat().length;
  totals.mostCalls = Math.max(totals.mostCalls, answersLeft());
  const before = process.cpuUsage();
  await handlers.get(line.delivery.topic)(pushEventOf(line.delivery));
  const { user, system } = process.cpuUsage(before);
  if (answersLeft() > 0) throw new Error(`The replay went its own way at ${line.delivery.message.messageId}`);
  const seconds = (user + system) / 1e6;
  totals.seconds += seconds;
  totals.longestSeconds = Math.max(totals.longestSeconds, seconds);
  totals.invocations += 1;
}
console.log(JSON.stringify({ ...totals, megabytes: peakMegabytes() }));
