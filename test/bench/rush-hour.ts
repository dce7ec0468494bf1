import { groupKey } from "../../shared/manifest/group-id.ts";
import { MINUTE, SECOND } from "../../shared/time/duration.ts";
import { dbGroup, group, webGroup } from "../support/manifests.ts";
import { Fleet, START, times } from "./fleet.ts";

/** Far enough ahead for the largest fleet to be created first. A scan of the project falls inside the rush. */
const BOUNDARY = START + 60 * MINUTE;
const SIZE_AFTER = 2;
const WEB = groupKey(webGroup().metadata);
const morning = { name: "morning", start: "0 13 * * *", duration: "8h" };
const night = { name: "night", start: "0 21 * * *", duration: "16h" };
const autoscaler = { autoscalingPolicy: { minNumReplicas: 1, maxNumReplicas: 5 } };

/** Three ways to have two VMs running from the boundary on, and fewer before it. */
export const KINDS = {
  resized: (name) => group({ name, template: "v1", size: 1, schedules: [{ ...morning, size: SIZE_AFTER }] }),
  autoscaled: (name) => group({ name, template: "v1", autoscaler, schedules: [{ ...morning, size: SIZE_AFTER }] }),
  asleep: (name) => dbGroup({ name, size: SIZE_AFTER, schedules: [{ ...night, standby: "stop" }] }),
};

/**
 * Takes `groups` groups of one region across the same schedule boundary under a rate quota. Half a minute in, when
 * that minute's calls are largely spent, each of `rollouts` other groups has its rollout aborted. Times are seconds.
 */
export async function rushHour({ groups, callsPerMinute, kinds = [KINDS.resized], rollouts = 1 }) {
  const fleet = new Fleet({ settings: { callsPerMinute } });
  const manifests = times(groups, (index) => kinds[index % kinds.length](`app-${index}`));
  const steps = [{ canary: "50%" }, { bake: "2h" }];
  const webs = times(rollouts, (index) => webGroup({ name: `web-${index}`, size: 6, rollout: { steps } }));
  const webKeys = times(rollouts, (index) => `${WEB}-${index}`);
  await fleet.apply([...manifests, ...webs]);
  await fleet.advance(BOUNDARY - 10 * MINUTE - fleet.now);
  for (const key of webKeys) fleet.send({ type: "rollout.start", group: key, template: "v2" });
  await fleet.advance(10 * MINUTE - SECOND);

  const vmsOf = (key) => fleet.simulator.vmsOf(key);
  const hasGrown = (key) => vmsOf(key).filter(({ healthy }) => healthy).length === SIZE_AFTER;
  const hasNewVms = (key) => vmsOf(key).some(({ template }) => template === "v2");
  let growing = manifests.map(({ metadata }) => groupKey(metadata));
  if (growing.some(hasGrown) || !webKeys.every(hasNewVms)) throw new Error("The fleet is not ready for the rush");
  fleet.world.addFault({ type: "rate-quota", perMinute: callsPerMinute });
  fleet.world.resetCounts();

  const abortAt = BOUNDARY + 30 * SECOND;
  const result = {};
  const note = (name, since, happened) => {
    if (happened) result[name] ??= (fleet.now - since) / SECOND;
  };
  const hasTurnedBack = (key) =>
    !hasNewVms(key) && fleet.world.events.some(({ type, data }) => data.group === key && type.endsWith(".rolledBack"));
  await fleet.until(() => {
    if (fleet.now === abortAt) for (const key of webKeys) fleet.send({ type: "rollout.abort", group: key });
    growing = growing.filter((key) => !hasGrown(key));
    const unsettledWebs = webKeys.filter((key) => fleet.unsettled.has(key)).length;
    note("serving", BOUNDARY, growing.length === 0);
    note("settled", BOUNDARY, growing.length === 0 && fleet.unsettled.size === unsettledWebs);
    note("rolledBack", abortAt, webKeys.every(hasTurnedBack));
    return "settled" in result && "rolledBack" in result;
  });
  return { ...result, throttled: fleet.throttled, calls: fleet.world.counts.computeCalls };
}
