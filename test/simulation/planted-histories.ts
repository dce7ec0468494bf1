import type { History } from "./histories/history.ts";

const NAMED_RESTART: History = {
  seed: 1,
  moves: [
    { apply: { manager: { instanceTemplate: "good-0" }, instances: { "app-0": {}, "app-1": {} } }, wait: 480000 },
    { send: { type: "instance.restart", names: ["app-1"] }, wait: 1200000 },
  ],
};

const CLUSTER = {
  manager: { instanceTemplate: "good-0", targetSize: 3 },
  rollout: { steps: [{ canary: 1 }] },
  disruption: { maxUnavailable: 1 },
};

const MOVING_LEADER: History = {
  seed: 1,
  moves: [
    { apply: CLUSTER, wait: 480000 },
    { cluster: "moves", minutes: 1, wait: 60000 },
    { apply: { disruption: { leader: { check: { webhook: "https://ops.example.com/role" } } } }, wait: 60000 },
    { cluster: "moves", minutes: 1, wait: 60000 },
    { send: { type: "rollout.start", template: "good-1" }, wait: 1200000 },
  ],
};

/**
 * For each planted bug, a short history that shows it. Seeds find some of them only once in thousands, which is too long
 * for a test, so these are kept. `--plant NAME --seed N --shrink` prints one.
 */
