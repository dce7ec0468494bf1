import { describe, expect, test } from "vitest";
import { manager, problemsOf, REGION, ZONE } from "./support.ts";

const policy = (updatePolicy, more = {}) => manager({ updatePolicy, ...more });
const zones = (...letters) => ({ distributionPolicy: { zones: letters.map((letter) => `${REGION}-${letter}`) } });
const shape = (targetShape) => ({ distributionPolicy: { targetShape } });
const autoscaler = (fields = {}) => ({ autoscaler: { autoscalingPolicy: { maxNumReplicas: 5, ...fields } } });
const OLD = { instanceTemplate: "v1" };
const CANARY = { instanceTemplate: "v2", targetSize: { percent: 60 } };
const NO_REPAIRS = { instanceLifecyclePolicy: { defaultActionOnFailure: "DO_NOTHING" } };
const STATEFUL = { statefulPolicy: { preservedState: { disks: { data: {} } } } };
const steps = (...list) => ({ ...manager(), rollout: { steps: list } });
const checks = (...list) => ({ ...manager(), rollout: { checks: list.map((check) => ({ name: "c", ...check })) } });
const vms = (...states) => ({
  instances: Object.fromEntries(states.map((preservedState, n) => [`db-${n}`, { preservedState }])),
});
const disk = (source, mode = "READ_WRITE") => ({ disks: { data: { source, mode } } });
const ip = (ipAddress) => ({ internalIPs: { nic0: { ipAddress } } });
const WINDOW = { start: "0 20 * * *", duration: "8h" };
const schedules = (...list) => ({ schedules: list.map((fields) => ({ name: "nights", ...WINDOW, ...fields })) });
const native = (count, fields = {}) => {
  const entry = { schedule: "0 8 * * *", durationSec: 300, minRequiredReplicas: 1, ...fields };
  return autoscaler({
    scalingSchedules: Object.fromEntries(Array.from({ length: count }, (_, n) => [`s${n}`, entry])),
  });
};

