import { gzipSync } from "node:zlib";
import { groupKey } from "../../shared/manifest/group-id.ts";
import { MINUTE, SECOND } from "../../shared/time/duration.ts";
import { PROJECT, webGroup } from "../support/manifests.ts";
import { Fleet, times } from "./fleet.ts";
import { alone, versus } from "./report.ts";
import { MAX_GROWTH, measure } from "./scale.ts";

const PROJECTS = [PROJECT, "shop-eu", "shop-asia"];
const REGIONS = ["us-central1", "us-east1", "us-west1", "europe-west1", "europe-west4"];
const OTHER_REGIONS = ["europe-north1", "asia-east1", "asia-south1", "asia-northeast1", "southamerica-east1"];
const STAGES = 5;
const SOAK_MINUTES = 10;
const WAVES = 2;
const CALLS_PER_MINUTE = 1500;
const DOCUMENT_BYTES = 2 ** 20;
const PIPELINE = `${PROJECT}/web`;
const SETTINGS = { projects: PROJECTS, callsPerMinute: CALLS_PER_MINUTE };

/** Each hundred groups have a region to themselves, so the three projects share three quotas for each hundred. */
function groupsOf(count) {
  return times(count, (index) =>
    webGroup({
      name: `web-${index}`,
      project: PROJECTS[index % PROJECTS.length],
      location: [...REGIONS, ...OTHER_REGIONS][Math.floor(index / 100)],
      labels: { stage: String(index % STAGES) },
      rollout: { steps: [{ canary: 1 }, { bake: "5m" }] },
    }),
  );
}

async function setUp(fleet, count) {
  const manifests = groupsOf(count);
  await fleet.advance(MINUTE);
  await fleet.apply(manifests);
  const stage = (index) => ({
    name: `stage-${index}`,
    selector: `stage=${index}`,
    maxParallel: `${100 / WAVES}%`,
    soak: `${SOAK_MINUTES}m`,
  });
  const spec = { stages: times(STAGES, stage) };
  fleet.send({
    type: "pipeline.apply",
    manifest: { apiVersion: "drover/v1", kind: "Pipeline", metadata: { name: "web", project: PROJECT }, spec },
  });
  await fleet.advance(MINUTE);
  fleet.world.addFault({ type: "rate-quota", perMinute: CALLS_PER_MINUTE });
  return manifests.map(({ metadata }) => groupKey(metadata));
}

const hasEvent = (fleet, type) => fleet.world.events.findLast((event) => event.type === `drover.${type}`);
const allRun = (fleet, groups, template) =>
  groups.every((group) => fleet.simulator.vmsOf(group).every((vm) => vm.template === template && vm.healthy));

/** Gives how long it took, and the most that its record held. */
async function release(fleet, count) {
  const groups = await setUp(fleet, count);
  const [startedAt, { events }] = [fleet.now, fleet.world];
  let largest = 0;
  fleet.send({ type: "release.start", pipeline: PIPELINE, template: "v2" });
  while (!hasEvent(fleet, "release.succeeded")) {
    if (fleet.now - startedAt > 600 * MINUTE) throw new Error("The release did not end");
    events.length = 0;
    await fleet.advance(MINUTE);
    const { record } = await fleet.world.store.pipelines.load(PIPELINE);
    largest = Math.max(largest, gzipSync(JSON.stringify(record)).length);
  }
  if (!allRun(fleet, groups, "v2")) throw new Error("Not every VM has the release");
  return { seconds: (Date.parse(hasEvent(fleet, "release.succeeded").time) - startedAt) / SECOND, largest };
}

/** One group's rollout, with no pipeline and nothing else going on. */
async function rolloutSeconds() {
  const fleet = new Fleet({ settings: SETTINGS });
  const [group] = await setUp(fleet, 1);
  const startedAt = fleet.now;
  fleet.send({ type: "rollout.start", group, template: "v2" });
  await fleet.until(() => hasEvent(fleet, "rollout.succeeded"));
  return (fleet.now - startedAt) / SECOND;
}

/** A VM of the last stage falls ill in its soak, when every group has the release. */
async function failure(count) {
  const firstWrites = new Map();
  const onComputeCall = ({ method, path }) => {
    if (method === "PATCH" && hasEvent(fleet, "release.failed") && !firstWrites.has(path))
      firstWrites.set(path, fleet.now);
  };
  const fleet = new Fleet({ settings: SETTINGS, onComputeCall });
  const groups = await setUp(fleet, count);
  fleet.send({ type: "release.start", pipeline: PIPELINE, template: "v2" });
  while (!allRun(fleet, groups.toReversed(), "v2")) await fleet.advance(MINUTE);
  await fleet.advance(MINUTE);
  const group = groups.at(-1);
  fleet.world.addFault({ type: "vm-health", group, vm: fleet.simulator.vmsOf(group)[0].name, healthy: false });

  let judgedAt = fleet.now;
  await fleet.until(async () => {
    const { pipelines } = (await fleet.world.store.load(group)).record;
    judgedAt = fleet.now;
    return pipelines[PIPELINE].claim?.watch.standing?.kind === "failed" || hasEvent(fleet, "release.failed");
  });
  await fleet.until(() => hasEvent(fleet, "release.rolledBack"));
  if (firstWrites.size < count || !allRun(fleet, groups, "v1")) throw new Error("Not every group went back");
  const since = (at) => (at - judgedAt) / SECOND;
  return { firstCalls: since(Math.max(...firstWrites.values())), back: since(fleet.now), throttled: fleet.throttled };
}

export const pipeline = {
  title: `100 groups in ${STAGES} stages and ${PROJECTS.length} projects`,
  async run() {
    const least = STAGES * (WAVES * (await rolloutSeconds()) + SOAK_MINUTES * 60);
    const fleet = new Fleet({ settings: SETTINGS });
    const { seconds } = await release(fleet, 100);
    const failed = await failure(100);
    let record = 0;
    const workload = async (taped, count) => {
      record = (await release(taped, count)).largest;
    };
    const [small, large] = [await measure(workload, 100, SETTINGS), await measure(workload, 1000, SETTINGS)];
    const growth = (read, unit) => ({
      value: read(large),
      other: read(small),
      of: "100 groups",
      unit,
      atMost: MAX_GROWTH,
    });
    return {
      rows: [
        versus("The release", { value: seconds, other: least, of: "its rollouts and soaks", unit: "s", atMost: 1.05 }),
        alone("From a failure until every group has had its first rollback call", {
          value: failed.firstCalls,
          unit: "s",
          below: 30,
        }),
        alone("From a failure until every group is back", { value: failed.back, unit: "s" }),
        alone("Calls refused for the quota", { value: fleet.throttled + failed.throttled, exactly: 0 }),
        versus(
          "1,000 groups: processor time",
          growth((run) => run.seconds, "s"),
        ),
        versus(
          "1,000 groups: peak memory",
          growth((run) => run.megabytes, "MB"),
        ),
        versus(
          "1,000 groups: peak memory above idle",
          growth((run) => run.megabytes - run.idleMegabytes, "MB"),
        ),
        versus("1,000 groups: the record", {
          value: record,
          other: DOCUMENT_BYTES,
          of: "Firestore's limit",
          unit: "bytes",
          below: 1,
        }),
      ],
    };
  },
};
