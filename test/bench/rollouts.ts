import { memoryDatabase } from "../../sandbox/memory/database.ts";
import { pushEventOf } from "../../sandbox/memory/topics.ts";
import { groupKey, managerPath } from "../../shared/manifest/group-id.ts";
import { TOPICS } from "../../shared/model/commands.ts";
import { HOUR, MINUTE, SECOND } from "../../shared/time/duration.ts";
import { lastRelease, TODAY } from "../simulation/releases.ts";
import { LAST_RELEASE, missingHistory } from "../support/last-release.ts";
import { dbGroup, PROJECT, webGroup } from "../support/manifests.ts";
import { fleetDeliveringTo, times } from "./fleet.ts";
import { alone, versus } from "./report.ts";

const steps = [{ canary: 1 }, { bake: "10m" }, { canary: "50%" }, { bake: "5m" }];
const PROPORTIONAL = webGroup({ size: 12, rollout: { steps } });
const ORDERED = dbGroup({ size: 20, rollout: { steps: [{ canary: 1 }] } });
/** From the start of the rollout: at once, or in its first bake at times that span the gap between two looks. */
const FALLS_ILL_AFTER_MS = [0, ...times(10, (index) => 3 * MINUTE + 3 * index * SECOND)];

/** A release's own handlers, adapter and records, around a group that has come to rest. */
async function deploy(release, manifest) {
  const fleet = fleetDeliveringTo((delivery) => handlers.get(delivery.topic)(pushEventOf(delivery)));
  const calls = { count: 0 };
  const compute = release.computeAdapter((request) => {
    calls.count += 1;
    return fleet.world.apis.transport(request);
  });
  const ports = { ...fleet.world.ports, compute, store: release.storeOn(memoryDatabase()) };
  const handlers = new Map(Object.values(release.handlers).map(({ topic, create }) => [topic, create(ports)]));
  fleet.send({ type: "group.apply", manifest });
  await fleet.advance(HOUR);
  calls.count = 0;
  return { fleet, calls };
}

/** The simulator logs no changes of health. Each call of the result sends an entry for every one since the last. */
function healthLog({ world, simulator }, { metadata }) {
  const path = `/compute/v1/${managerPath(metadata)}/listManagedInstances`;
  const labels = {
    project_id: metadata.project,
    location: metadata.location,
    instance_group_manager_name: metadata.name,
  };
  const read = () => {
    const { managedInstances } = simulator.peek({ method: "POST", path }).body;
    return new Map(
      managedInstances.map((vm) => [vm.instance, vm.instanceHealth?.[0].detailedHealthState ?? "UNKNOWN"]),
    );
  };
  let last = read();
  return () => {
    const states = read();
    for (const [vm, detailedHealthState] of states) {
      if (detailedHealthState === (last.get(vm) ?? "UNKNOWN")) continue;
      const jsonPayload = { instanceHealthStateChange: { detailedHealthState } };
      world.publishJson(TOPICS.audit, { jsonPayload, resource: { labels } });
    }
    last = states;
  };
}

/** From the command until the event `until`. With `illAfterMs`, the template goes bad on its VMs at that time. */
async function rollOut(release, manifest, { logsHealth, illAfterMs = Infinity, until = "rollout.succeeded" }) {
  const { fleet, calls } = await deploy(release, manifest);
  const group = groupKey(manifest.metadata);
  const logHealth = logsHealth ? healthLog(fleet, manifest) : undefined;
  const startedAt = fleet.now;
  const earlierEvents = fleet.world.events.length;
  const newVms = () => fleet.simulator.vmsOf(group).filter(({ template }) => template === "v2");
  if (illAfterMs === 0) fleet.simulator.addTemplate(PROJECT, "v2", { labels: { "sandbox-health": "failing" } });
  fleet.send({ type: "rollout.start", group, template: "v2" });
  await fleet.until(() => {
    if (fleet.now - startedAt === illAfterMs) {
      for (const { name } of newVms()) fleet.simulator.setVmHealth(group, name, false);
    }
    logHealth?.();
    return fleet.world.events.slice(earlierEvents).some(({ type }) => type.endsWith(until));
  });
  const wanted = illAfterMs === Infinity ? fleet.simulator.vmsOf(group).length : 0;
  if (newVms().length !== wanted) throw new Error(`After ${until}, ${newVms().length} VMs have the new template`);
  return { calls: calls.count, seconds: (fleet.now - startedAt) / SECOND };
}

/** Gives, for `calls` or `seconds`, today's figure beside the last release's. */
async function compare(released, manifest, options) {
  const [today, before] = [await rollOut(TODAY, manifest, options), await rollOut(released, manifest, options)];
  const of = `release ${LAST_RELEASE}`;
  return {
    calls: { value: today.calls, other: before.calls, of },
    seconds: { value: today.seconds, other: before.seconds, of, unit: "s" },
  };
}

async function healthyRows(released, name, manifest, mostCalls) {
  const unlogged = await compare(released, manifest, { logsHealth: false });
  const logged = await compare(released, manifest, { logsHealth: true });
  const calls = `${name}: Compute calls`;
  return [
    { ...versus(calls, unlogged.calls), ...alone(calls, { value: unlogged.calls.value, atMost: mostCalls }) },
    versus(`${name}: time`, { ...unlogged.seconds, atMost: 1 }),
    versus(`${name}, with health entries: Compute calls`, logged.calls),
    versus(`${name}, with health entries: time`, { ...logged.seconds, atMost: 1 }),
  ];
}

/** The run in which today's code does worst beside the release. */
async function sickCanary(released, logsHealth) {
  const runs = [];
  for (const illAfterMs of FALLS_ILL_AFTER_MS) {
    const { seconds } = await compare(released, PROPORTIONAL, { logsHealth, illAfterMs, until: "rollout.rolledBack" });
    const illAfter = illAfterMs / SECOND;
    runs.push({ ...seconds, value: seconds.value - illAfter, other: seconds.other - illAfter });
  }
  return runs.reduce((worst, run) => (run.value / run.other > worst.value / worst.other ? run : worst));
}

export const rollouts = {
  title: `Two rollouts, beside release ${LAST_RELEASE}`,
  missing: missingHistory(),
  async run() {
    const released = await lastRelease();
    return {
      rows: [
        ...(await healthyRows(released, "Proportional", PROPORTIONAL, 180)),
        ...(await healthyRows(released, "Ordered", ORDERED, 460)),
        versus("A sick canary is rolled back", await sickCanary(released, false)),
        versus("A sick canary, with health entries", { ...(await sickCanary(released, true)), atMost: 1 }),
      ],
    };
  },
};