const REFUSED = {
  groups: [
    ["spec.manager needs instanceTemplate or versions", { manager: {} }],
    ["has instanceTemplate and versions", manager({ versions: [OLD] })],
    ["at most two versions", { manager: { versions: [OLD, CANARY, CANARY] } }],
    ["exactly one version without targetSize", { manager: { versions: [OLD, OLD] } }],
    ["exactly one version without targetSize", { manager: { versions: [CANARY] } }],
    ["targetShape BALANCED does not allow", { manager: { versions: [OLD, CANARY], ...shape("BALANCED") } }, REGION],
    ["SCALE_OUT_POOL does not", { manager: { versions: [OLD, CANARY], standbyPolicy: { mode: "SCALE_OUT_POOL" } } }],
    ["maxSurge has fixed and percent", policy({ maxSurge: { fixed: 1, percent: 5 } })],
    ["fixed is 1, but a group in 3 zones needs 0 or at least 3", policy({ maxSurge: { fixed: 1 } }), REGION],
    ["needs 0 or at least 4", policy({ maxUnavailable: { fixed: 3 } }, zones("a", "b", "c", "f")), REGION],
    ["RECREATE reuses each VM's name", policy({ replacementMethod: "RECREATE", maxSurge: { percent: 10 } })],
    ["no VM could ever be updated", policy({ maxSurge: { fixed: 0 }, maxUnavailable: { fixed: 0 } })],
    ["BALANCED needs NONE", policy({ instanceRedistributionType: "PROACTIVE" }, shape("BALANCED")), REGION],
    ["must be a zone of us-east1", manager(zones("a")), "us-east1"],
    ['repeats "us-central1-a"', manager(zones("a", "a")), REGION],
    ["only for regional groups", manager(zones("a"))],
    ["only for regional groups", policy({ instanceRedistributionType: "NONE" })],
    ["does not work across zones", manager({ baseInstanceName: "web-###" }), REGION],
    ["use one in us-central1", manager({ targetPools: ["regions/us-east1/targetPools/pool"] })],
    ["takes only one", manager({ autoHealingPolicies: [{ healthCheck: "a" }, { healthCheck: "b" }] })],
    ["a zonal group holds at most 2000", manager({ targetSize: 2000, targetStoppedSize: 1 })],
    ["at most 2000 while", manager({ targetSize: 2001, listManagedInstancesResults: "PAGELESS" }), REGION],
    ["policies needs Observe", { management: { policies: ["Create"] } }],
  ],
  autoscalers: [
    ["must be at most maxNumReplicas", autoscaler({ minNumReplicas: 6 })],
    ["autoscaler needs repairs", { ...manager(NO_REPAIRS), ...autoscaler() }],
    ["needs utilizationTarget or", autoscaler({ customMetricUtilizations: [{ metric: "custom.googleapis.com/q" }] })],
    ["at most 128", native(129)],
    ["s0.schedule ", native(1, { schedule: "61 8 * * *" })],
    ["s0.timeZone ", native(1, { timeZone: "Mars/Base" })],
  ],
  rollouts: [
    ["rollout needs manager.instanceTemplate", { rollout: {} }],
    ["cannot go with manager.versions", { manager: { versions: [OLD] }, rollout: {} }],
    ["is 2, but an earlier step reaches 3", steps({ canary: 3 }, { canary: "50%" }, { canary: 2 })],
    ["is 9%, but an earlier step reaches 10%", steps({ canary: "10%" }, { canary: "9%" })],
    ["put a canary step before it", steps({ bake: "1m" }, { canary: 1 })],
    ["needs promql, backendService, webhook or http", checks({})],
    ["keep only one", checks({ backendService: "b", webhook: "https://example.com" })],
    ["needs min, max or worse", checks({ promql: "up" })],
    ["needs ${instances}", checks({ promql: "up", worse: "lower" })],
    ["did you mean ${instances}?", checks({ promql: 'up{vm=~"${instance}"}', min: 1 })],
    ["must be at most max", checks({ promql: "up", min: 2, max: 1 })],
    ["applies only to a promql check", checks({ backendService: "b", max: 1 })],
    ['name repeats "c"', checks({ backendService: "a" }, { backendService: "b" })],
    ["freeze[0] needs a duration", { ...manager(), rollout: { freeze: [{ start: "0 8 * * *" }] } }],
  ],
  instances: [
    ["the group is in us-central1-a", vms(disk("zones/us-central1-b/disks/d"))],
    ["use one in us-central1", vms(disk("regions/us-east1/disks/d")), REGION],
    ["write zones/ZONE/disks/d", vms(disk("d")), REGION],
    ["not among", { ...manager(zones("a")), ...vms(disk("zones/us-central1-b/disks/d")) }, REGION],
    [
      "another disk of this VM is in us-central1-a",
      vms({ disks: { a: { source: "zones/us-central1-a/disks/a" }, b: { source: "zones/us-central1-b/disks/b" } } }),
      REGION,
    ],
    ["which db-0 already has", vms(disk("d"), disk("zones/us-central1-a/disks/d"))],
    ["which db-0 already has", vms(disk("d", "READ_ONLY"), disk("d"))],
    ["which db-0 already has", vms(ip({ address: "a" }), ip({ address: "regions/us-central1/addresses/a" }))],
    ["which db-0 already has", vms(ip({ literal: "10.0.0.5" }), ip({ literal: "10.0.0.5" }))],
    ["has address and literal", vms(ip({ address: "a", literal: "10.0.0.5" }))],
    [
      "is also set in manager.allInstancesConfig",
      {
        ...manager({ allInstancesConfig: { properties: { metadata: { k: "a" } } } }),
        ...vms({ metadata: { k: "b" } }),
      },
    ],
    ["raise it to 2", { ...manager({ targetSize: 1 }), ...vms({}, {}) }],
    ["allows only REFRESH", { instances: { a: { minimalAction: "RESTART", mostDisruptiveAllowedAction: "REFRESH" } } }],
    ['order[1] repeats "a"', { disruption: { order: ["a", "a"] } }],
  ],
  schedules: [
    ['repeats "nights"', schedules({ size: 0 }, { size: 1 })],
    ["needs size, min, max or standby", schedules({})],
    ["cannot go with size", schedules({ size: 1, min: 1 })],
    ["cannot go with standby", schedules({ standby: "stop", max: 1 })],
    ["must be at most max", schedules({ min: 2, max: 1 })],
    ["fixed targetSize", { ...manager({ targetSize: 3 }), ...schedules({ min: 5 }) }],
    ["a stateful group cannot have", { ...manager(STATEFUL), ...schedules({ min: 5 }) }],
    ["standby needs repairs", { ...manager(NO_REPAIRS), ...schedules({ standby: "stop" }) }],
    ["that needs repairs", { ...manager({ ...NO_REPAIRS, ...STATEFUL }), ...schedules({ size: 0 }) }],
    ["to NONE", { ...manager(), ...schedules({ standby: "stop" }) }, REGION],
    ["schedules[0].start ", schedules({ size: 0, start: "0 8 30 2 *" })],
  ],
};