export const PLANTED_HISTORIES: Record<string, History> = {
  "remembering-roles": MOVING_LEADER,
  "ignoring-the-leader": MOVING_LEADER,
  "no-compare-and-swap": {
    seed: 1,
    moves: [
      {
        apply: {
          manager: { instanceTemplate: "good-0", targetSize: 4 },
          rollout: { steps: [{ canary: 1 }, { bake: "1m" }] },
        },
        wait: 480000,
      },
      { faultRates: { repeatedMessage: 0.4, stall: 0.02 } },
      { send: { type: "rollout.start", template: "good-1" } },
      { send: { type: "rollout.restart" }, wait: 1200000 },
    ],
  },
  "journal-apart": {
    seed: 1,
    moves: [
      { apply: { manager: { instanceTemplate: "good-0", targetSize: 2 } }, wait: 480000 },
      { faultRates: { crash: 0.05 } },
      { send: { type: "rollout.start", template: "good-1" }, wait: 60000 },
      { send: { type: "schedule.override", size: 1, for: "10m" }, wait: 1200000 },
    ],
  },
  "fresh-request-id": {
    seed: 1,
    operationSeconds: 75,
    moves: [
      { apply: { manager: { instanceTemplate: "good-0", targetSize: 4 } }, wait: 480000 },
      { faultRates: { lostReply: 0.5, missedOperation: 1 } },
      { apply: { manager: { description: "note 1" } }, wait: 300000 },
      { apply: { manager: { description: "note 2" } }, wait: 300000 },
      { apply: { manager: { description: "note 3" } }, wait: 300000 },
    ],
  },
  "trusting-is-reached": {
    seed: 20001,
    moves: [
      {
        apply: {
          manager: { instanceTemplate: "good-0", targetSize: 3, autoHealingPolicies: [{ healthCheck: "alive" }] },
        },
      },
    ],
  },
  "no-send-by": {
    seed: 1,
    moves: [
      { apply: { manager: { instanceTemplate: "good-0", targetSize: 4 } }, wait: 480000 },
      { faultRates: { stalledSender: 0.3 } },
      { send: { type: "rollout.restart" }, wait: 1800000 },
    ],
  },
  "forgetting-restarts": {
    seed: 20011,
    moves: [
      {
        apply: {
          manager: { instanceTemplate: "good-0", targetStoppedSize: 1 },
          autoscaler: { autoscalingPolicy: { maxNumReplicas: 12 } },
        },
      },
      { load: 1, wait: 480000 },
      { send: { type: "rollout.restart" } },
    ],
  },
  "forgetting-named-restarts": NAMED_RESTART,
  "restarting-by-replacing": NAMED_RESTART,
  "restarting-bystanders": NAMED_RESTART,
  "forgetting-pauses": {
    seed: 20005,
    moves: [
      {
        apply: { manager: { instanceTemplate: "good-0", targetSize: 4 }, instances: { "app-1": {} } },
        wait: 480000,
        group: "us-central1/app",
      },
      { send: { type: "group.pause" }, wait: 60000 },
      { apply: { manager: { targetSize: 3 } } },
    ],
  },
  "opening-gates": {
    seed: 20001,
    moves: [
      {
        apply: { manager: { instanceTemplate: "good-0", targetSize: 3 }, rollout: { steps: [{ approve: true }] } },
        wait: 480000,
      },
      { send: { type: "rollout.start", template: "good-3" } },
    ],
  },
  "gate-without-paused": {
    seed: 3032,
    moves: [
      {
        apply: {
          manager: { instanceTemplate: "good-0" },
          instances: {
            "app-0": {
              preservedState: {
                internalIPs: {
                  nic0: { ipAddress: { address: "app-0-ip" }, autoDelete: "ON_PERMANENT_INSTANCE_DELETION" },
                },
              },
            },
          },
        },
        wait: 480000,
      },
      { colleague: { kind: "deleteVm", vm: "app-0" }, wait: 1200000 },
      { apply: {} },
      { send: { type: "group.pause" } },
    ],
  },
  "gate-without-notPermitted": {
    seed: 3008,
    moves: [
      { exists: { targetSize: 1, instanceTemplate: "good-1", autoHealingPolicies: [{}] } },
      { apply: { instances: { "app-3dxf": {} }, management: { policies: ["Observe"] } } },
    ],
  },
  "gate-without-onlyOverride": {
    seed: 3734,
    moves: [
      {
        apply: {
          manager: { instanceTemplate: "good-0" },
          autoscaler: { autoscalingPolicy: { maxNumReplicas: 3, scaleInControl: { timeWindowSec: 600 } } },
        },
        wait: 480000,
      },
      { send: { type: "group.pause" }, wait: 60000 },
      { apply: { autoscaler: { autoscalingPolicy: { scaleInControl: { timeWindowSec: null } } } }, wait: 60000 },
      { send: { type: "schedule.override", size: 0, for: "20m" } },
    ],
  },
  "gate-without-reviewed": {
    seed: 1,
    moves: [
      { apply: { manager: { instanceTemplate: "good-0", targetSize: 4 } }, wait: 480000 },
      { fault: { type: "api-error", count: 1, method: "GET" } },
      { apply: { manager: { instanceTemplate: "clashing-1" } }, wait: 300000 },
    ],
  },
  "gate-without-approvedFirst": {
    seed: 5296,
    moves: [
      { exists: { targetSize: 4, instanceTemplate: "good-0" } },
      {
        apply: {
          manager: { instanceTemplate: "good-3" },
          rollout: { steps: [{ canary: 1 }, { approve: true }] },
          schedules: [{ name: "window-0", start: "17 12 * * *", duration: "5m", size: 1 }],
        },
      },
    ],
  },
  "gate-without-frozen": {
    seed: 5945,
    moves: [
      { apply: {}, wait: 480000 },
      { apply: {}, wait: 600000 },
      {
        apply: {
          manager: { instanceTemplate: "buggy-7", updatePolicy: { type: "PROACTIVE" } },
          rollout: { freeze: [{ start: "17 12 * * *", duration: "15m" }] },
        },
      },
      { apply: { manager: { allInstancesConfig: { properties: { labels: { tier: "16" } } } } } },
    ],
  },
  "gate-without-keep": {
    seed: 3170,
    moves: [
      { exists: { targetSize: 1, instanceTemplate: "good-0" }, group: "us-central1/other" },
      { apply: { manager: { instanceTemplate: "buggy-8", distributionPolicy: { zones: [{}] } } }, wait: 180000 },
      {
        apply: {
          manager: {
            distributionPolicy: null,
            targetStoppedSize: 2,
            statefulPolicy: { preservedState: { disks: { data: {} } } },
          },
          rollout: { steps: [{ canary: 1 }] },
        },
      },
    ],
  },
  "gate-without-beyondStep": {
    seed: 3141,
    moves: [
      { apply: { manager: { targetSize: 1, updatePolicy: { type: "PROACTIVE" } } }, group: "us-central1/app" },
      { apply: { manager: { instanceTemplate: "good-3" }, rollout: {} }, wait: 360000 },
      { apply: { manager: { allInstancesConfig: { properties: { labels: { tier: "6" } } } } } },
    ],
  },
  "deleting-recent-templates": {
    seed: 1,
    moves: [
      { apply: { manager: { instanceTemplate: "good-0", targetSize: 1 } }, wait: 480000 },
      { send: { type: "rollout.start", metadata: { build: "1" } }, wait: 180000 },
      { send: { type: "rollout.start", metadata: { build: "2" } }, wait: 180000 },
      { send: { type: "rollout.start", metadata: { build: "3" } }, wait: 180000 },
      { send: { type: "rollout.start", metadata: { build: "4" } }, wait: 180000 },
    ],
  },
  "forgetting-templates": {
    seed: 1,
    moves: [
      { apply: { manager: { instanceTemplate: "good-0", targetSize: 1 } }, wait: 480000 },
      { send: { type: "rollout.start", metadata: { build: "1" } }, wait: 180000 },
      { send: { type: "rollout.start", metadata: { build: "2" } }, wait: 180000 },
      { send: { type: "group.delete", allowDestroy: true } },
    ],
  },
  "gate-without-templateMade": {
    seed: 9106,
    moves: [
      { group: "us-central1/app", apply: { template: { from: "good-0" } } },
      { fault: { type: "operation-quota", limit: 0 }, group: "us-central1/app" },
      { group: "us-central1/app", send: { type: "rollout.start" }, wait: 300000 },
    ],
  },
};