describe.each(Object.entries(REFUSED))("rules for %s", (_area, rows) => {
  test.each(rows)("%s", (message, spec, location = ZONE) => {
    expect(problemsOf(spec, location)).toEqual([expect.stringContaining(message)]);
  });
});

test("every conflict of a stateful group is reported at once", () => {
  const updatePolicy = {
    type: "PROACTIVE",
    replacementMethod: "SUBSTITUTE",
    instanceRedistributionType: "PROACTIVE",
    maxSurge: { fixed: 3 },
  };

  const problems = problemsOf({ ...policy(updatePolicy, STATEFUL), ...autoscaler() }, REGION);

  expect(problems.map((problem) => problem.split(" ")[0])).toEqual([
    "spec.autoscaler",
    "spec.manager.updatePolicy.instanceRedistributionType",
    "spec.manager.updatePolicy.replacementMethod",
    "spec.manager.updatePolicy.maxSurge",
  ]);
});

test.each([
  ["a share of a small group", { manager: { versions: [OLD, CANARY], targetSize: 2 } }],
  ["a first size beside an autoscaler", { ...manager({ targetSize: 2 }), ...autoscaler() }],
  ["a stateful group that leaves its policy to the engine", policy({ type: "PROACTIVE" }, STATEFUL), REGION],
  ["an opportunistic stateful group that surges", policy({ type: "OPPORTUNISTIC", maxSurge: { fixed: 3 } }, STATEFUL)],
  ["a surge of 2 in two zones", policy({ maxSurge: { fixed: 2 } }, zones("a", "b")), REGION],
  ["4,000 VMs in a region", manager({ targetSize: 4000 }), REGION],
  ["128 native schedules", native(128)],
  ["equal steps, and counts among shares", steps({ approve: true }, { canary: 30 }, { canary: "5%" }, { canary: 30 })],
  ["a disk that all only read", vms(disk("d", "READ_ONLY"), disk("d", "READ_ONLY"))],
  ["standby on a stateful regional group", { ...manager(STATEFUL), ...schedules({ standby: "stop" }) }, REGION],
  ["standby on a BALANCED group", { ...manager(shape("BALANCED")), ...schedules({ standby: "suspend" }) }, REGION],
  ["a regional disk", vms(disk("regions/us-central1/disks/d"))],
  ["bounds on someone else's autoscaler", { ...manager(), ...schedules({ min: 5 }) }],
  [
    "bounds when the size is only a first one",
    { ...manager({ targetSize: 3 }), ...schedules({ min: 5 }), management: { initOnly: ["manager.targetSize"] } },
  ],
  [
    "standby in a region, with one VM left running",
    { ...policy({ instanceRedistributionType: "NONE" }), ...schedules({ standby: "stop", size: 1 }) },
    REGION,
  ],
])("allowed: %s", (_name, spec, location = ZONE) => {
  expect(problemsOf(spec, location)).toEqual([]);
});
