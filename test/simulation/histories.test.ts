import { expect, test } from "vitest";
import { MINUTE } from "../../shared/time/duration.ts";
import { replay } from "./simulate.ts";

// Histories that seeds have found. Each breaks an invariant if its fault comes back. A run begins at 12:00.

const GATED = { steps: [{ canary: 1 }, { approve: true }] };
const PROACTIVE = { type: "PROACTIVE" };
const DESTROY = { allowDestroy: true };
const ROLE = { preservedState: { metadata: { role: "first" } }, onRemove: "removeStateNow" };
const RESTORE = { type: "group.delete", orphan: true, restore: true };
const CHECKED = { autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 120 }] };
const DOOMED = { autoDelete: "ON_PERMANENT_INSTANCE_DELETION" };
const numbered = (more) => ({ instanceTemplate: "good-0", baseInstanceName: "app-###", ...more });
const DRAIN = { webhook: "https://ops.example.com/drain" };
const gatedAt = (canary) => ({ steps: [{ canary }, { approve: true }] });
const at = (ipAddress) => ({ preservedState: { internalIPs: { nic0: { ipAddress } } } });
const after = (minutes, deed) => ({ ...deed, wait: minutes * MINUTE });
const inRegion = (deed) => ({ ...deed, group: "us-central1/app" });
const shaped = (targetShape) => ({ distributionPolicy: { targetShape } });
const withDisk = (device, source) => ({ preservedState: { disks: { [device]: { source } } } });
const window = (minute, more) => ({ name: `from-${minute}`, start: `${minute} 12 * * *`, duration: "15m", ...more });

test.each([
  [
    "a standby pool that grows during a wave does not get the template on trial",
    [
      after(8, { exists: { instanceTemplate: "good-1", targetSize: 6 } }),
      { apply: { manager: numbered({ targetStoppedSize: 2 }), rollout: GATED, disruption: { minReady: "30s" } } },
    ],
  ],
  [
    "a config for a VM in the standby pool says who must start it",
    [
      after(8, { apply: { manager: numbered({ targetSize: 2, targetStoppedSize: 1 }) } }),
      { send: { type: "instance.put", instances: { "app-003": ROLE } } },
    ],
  ],
  [
    "a smaller standby pool deletes no named VM",
    [
      after(8, { apply: { manager: numbered({ targetSize: 2, targetStoppedSize: 2 }) } }),
      { apply: { manager: { targetStoppedSize: 1 }, instances: { "app-003": ROLE, "app-004": ROLE } }, flags: DESTROY },
    ],
  ],
  [
    "maxSurge does not go back to its default beside RECREATE",
    [
      after(8, {
        exists: numbered({ targetSize: 2, updatePolicy: { replacementMethod: "RECREATE", maxSurge: { fixed: 0 } } }),
      }),
      after(8, { apply: { manager: numbered({ updatePolicy: { maxSurge: { fixed: 0 } } }) } }),
      after(8, { apply: { manager: { updatePolicy: null } } }),
    ],
  ],
  [
    "work that waits behind reported drift says so",
    [
      after(8, { apply: { manager: numbered({ targetSize: 2 }), management: { drift: "report" } } }),
      after(8, { colleague: { kind: "template" } }),
      { send: { type: "instance.put", instances: { "app-001": ROLE } } },
    ],
  ],
  [
    "going back to a template that was only patched in does not claim every VM",
    [
      after(8, { apply: { manager: numbered({ targetSize: 3 }) } }),
      after(8, { apply: { manager: { instanceTemplate: "good-1" } } }),
      after(8, { apply: { manager: { instanceTemplate: "good-2" }, rollout: GATED } }),
      { apply: { manager: { instanceTemplate: "good-1" } } },
    ],
  ],
  [
    "a delete goes ahead once a disk that was named with an address is preserved",
    [
      after(8, { apply: { manager: numbered({ targetSize: 2 }) } }),
      after(1, { send: { type: "group.pause" } }),
      after(1, {
        send: {
          type: "instance.put",
          instances: {
            "app-001": {
              preservedState: {
                disks: { logs: { source: "app-001-logs" } },
                internalIPs: { nic0: { ipAddress: { address: "app-001-ip" } } },
              },
            },
          },
        },
      }),
      { send: { type: "group.delete", ...DESTROY } },
    ],
  ],
  [
    "an apply just after an orphan does not repeat the call in flight",
    [
      after(8, { apply: { manager: numbered({ targetSize: 2 }) } }),
      after(0.1, { apply: { manager: { description: "slow" } } }),
      after(0.1, { send: { type: "group.delete", orphan: true } }),
      { apply: {} },
    ],
    { operationSeconds: 75 },
  ],
  [
    "VMs that a window added stay once they are named",
    [
      after(8, { exists: numbered({ targetSize: 1 }) }),
      after(8, { apply: { manager: numbered(), schedules: [window(10, { size: 3 })] } }),
      { send: { type: "instance.put", instances: { "app-001": ROLE, "app-002": ROLE, "app-003": ROLE } } },
    ],
  ],
  [
    "a rollout that the update policy's cap stops says so",
    [
      after(8, {
        apply: {
          manager: numbered({
            targetSize: 3,
            updatePolicy: { minimalAction: "RESTART", mostDisruptiveAllowedAction: "RESTART" },
          }),
          rollout: GATED,
        },
      }),
      { apply: { manager: { instanceTemplate: "good-1" } } },
    ],
  ],
  [
    "a label reaches the VMs where the update policy allows no action",
    [
      after(8, {
        apply: {
          manager: numbered({
            targetSize: 2,
            updatePolicy: { ...PROACTIVE, minimalAction: "NONE", mostDisruptiveAllowedAction: "NONE" },
          }),
          rollout: GATED,
        },
      }),
      { apply: { manager: { allInstancesConfig: { properties: { labels: { team: "web" } } } } } },
    ],
  ],
  [
    "an instance that is put after an apply dropped it outlasts the next apply",
    [
      after(8, { apply: { manager: numbered({ targetSize: 2 }), instances: { "app-001": ROLE } } }),
      after(1, { send: { type: "group.pause" } }),
      after(1, { apply: { instances: null } }),
      after(1, { send: { type: "instance.put", instances: { "app-001": ROLE } } }),
      { apply: { manager: { description: "again" } } },
    ],
  ],
  [
    "Update is enough for a group that is still being set up",
    [
      after(1.5, { apply: { manager: numbered(), autoscaler: { autoscalingPolicy: { maxNumReplicas: 2 } } } }),
      { apply: { manager: { instanceTemplate: "good-1" }, management: { policies: ["Observe", "Update"] } } },
    ],
    { operationSeconds: 75 },
  ],
  [
    "the VMs that replace sleepers are told from those that replace the pool",
    [
      after(10, {
        apply: {
          manager: {
            instanceTemplate: "good-0",
            targetSize: 5,
            targetStoppedSize: 1,
            updatePolicy: { ...PROACTIVE, maxUnavailable: { fixed: 6 } },
          },
          schedules: [window(5, { standby: "suspend" })],
        },
      }),
      { apply: { manager: { instanceTemplate: "good-1" } } },
    ],
  ],
  [
    "sleepers that a scale-out takes from the pool leave none behind",
    [
      after(12, {
        apply: {
          manager: numbered({ targetSize: 4, standbyPolicy: { mode: "SCALE_OUT_POOL" } }),
          schedules: [window(5, { standby: "stop" })],
        },
      }),
      { colleague: { kind: "resize", size: 2 } },
    ],
  ],
  [
    "a sleeping group is not made EVEN before it wakes",
    [
      after(10, {
        group: "us-central1/app",
        apply: {
          manager: { instanceTemplate: "good-0", targetSize: 3, distributionPolicy: { targetShape: "ANY" } },
          schedules: [window(5, { standby: "stop" })],
        },
      }),
      { apply: { manager: { distributionPolicy: { targetShape: "EVEN" } }, schedules: null } },
    ],
  ],
  [
    "an initOnly minimalAction does not decide how VMs are updated",
    [
      after(8, { exists: numbered({ targetSize: 2 }) }),
      {
        apply: {
          manager: numbered({ instanceTemplate: "good-1", updatePolicy: { minimalAction: "REFRESH" } }),
          rollout: GATED,
          disruption: { minReady: "30s" },
          management: { initOnly: ["manager.updatePolicy.minimalAction"] },
        },
      },
    ],
    { sharedImage: true, flipped: ["updateRewritesTemplateMetadata"] },
  ],
  [
    "a release without steps is made though its template has drifted",
    [
      after(8, { apply: { manager: numbered({ targetSize: 1 }), management: { drift: "report" } } }),
      after(1, { send: { type: "group.pause" } }),
      after(15, { colleague: { kind: "template" } }),
      after(1, { apply: { manager: { instanceTemplate: "good-1" }, rollout: GATED } }),
      after(1, { apply: { manager: { instanceTemplate: "good-0" } } }),
      { send: { type: "group.resume", revert: true }, wait: 3 * MINUTE },
    ],
  ],
  [
    "a sleep that a lost VM holds up times out beside a held rollout",
    [
      after(8, {
        apply: {
          manager: numbered({ targetSize: 3 }),
          instances: { "app-001": ROLE },
          rollout: GATED,
          management: { drift: "report" },
        },
      }),
      after(8, {
        apply: { manager: { instanceTemplate: "good-1" }, schedules: [window(20, { size: 0, duration: "12h" })] },
      }),
      after(60, { colleague: { kind: "deleteVm", vm: "app-001" } }),
    ],
  ],
  [
    "a floor that replaces a size in a paused group keeps what someone has just added",
    [
      after(8, { apply: { manager: numbered({ targetSize: 1 }) } }),
      after(2, { send: { type: "schedule.override", size: 1, for: "20h" } }),
      after(1, { send: { type: "group.pause" } }),
      { colleague: { kind: "resize", size: 4 } },
      after(10, { send: { type: "schedule.override", wake: true, for: "20m" } }),
    ],
    { operationSeconds: 15, flipped: ["changesShowBeforeDone"] },
  ],
  [
    "a VM that is being woken does not go in place of a sleeper",
    [
      after(16, {
        apply: {
          manager: numbered({ targetSize: 3, standbyPolicy: { mode: "SCALE_OUT_POOL" } }),
          schedules: [window(12, { standby: "stop", duration: "40m" })],
        },
      }),
      { colleague: { kind: "resize", size: 5 } },
      { send: { type: "schedule.override", wake: true, for: "20m" } },
    ],
  ],
  [
    "a new template does not halt a group again once it is only watched",
    [
      after(8, { exists: { instanceTemplate: "good-1", targetSize: 10 } }),
      after(8, { apply: { manager: { instanceTemplate: "good-0" }, rollout: {}, disruption: { minReady: "2m" } } }),
      after(2, { apply: { management: { policies: ["Observe"] } } }),
      after(10, { colleague: { kind: "template" } }),
      { apply: { manager: { instanceTemplate: "good-2" } } },
    ],
  ],
  [
    "an update that sleepers overtake waits for them, and does not time out",
    [
      after(8, { apply: { manager: numbered({ targetSize: 5 }) } }),
      after(8, { send: { type: "schedule.override", size: 2, for: "20h" } }),
      { send: { type: "instance.put", instances: { "app-001": { preservedState: { internalIPs: { nic0: {} } } } } } },
    ],
  ],
  [
    "a watched group is not Synced with a template that could not be released",
    [
      {
        exists: {
          instanceTemplate: "good-0",
          targetSize: 3,
          allInstancesConfig: { properties: { labels: { a: "1" } } },
        },
      },
      { apply: { template: { from: "good-0", labels: { a: "2" } }, management: { policies: ["Observe"] } } },
    ],
  ],
  [
    "a split that outlasts a release which was called off is not Synced",
    [
      after(8, {
        apply: {
          manager: {
            targetSize: 2,
            versions: [{ instanceTemplate: "good-0" }, { instanceTemplate: "good-1", targetSize: { fixed: 1 } }],
          },
        },
      }),
      { faultRates: { computeError: 1 } },
      after(1, { apply: { manager: { versions: null }, template: { from: "good-2" } } }),
      after(1, { send: { type: "rollout.abort" } }),
    ],
  ],
  [
    "a pause leaves awake what --wake has started since the group grew in its standby window",
    [
      after(8, { apply: { template: { from: "good-0" }, schedules: [window(8, { standby: "suspend" })] } }),
      { apply: { manager: { targetSize: 3 } } },
      after(2, { send: { type: "schedule.override", wake: true, for: "20h" } }),
      after(1, { send: { type: "group.pause" } }),
      { apply: { manager: { targetSize: 2 } } },
    ],
  ],
  [
    "a sleep of every VM does not wait for a surge that is short of quota",
    [
      after(8, { apply: { manager: numbered({ targetSize: 4, updatePolicy: PROACTIVE }) } }),
      { fault: { type: "vm-quota", limit: 3 } },
      after(30, { apply: { manager: { instanceTemplate: "good-1" }, schedules: [window(12, { standby: "stop" })] } }),
    ],
  ],
  [
    "a disk that the manifest names with no delete rule is kept, though the adopted group would delete it",
    [
      after(8, {
        exists: numbered({ targetSize: 3, statefulPolicy: { preservedState: { disks: { data: DOOMED } } } }),
      }),
      {
        apply: { manager: numbered({ targetSize: 2, statefulPolicy: { preservedState: { disks: { data: {} } } } }) },
        flags: DESTROY,
      },
    ],
  ],
  [
    "--restore lets go of VMs that wake into a repair loop",
    [
      after(8, {
        apply: {
          manager: numbered({ instanceTemplate: "sick-1", targetSize: 2, ...CHECKED }),
          schedules: [window(5, { standby: "stop" })],
        },
      }),
      { send: RESTORE },
    ],
  ],
  [
    "--restore does not wait for Google's updater",
    [
      after(8, { apply: { manager: numbered({ targetSize: 4, updatePolicy: PROACTIVE, ...CHECKED }) } }),
      after(3, { send: { type: "schedule.override", size: 5, for: "1h" } }),
      after(3, { apply: { manager: { instanceTemplate: "sick-1" } } }),
      { send: RESTORE },
    ],
  ],
  [
    "a release that is to cure unhealthy VMs does not wait for them to make room for Google's updater",
    [
      after(8, {
        apply: {
          manager: numbered({
            instanceTemplate: "sick-1",
            targetSize: 3,
            updatePolicy: { replacementMethod: "RECREATE" },
            ...CHECKED,
          }),
          rollout: GATED,
        },
      }),
      after(5, { apply: { manager: { instanceTemplate: "good-2" } } }),
      { apply: { manager: { instanceTemplate: "good-3" } } },
    ],
  ],
  [
    "a VM that goes back so that one is approved is not taken forward again",
    [
      after(8, { apply: { manager: numbered({ targetSize: 5 }), disruption: { minReady: "1m" } } }),
      after(15, { apply: { manager: { instanceTemplate: "good-1" }, rollout: gatedAt("100%") } }),
      after(0.5, { apply: { manager: { instanceTemplate: "good-2" }, rollout: gatedAt(3) } }),
      after(20, { apply: { manager: { targetSize: 4 } } }),
    ],
  ],
  [
    "a shrink to one VM does not leave the canary of a superseded release",
    [
      after(8, { apply: { manager: numbered({ targetSize: 4 }), rollout: GATED, disruption: { minReady: "30s" } } }),
      after(8, { apply: { manager: { instanceTemplate: "good-1" } } }),
      { apply: { manager: { instanceTemplate: "good-2", targetSize: 1 } } },
    ],
  ],
  [
    "a standby VM that never got an all-instances config is not replaced when that is taken back",
    [
      after(8, { apply: { manager: numbered({ targetSize: 2, targetStoppedSize: 2, updatePolicy: PROACTIVE }) } }),
      after(3, {
        apply: {
          manager: { instanceTemplate: "good-1", allInstancesConfig: { properties: { labels: { team: "9" } } } },
          rollout: { steps: [{ approve: true }] },
        },
      }),
      after(3, { apply: { manager: { allInstancesConfig: null } } }),
      { send: { type: "rollout.abort" } },
    ],
  ],
  [
    "a rollout waits for the address that replaces one whose config was emptied",
    [
      after(8, { apply: { manager: numbered(), rollout: {}, instances: { "app-2": at({ address: "app-2-ip" }) } } }),
      after(0.1, { send: { type: "instance.put", instances: { "app-2": {} }, ...DESTROY } }),
      {
        apply: {
          manager: { instanceTemplate: "good-1" },
          instances: { "app-2": at({ address: null, literal: "10.0.0.18" }) },
        },
        flags: DESTROY,
      },
    ],
    { operationSeconds: 15 },
  ],
  [
    "a pause under --min holds a shrink that was under way",
    [
      after(8, { apply: { manager: numbered({ targetSize: 6 }), disruption: { maxUnavailable: 1, before: DRAIN } } }),
      after(1, { send: { type: "schedule.override", min: 2, for: "1h" } }),
      after(0.3, { apply: { manager: { targetSize: 1 } } }),
      after(10, { send: { type: "group.pause" } }),
    ],
  ],
  [
    "an override counts the VM that a pause keeps from being deleted",
    [
      after(8, { apply: { manager: numbered(), instances: { "app-0": { onRemove: "deleteInstance" }, "app-1": {} } } }),
      after(2, { send: { type: "schedule.override", size: 1, for: "1h" } }),
      { send: { type: "group.pause" } },
      after(10, { apply: { instances: { "app-0": null } }, flags: DESTROY }),
    ],
  ],
  [
    "an abort that a pause keeps from repairing a colleague's template is not settled",
    [
      after(8, { apply: { manager: numbered({ targetSize: 1 }), management: { drift: "report" } } }),
      after(1, { send: { type: "group.pause" } }),
      after(15, { colleague: { kind: "template" } }),
      after(2, { apply: { manager: { instanceTemplate: "good-1" }, rollout: GATED } }),
      after(1, { apply: { manager: { instanceTemplate: "good-0" } } }),
      after(1, { send: { type: "rollout.abort" } }),
    ],
  ],
  [
    "--min keeps the VMs that someone added before its own were there",
    [
      after(8, { apply: { manager: numbered(), management: { drift: "report" } } }),
      after(0.1, { send: { type: "schedule.override", min: 2, for: "20m" } }),
      { colleague: { kind: "resize", size: 4 } },
    ],
    { operationSeconds: 15, flipped: ["operationsTakeTurns", "changesShowBeforeDone"] },
  ],
  [
    "a standby VM is replaced once for a config that it cannot show, also if no pass saw that happen",
    [
      after(8, {
        apply: { manager: numbered({ targetSize: 2, targetStoppedSize: 1, updatePolicy: PROACTIVE }), rollout: {} },
      }),
      after(5.6, { apply: { manager: { allInstancesConfig: { properties: { exposeHostTopology: true } } } } }),
      after(5, { faultRates: { portError: 1 } }),
    ],
    { operationSeconds: 75 },
  ],
  [
    "a release goes on by name once the group takes a setting that rules out two versions",
    [
      after(8, { apply: { manager: numbered({ targetSize: 3 }), rollout: GATED } }),
      after(3, { send: { type: "schedule.override", size: 1, for: "10m" } }),
      after(3, { apply: { manager: { instanceTemplate: "good-1" } } }),
      { apply: { manager: { standbyPolicy: { mode: "SCALE_OUT_POOL" } } } },
    ],
  ],
  [
    "the VMs that refill a scale-out pool just after a sleep began are not left in standby",
    [
      after(8, {
        apply: {
          manager: numbered({ targetSize: 4, standbyPolicy: { mode: "SCALE_OUT_POOL" } }),
          schedules: [window(5, { standby: "stop" })],
        },
      }),
      { colleague: { kind: "resize", size: 2 } },
    ],
  ],
  [
    "a new version does not take over the name that the manifest gives another",
    [
      after(8, { exists: { targetSize: 2, versions: [{ name: "blue", instanceTemplate: "good-0" }] } }),
      {
        apply: {
          manager: {
            versions: [
              { name: "blue", instanceTemplate: "good-1" },
              { instanceTemplate: "good-2", targetSize: { fixed: 1 } },
            ],
          },
        },
      },
    ],
  ],
  [
    "an override that waits for the Update policy is not taken to have ended",
    [
      after(0.1, {
        apply: {
          manager: numbered({ targetSize: 3 }),
          instances: { "app-0": {} },
          management: { policies: ["Observe", "Create"] },
        },
      }),
      after(1, { send: { type: "group.pause" } }),
      after(1, { send: { type: "schedule.override", size: 1, for: "20h" } }),
      { apply: { management: null } },
      after(20, { send: { type: "group.resume", revert: true } }),
    ],
    { operationSeconds: 15 },
  ],
  [
    "a sleep leaves the VM that is only being refreshed, and not one that is still being made",
    [
      after(8, { apply: { manager: numbered({ targetSize: 2, ...CHECKED }), disruption: { maxUnavailable: 2 } } }),
      after(2, { send: { type: "schedule.override", size: 1, for: "20m" } }),
      { send: { type: "instance.put", instances: { "app-002": withDisk("logs", "app-002-logs") } } },
    ],
    { operationSeconds: 1 },
  ],
  [
    "VMs that even out the zones during a wave do not get the template on trial",
    [
      after(
        8,
        inRegion({ apply: { manager: { instanceTemplate: "good-0", targetSize: 6, ...shaped("ANY_SINGLE_ZONE") } } }),
      ),
      after(1, inRegion({ apply: { manager: { instanceTemplate: "good-1" }, rollout: GATED } })),
      inRegion({ apply: { manager: shaped("EVEN") } }),
    ],
    { operationSeconds: 75 },
  ],
  [
    "a release is not blamed when a colleague's template takes its canary",
    [
      after(8, {
        apply: {
          manager: numbered({ targetSize: 3, ...CHECKED, updatePolicy: { replacementMethod: "RECREATE" } }),
          rollout: GATED,
        },
      }),
      { fault: { type: "health-delay", seconds: 300 }, wait: 0 },
      after(2, { apply: { manager: { instanceTemplate: "good-1" } } }),
      { colleague: { kind: "template" } },
    ],
    { operationSeconds: 15 },
  ],
  [
    "a release is not blamed for a disk that autohealing deleted before its config was applied",
    [
      after(8, {
        apply: {
          manager: numbered({ targetSize: 2, ...CHECKED }),
          rollout: { ...GATED, onFailure: "pause" },
          disruption: { minReady: "10s" },
        },
      }),
      after(1, { apply: { manager: { instanceTemplate: "sick-1" } } }),
      after(10, { send: { type: "instance.put", instances: { "app-001": withDisk("data", "app-001-data") } } }),
      after(30, { apply: { manager: { instanceTemplate: "good-2" } } }),
    ],
  ],
  [
    "a floor in a paused group deletes none of the sleepers that a smaller size was about to",
    [
      after(8, {
        apply: {
          manager: numbered({ targetSize: 5 }),
          disruption: { maxUnavailable: 1 },
          schedules: [window(5, { standby: "stop", duration: "1h" })],
        },
      }),
      after(8, { send: { type: "schedule.override", min: 1, for: "30m" } }),
      after(0.1, { apply: { manager: { targetSize: 2, description: "smaller" } } }),
      after(10, { send: { type: "group.pause" } }),
    ],
    { operationSeconds: 15 },
  ],
  [
    "a standby VM that is made late, with the config from before a change, still gets that change",
    [
      { apply: { manager: numbered({ updatePolicy: PROACTIVE, targetSuspendedSize: 1 }), rollout: {} } },
      { apply: { manager: { allInstancesConfig: { properties: { labels: { tier: "front" } } } } } },
      after(15, { fault: { type: "stock-out" } }),
    ],
  ],
  [
    "so does one that is being replaced for the change before",
    [
      after(8, { apply: { manager: numbered({ updatePolicy: PROACTIVE, targetSuspendedSize: 1 }), rollout: {} } }),
      { apply: { manager: { allInstancesConfig: { properties: { labels: { tier: "front" } } } } } },
      after(15, { fault: { type: "stock-out" } }),
      { apply: { manager: { allInstancesConfig: { properties: { labels: { tier: "back" } } } } } },
    ],
  ],
  [
    "sleepers are not forgotten for one stale read that comes long after their stop",
    [
      after(8, { apply: { manager: numbered({ targetSize: 2 }), schedules: [window(8, { standby: "suspend" })] } }),
      { faultRates: { lostMessage: 1 } },
      after(10, { fault: { type: "stale-read" } }),
      after(2, { send: { type: "schedule.override", wake: true, for: "5m" } }),
    ],
  ],
  [
    "a VM that was too new to drain is drained once it serves, if its order was lost",
    [
      after(8, {
        apply: { manager: numbered({ targetSize: 0 }), disruption: { before: { http: { port: 8008, path: "/" } } } },
      }),
      {
        faultRates: {
          repeatedMessage: 0.4,
          lateMessage: 0.1,
          stall: 0.02,
          portError: 0.05,
          writeConflict: 0.05,
          computeError: 0.01,
          stalledSender: 0.3,
        },
      },
      after(6, { colleague: { kind: "resize", size: 5 } }),
    ],
    { seed: 205266, operationSeconds: 15 },
  ],
  [
    "a rollback that waits for a named VM in standby says who must start it",
    [
      after(8, {
        apply: {
          manager: {
            instanceTemplate: "good-0",
            baseInstanceName: "app-vm",
            targetStoppedSize: 2,
            autoHealingPolicies: [{ healthCheck: "ready" }],
          },
          instances: { "app-1": {} },
          rollout: {},
        },
      }),
      after(15, { send: { type: "rollout.start", template: "good-1" } }),
      after(1, { send: { type: "instance.put", instances: { "app-vm-4lzz": {}, "app-1": ROLE } } }),
      { apply: { manager: { instanceTemplate: "sick-2" }, instances: { "app-0": {} } } },
    ],
    { seed: 204974 },
  ],
  [
    "a restart that would apply someone else's config says so",
    [
      {
        group: "us-central1/app",
        apply: {
          manager: { instanceTemplate: "good-0", targetSize: 4, autoHealingPolicies: [{ healthCheck: "alive" }] },
        },
      },
      after(1, { apply: { manager: { targetSuspendedSize: 1 } } }),
      { fault: { type: "stock-out" } },
      { send: { type: "instance.replace", names: ["app-x2xc"] } },
      after(5, {
        send: { type: "instance.put", instances: { "app-q2g9": { preservedState: { internalIPs: { nic0: {} } } } } },
      }),
      { send: { type: "group.delete", orphan: true } },
      after(1, { apply: {} }),
      { send: { type: "rollout.restart" } },
    ],
    { seed: 510236 },
  ],
  [
    "a VM is brought up to date once when Compute spells a link another way",
    [
      after(8, {
        apply: {
          manager: {
            instanceTemplate: "good-0",
            targetSize: 3,
            updatePolicy: { type: "PROACTIVE" },
            allInstancesConfig: { properties: { labels: { team: "shop" } } },
          },
          rollout: {},
        },
      }),
      { apply: { manager: { allInstancesConfig: null } }, wait: 55000 },
      after(5, { fault: { type: "odd-answers", betaLinks: true } }),
    ],
    { seed: 1, operationSeconds: 15 },
  ],
  [
    "an override grows a paused group whose rollout has put nothing on trial",
    [
      after(8, { apply: { manager: { instanceTemplate: "good-0" }, rollout: { steps: [{ canary: 1 }] } } }),
      { send: { type: "group.pause" } },
      { send: { type: "rollout.start", image: "projects/shop-images/global/images/family/patches" } },
      { colleague: { kind: "template" } },
      after(4, { colleague: { kind: "resize", size: 1 } }),
      { send: { type: "schedule.override", size: 2, for: "20m" } },
    ],
    { seed: 2002112 },
  ],
  [
    "a template outlasts the last VM that is being moved off it",
    [
      after(8, {
        apply: {
          manager: { targetSize: 6, updatePolicy: { type: "OPPORTUNISTIC", minimalAction: "RESTART" } },
          template: { from: "good-0" },
          rollout: { steps: [{ canary: "25%" }, { approve: true }] },
        },
      }),
      after(20, { send: { type: "rollout.start", metadata: { build: "13" } } }),
      { send: { type: "group.delete", orphan: true } },
      after(8, { apply: {} }),
      { send: { type: "rollout.start", template: "sick-25" } },
    ],
    { seed: 2002497, flipped: ["updateRewritesTemplateMetadata"] },
  ],
  [
    "a shrink whose hooks never pass is reported, though its VMs are asked by turns",
    [
      after(8, {
        apply: {
          manager: { instanceTemplate: "sick-1", targetSize: 6 },
          disruption: { before: { http: { port: 8008, path: "/state" } } },
        },
      }),
      { apply: { manager: { targetSize: 4 } } },
    ],
    { seed: 1 },
  ],
  [
    "repairs go off together with the last of a stateful group's standby pool",
    [
      after(8, {
        apply: {
          manager: { instanceTemplate: "good-0", baseInstanceName: "app-###", targetSize: 2, targetSuspendedSize: 1 },
        },
      }),
      {
        apply: {
          instances: { "app-003": {} },
          manager: { targetSuspendedSize: null, instanceLifecyclePolicy: { defaultActionOnFailure: "DO_NOTHING" } },
        },
        flags: { allowDestroy: true },
      },
    ],
    { seed: 1 },
  ],
  [
    "a refresh that failed is ordered again",
    [
      after(8, {
        apply: {
          manager: {
            instanceTemplate: "good-0",
            targetSize: 3,
            updatePolicy: { type: "PROACTIVE", minimalAction: "REFRESH" },
            allInstancesConfig: { properties: { labels: { team: "shop" } } },
          },
          rollout: {},
        },
      }),
      { apply: { manager: { allInstancesConfig: null } }, wait: 10000 },
      after(5, { fault: { type: "operation-error", count: 1 } }),
    ],
    { seed: 1 },
  ],
  [
    "a window puts back a size that has drifted from the same value",
    [
      after(8, { apply: { manager: { instanceTemplate: "good-0", targetSize: 1 }, management: { drift: "report" } } }),
      { colleague: { kind: "resize", size: 2 } },
      { apply: { schedules: [{ name: "window-1", start: "38 12 * * *", duration: "15m", size: 1 }] } },
    ],
    { seed: 3000663 },
  ],
  [
    "a retry in the middle of an undo leaves a VM that still has the template",
    [
      after(8, {
        apply: {
          manager: { targetSize: 1, autoHealingPolicies: [{ healthCheck: "ready", initialDelaySec: 300 }] },
          template: { from: "good-0" },
          rollout: {},
        },
      }),
      { fault: { type: "health-delay", seconds: 120 } },
      after(26, { apply: { template: { image: "projects/shop-images/global/images/good-image-2" } } }),
      { send: { type: "rollout.undo" }, wait: 144947 },
      { send: { type: "rollout.retry" } },
    ],
    { seed: 2020209 },
  ],
  [
    "a group turns proactive as its last config goes",
    [
      after(8, {
        apply: { manager: { instanceTemplate: "good-0", targetSize: 2, updatePolicy: { type: "OPPORTUNISTIC" } } },
      }),
      after(8, {
        apply: {
          instances: { "app-1": { preservedState: { metadata: { role: "first" } }, onRemove: "removeStateNow" } },
          manager: { targetSize: 3 },
        },
      }),
      {
        apply: { instances: null, manager: { instanceTemplate: "good-1", updatePolicy: { type: "PROACTIVE" } } },
        flags: { allowDestroy: true },
      },
    ],
    { seed: 1 },
  ],
  [
    "a group that is only watched gets no second halt",
    [
      after(8, {
        apply: {
          manager: {
            instanceTemplate: "good-0",
            targetSize: 4,
            statefulPolicy: { preservedState: { disks: { data: {} } } },
          },
          rollout: { steps: [{ canary: 1 }, { approve: true }] },
        },
      }),
      after(5, { send: { type: "rollout.start", template: "good-1" } }),
      after(2, { apply: { management: { policies: ["Observe"] } } }),
      after(2, { apply: { manager: { targetSize: 3 } } }),
      after(2, { colleague: { kind: "template" } }),
      after(5, { apply: { manager: { instanceTemplate: "good-2" } } }),
    ],
    { seed: 1 },
  ],
  [
    "an override has its size though a pause stops a stateful shrink",
    [
      after(8, {
        apply: {
          manager: {
            instanceTemplate: "good-0",
            targetSize: 6,
            statefulPolicy: { preservedState: { disks: { data: {} } } },
          },
        },
      }),
      { send: { type: "schedule.override", size: 3, for: "20m" } },
      { apply: { manager: { targetSize: 3 } }, flags: { allowDestroy: true }, wait: 20000 },
      after(15, { send: { type: "group.pause" } }),
    ],
    { seed: 1, operationSeconds: 15 },
  ],
  [
    "a VM that the size never counted is counted after the last named VM has gone",
    [
      after(8, {
        apply: {
          manager: {
            instanceTemplate: "good-0",
            targetSize: 2,
            statefulPolicy: { preservedState: { disks: { data: {} } } },
          },
        },
      }),
      { apply: { manager: { targetSize: 3 }, instances: { "app-1": {} } }, wait: 5000 },
      after(2, { send: { type: "group.pause" } }),
      { send: { type: "instance.remove", names: ["app-1"], onRemove: "deleteInstance", allowDestroy: true } },
      after(2, { colleague: { kind: "deleteVm", vm: "app-1" } }),
    ],
    { seed: 1, operationSeconds: 15, flipped: ["createInstancesRaisesTargetSize"] },
  ],
  [
    "an override is not done while a named VM that it does not count is still to go",
    [
      after(8, {
        apply: {
          manager: { instanceTemplate: "good-0" },
          instances: { "app-0": {}, "app-1": {}, "app-2": {} },
          disruption: { minReady: "2m" },
        },
      }),
      { send: { type: "instance.restart", names: ["app-0"] }, wait: 10000 },
      {
        send: { type: "instance.remove", names: ["app-1"], onRemove: "deleteInstance", allowDestroy: true },
        wait: 1000,
      },
      after(5, { send: { type: "schedule.override", size: 2, for: "20m" } }),
    ],
    { seed: 1 },
  ],
  [
    "a rollback and the removal of a named VM do not wait for each other",
    [
      after(8, {
        apply: {
          manager: { instanceTemplate: "good-0", targetSize: 4 },
          instances: { "app-1": {} },
          rollout: { steps: [{ canary: 1 }, { approve: true }] },
          disruption: { before: { webhook: "https://ops.example.com/drain" } },
        },
      }),
      after(5, { send: { type: "rollout.start", template: "good-1" } }),
      { send: { type: "rollout.abort" }, wait: 900 },
      { send: { type: "instance.remove", names: ["app-1"], onRemove: "deleteInstance", allowDestroy: true } },
    ],
    { seed: 1 },
  ],
  [
    "a group that stays opportunistic for a VM in standby gets the rest of its update policy",
    [
      after(8, {
        apply: {
          manager: { instanceTemplate: "good-0", targetSize: 2, targetStoppedSize: 1 },
          instances: { "app-1": { preservedState: { metadata: { role: "first" } } } },
          rollout: {},
        },
      }),
      {
        apply: {
          instances: null,
          manager: { instanceTemplate: "good-1", updatePolicy: { type: "PROACTIVE", replacementMethod: "SUBSTITUTE" } },
        },
        flags: { allowDestroy: true },
      },
    ],
    { seed: 1 },
  ],
  [
    "a delete in mid-wave keeps its disks, whatever the rollout's step",
    [
      after(8, {
        apply: {
          manager: { instanceTemplate: "good-0", baseInstanceName: "app-###", targetSize: 3 },
          rollout: { steps: [{ canary: 1 }, { approve: true }] },
          disruption: { minReady: "30s" },
        },
      }),
      { send: { type: "rollout.start", template: "good-1" }, wait: 5000 },
      {
        apply: {
          instances: {
            "app-002": { preservedState: { disks: { data: { source: "app-002-data" } } } },
            "app-003": { preservedState: { disks: { data: { source: "app-003-data" } } } },
          },
        },
        wait: 2000,
      },
      { send: { type: "group.delete", allowDestroy: true } },
    ],
    { seed: 1, operationSeconds: 15 },
  ],
  [
    "a VM that falls sick during minReady is reported",
    [
      after(8, {
        apply: {
          manager: {
            instanceTemplate: "good-0",
            targetSize: 2,
            autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 120 }],
          },
          instances: { "app-1": {}, "app-2": {} },
          disruption: { minReady: "10m" },
        },
      }),
      after(3, { send: { type: "instance.restart", names: ["app-1"] } }),
      after(1, {
        apply: { manager: { instanceTemplate: "sick-1", instanceLifecyclePolicy: { forceUpdateOnRepair: "YES" } } },
      }),
      { fault: { type: "crash-vm", vm: 0, heal: "autohealing" } },
    ],
    { seed: 1 },
  ],
  [
    "named VMs that the size does not count are all counted by one resize",
    [
      {
        apply: {
          manager: {
            versions: [{ instanceTemplate: "good-1" }, { instanceTemplate: "good-0", targetSize: { percent: 50 } }],
            autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 120 }],
          },
          instances: { "app-0": {}, "app-4": {} },
        },
      },
    ],
    { seed: 1035238, flipped: ["createInstancesRaisesTargetSize"] },
  ],
  [
    "a canary that is deleted in a pause, before it was seen healthy, is no repair loop",
    [
      after(8, {
        apply: {
          manager: {
            instanceTemplate: "good-0",
            autoHealingPolicies: [{ healthCheck: "ready", initialDelaySec: 300 }],
          },
          instances: { "app-0": {}, "app-1": {} },
          rollout: {},
        },
      }),
      { fault: { type: "health-delay", seconds: 120 } },
      after(1, { send: { type: "rollout.start", template: "good-1" } }),
      after(5, { send: { type: "rollout.pause" } }),
      after(10, { colleague: { kind: "deleteVm", vm: "app-0" } }),
    ],
    { seed: 1 },
  ],
  [
    "a VM that the size never counted is counted after its config has gone",
    [
      after(8, { apply: { manager: { instanceTemplate: "good-0", targetSize: 2 } } }),
      { send: { type: "instance.put", instances: { "app-1": {} }, allowDestroy: true }, wait: 5000 },
      after(10, {
        send: { type: "instance.remove", names: ["app-1"], onRemove: "removeStateNow", allowDestroy: true },
      }),
    ],
    { seed: 1, operationSeconds: 15, flipped: ["createInstancesRaisesTargetSize"] },
  ],
  [
    "a new template does not withdraw a surge VM that has been named",
    [
      {
        apply: {
          manager: {
            instanceTemplate: "good-0",
            targetSize: 13,
            updatePolicy: { type: "PROACTIVE" },
            autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 120 }],
          },
        },
      },
      after(1, { apply: { manager: { namedPorts: [{ name: "http", port: 8007 }] } } }),
      after(4, { send: { type: "schedule.override", size: 1, for: "20h" } }),
      { image: "buggy-image-9" },
      { send: { type: "rollout.start", image: "projects/shop-images/global/images/family/patches" }, wait: 10474 },
      {
        send: { type: "instance.put", instances: { "app-4prf": { preservedState: { internalIPs: { nic0: {} } } } } },
        wait: 16020,
      },
      { apply: { manager: { instanceTemplate: "good-15" } } },
    ],
    { seed: 540311, flipped: ["idSurvivesRecreation"] },
  ],
  [
    "a proactive group gains a policy as it loses its all-instances config",
    [
      {
        apply: {
          manager: {
            instanceTemplate: "good-7",
            targetSize: 2,
            updatePolicy: { type: "PROACTIVE" },
            allInstancesConfig: { properties: { metadata: { flavour: "9" } } },
          },
        },
      },
      {
        apply: {
          manager: { allInstancesConfig: null, statefulPolicy: { preservedState: { internalIPs: { nic0: {} } } } },
        },
      },
    ],
    { seed: 592248 },
  ],
  [
    "a step waits for its outgoing canary to go before it makes another",
    [
      after(8, {
        apply: {
          manager: {
            instanceTemplate: "good-0",
            autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 120 }],
          },
          autoscaler: { autoscalingPolicy: { maxNumReplicas: 4 } },
          rollout: { steps: [{ canary: 1 }, { bake: "1m" }, { approve: true }], onFailure: "rollback" },
        },
      }),
      {
        apply: {
          manager: { instanceTemplate: "good-6" },
          schedules: [
            { name: "window-0", start: "3 12 * * *", duration: "40m", lead: "5m", size: 0, except: ["2027-01-04"] },
          ],
        },
        flags: { id: "build-3" },
        wait: 582506,
      },
      after(8, { colleague: { kind: "resize", size: 1 } }),
    ],
    { seed: 600067, operationSeconds: 15 },
  ],
  [
    "a sleeper that a scale-out takes before it was seen stopped leaves no VM in the pool",
    [
      after(9, {
        apply: {
          manager: { instanceTemplate: "good-0", targetSize: 2, standbyPolicy: { mode: "SCALE_OUT_POOL" } },
          schedules: [{ name: "lunch", start: "10 12 * * *", duration: "15m", standby: "stop" }],
        },
      }),
      { fault: { type: "operation-vanishes", count: 1, takesEffect: true }, wait: 80000 },
      after(10, { colleague: { kind: "resize", size: 5 } }),
    ],
    { seed: 1, operationSeconds: 15 },
  ],
  [
    "a config that is removed and at once applied again may cost its VM the address",
    [
      after(10, {
        apply: {
          manager: { instanceTemplate: "good-0", updatePolicy: { type: "PROACTIVE" } },
          instances: { "app-bwn1": { preservedState: { internalIPs: { nic0: {} } } } },
        },
      }),
      { send: { type: "instance.remove", names: ["app-bwn1"], allowDestroy: true } },
      { apply: {} },
    ],
    { seed: 680246 },
  ],
  [
    "a paused rollback counts its canaries against the size that the group is shrinking to",
    [
      after(8, {
        group: "us-central1/app",
        apply: {
          manager: { instanceTemplate: "good-0", autoHealingPolicies: [{ healthCheck: "ready" }] },
          rollout: { steps: [{ canary: 2 }, { approve: true }] },
        },
      }),
      {
        send: { type: "rollout.start", image: "projects/shop-images/global/images/family/patches", ignoreFreeze: true },
        wait: 482317,
      },
      { colleague: { kind: "template" }, wait: 237276 },
      { apply: { manager: { targetSize: 4 } }, flags: { id: "build-3", note: "ticket 6" }, wait: 46349 },
      { send: { type: "rollout.abort", rollout: 2 }, wait: 51711 },
      { send: { type: "rollout.pause", id: "build-5", note: "ticket 7" }, wait: 8438 },
      { send: { type: "schedule.override", size: 1, for: "5m" }, wait: 16740 },
    ],
    { seed: 703509 },
  ],
  [
    "an override ends at a colleague's size where drift is only reported",
    [
      after(1, { apply: { manager: { targetSize: 6, instanceTemplate: "good-8" }, management: { drift: "report" } } }),
      after(4, { colleague: { kind: "resize", size: 2 } }),
      { send: { type: "schedule.override", min: 6, for: "5m" } },
    ],
    { seed: 701598 },
  ],
  [
    "an apply that puts a removed VM back outranks an older edit",
    [
      after(8, {
        group: "us-central1/app",
        apply: {
          manager: { instanceTemplate: "good-0" },
          instances: {
            "app-1": { preservedState: { metadata: { role: "7" } }, onRemove: "removeStateLater" },
            "app-2": { preservedState: { metadata: { setting: "3" } } },
          },
        },
      }),
      {
        faultRates: {
          lostMessage: 0,
          repeatedMessage: 0.1,
          lateMessage: 0.1,
          crash: 0,
          stall: 0.02,
          portError: 0.05,
          writeConflict: 0.05,
          computeError: 0,
          aroundMutation: 0.15,
          stalledSender: 0,
          lostReply: 0.5,
          webhookTrouble: 0.2,
          missedOperation: 1,
          clockErrorMs: 2500,
        },
      },
      { apply: { rollout: { onFailure: "rollback" } }, flags: { ignoreFreeze: true, sequence: 8 }, wait: 59 },
      { fault: { type: "stale-read", count: 1 }, wait: 35828 },
      { send: { type: "instance.remove", names: ["app-1"], allowDestroy: true, by: "on call" }, wait: 169 },
      {
        send: {
          type: "instance.edit",
          instances: {
            "app-1": { preservedState: { metadata: { setting: "12" } } },
            "app-0": { preservedState: { metadata: { "0": "14", setting: "13" } }, minimalAction: null },
          },
        },
        wait: 50,
      },
      {
        apply: { instances: { "app-4": { preservedState: { metadata: { "0": null } } } } },
        flags: { id: "build-6" },
        wait: 49,
      },
    ],
    { seed: 704201, operationSeconds: 75, flipped: ["createInstancesRaisesTargetSize"] },
  ],
  [
    "a colleague's config that lands after a removal is theirs",
    [
      {
        apply: {
          manager: {
            instanceTemplate: "good-1",
            targetSize: 3,
            targetSuspendedSize: 1,
            namedPorts: [
              { name: "http", port: 8002 },
              { name: "http", port: 8003 },
            ],
            instanceLifecyclePolicy: { onFailedHealthCheck: "DO_NOTHING" },
            listManagedInstancesResults: "PAGINATED",
          },
          instances: {
            "app-2": {
              preservedState: {
                metadata: { role: "5", setting: "6" },
                externalIPs: { nic0: { ipAddress: { address: "app-2-public" }, autoDelete: "NEVER" } },
              },
            },
          },
          rollout: { steps: [{ approve: true }, { canary: 3 }], onFailure: "rollback" },
          schedules: [
            { name: "window-0", start: "4 12 * * *", duration: "5m", disabled: true, size: 0, standby: "suspend" },
          ],
          management: { drift: "report", timeouts: {} },
        },
        flags: { allowDestroy: true },
        wait: 5000,
      },
      {
        apply: {
          manager: { instanceTemplate: "good-7" },
          instances: {
            "app-2": null,
            "app-01dk": {
              preservedState: { disks: { data: { source: "app-01dk-data" } } },
              minimalAction: "REPLACE",
              onRemove: "removeStateLater",
            },
          },
          rollout: { freeze: [{ start: "2 12,13 * * *", duration: "40m", timeZone: "Europe/London" }] },
        },
        flags: { allowDestroy: true },
        wait: 66,
      },
      { colleague: { kind: "config", vm: "app-01dk" }, wait: 88 },
      { apply: { instances: null }, flags: { id: "build-4" }, wait: 2303 },
    ],
    {
      seed: 704940,
      operationSeconds: 75,
      flipped: [
        "createInstancesRaisesTargetSize",
        "createInstancesNeedsOpportunistic",
        "operationsTakeTurns",
        "operationsExpireEarly",
        "autoscalerUpdateDropsSchedules",
        "percentNeedsTenVms",
        "patchRechecksPercentages",
        "versionPercentRoundsUp",
        "repairUsesGroupTemplate",
        "recreateUsesGroupTemplate",
        "applyUpdatesKeepsNames",
      ],
      sharedImage: false,
    },
  ],
  [
    "an override's minimum is done once the autoscaler has grown the group",
    [
      after(8, {
        apply: { manager: { instanceTemplate: "good-0" }, autoscaler: { autoscalingPolicy: { maxNumReplicas: 6 } } },
      }),
      after(10, { send: { type: "schedule.override", min: 7, for: "20h" } }),
    ],
    { seed: 120 },
  ],
  [
    "a release is not blamed for the after hook of a VM that never got it",
    [
      {
        group: "us-central1/app",
        apply: {
          manager: { instanceTemplate: "sick-6" },
          autoscaler: { autoscalingPolicy: { maxNumReplicas: 10 } },
          rollout: { steps: [{ canary: 1 }] },
          disruption: {
            leader: { check: { http: { port: 8008, path: "/state" } } },
            before: { webhook: "https://ops.example.com/drain" },
            after: { http: { port: 8008, path: "/state" }, timeout: "2m" },
          },
        },
        wait: 40000,
      },
      after(30, { apply: { manager: { instanceTemplate: "good-8" } } }),
    ],
    { seed: 724805 },
  ],
  [
    "a minimum resizes a group whose autoscaler was deleted",
    [
      after(8, {
        apply: {
          manager: { instanceTemplate: "good-1" },
          autoscaler: { autoscalingPolicy: { maxNumReplicas: 2 } },
          management: { drift: "report" },
        },
      }),
      after(15, { colleague: { kind: "deleteAutoscaler" } }),
      after(30, { send: { type: "schedule.override", min: 4, for: "20m" } }),
    ],
    { seed: 740035 },
  ],
  [
    "an override ends at the size that a pause stopped a new group at",
    [
      {
        apply: {
          manager: { targetSize: 5, updatePolicy: { type: "PROACTIVE" }, versions: [{ instanceTemplate: "good-2" }] },
          instances: { "app-0": {} },
        },
        wait: 5000,
      },
      { send: { type: "group.pause" }, wait: 535871 },
      { apply: { instances: null }, wait: 316715 },
      { send: { type: "schedule.override", size: 4, for: "20m" }, wait: 58527 },
    ],
    { seed: 744194 },
  ],
  [
    "an override's minimum is not met while its autoscaler is still to be made",
    [
      after(8, {
        exists: {
          targetSize: 6,
          instanceTemplate: "good-1",
          updatePolicy: { type: "PROACTIVE" },
          autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 120 }],
          standbyPolicy: { mode: "MANUAL", initialDelaySec: 0 },
        },
      }),
      after(8, {
        apply: {
          manager: {
            instanceTemplate: "good-0",
            targetSize: 2,
            description: "note 4",
            instanceLifecyclePolicy: { forceUpdateOnRepair: "NO" },
          },
          autoscaler: {
            autoscalingPolicy: {
              minNumReplicas: 3,
              maxNumReplicas: 8,
              cpuUtilization: { predictiveMethod: "OPTIMIZE_AVAILABILITY" },
              loadBalancingUtilization: {},
              customMetricUtilizations: [{ metric: "custom.googleapis.com/queue", utilizationTarget: 0.8 }],
              mode: "ONLY_SCALE_OUT",
              scaleInControl: { maxScaledInReplicas: { fixed: 100 } },
              scalingSchedules: { morning: { schedule: "12 12 * * *", durationSec: 900, minRequiredReplicas: 1 } },
            },
          },
          rollout: {
            steps: [{ canary: 2 }, { bake: "2m" }, { bake: "2m" }, { approve: true }],
            onFailure: "rollback",
            freeze: [{ start: "13 12 * * *", duration: "40m", lead: "5m" }],
          },
          disruption: { maxUnavailable: 1, minReady: "30s" },
        },
        flags: { allowDestroy: true },
      }),
      {
        faultRates: {
          lostMessage: 1,
          repeatedMessage: 0.1,
          lateMessage: 0.4,
          crash: 0,
          stall: 0.005,
          portError: 0.01,
          writeConflict: 0.05,
          computeError: 0.05,
          aroundMutation: 0,
          stalledSender: 0.3,
          lostReply: 0,
          webhookTrouble: 0.2,
          missedOperation: 0,
          clockErrorMs: 0,
        },
      },
      { colleague: { kind: "deleteAutoscaler" }, wait: 5818 },
      {
        apply: {
          manager: { instanceTemplate: "good-6", instanceLifecyclePolicy: { forceUpdateOnRepair: "YES" } },
          rollout: { steps: [{ approve: true }] },
        },
        flags: { ignoreFreeze: false, id: "build-1" },
        wait: 582655,
      },
      { send: { type: "schedule.override", min: 8, for: "20m", id: "build-2" }, wait: 175339 },
      after(23, { send: { type: "rollout.pause", id: "build-4" } }),
    ],
    {
      seed: 750609,
      operationSeconds: 15,
      flipped: [
        "overlappingOperationsQueue",
        "operationsTakeTurns",
        "changesShowBeforeDone",
        "autoscalerResizeChangesFingerprint",
        "autoscalerUpdateDropsSchedules",
        "opportunisticPausesUpdater",
        "patchRechecksPercentages",
        "versionPercentRoundsUp",
        "repairUsesGroupTemplate",
        "applyUpdatesKeepsNames",
        "updateRewritesTemplateMetadata",
      ],
      sharedImage: false,
    },
  ],
  [
    "a shrink waits in a cluster that an orphan's sleepers leave without a majority",
    [
      after(8, {
        group: "us-central1/app",
        apply: {
          manager: { instanceTemplate: "good-0", targetSize: 3 },
          instances: { "app-2": {} },
          disruption: { leader: { check: { http: { port: 8008, path: "/nodes/${instance}?lag=16MB" } } } },
          schedules: [{ name: "window-0", start: "4 12,13 * * *", duration: "40m", standby: "suspend" }],
        },
      }),
      { send: { type: "group.delete", orphan: true }, wait: 130420 },
      {
        apply: { instances: null, schedules: [{ name: "window-0", start: "4 12,13 * * *", duration: "40m", size: 1 }] },
        wait: 450725,
      },
    ],
    { seed: 762495 },
  ],
  [
    "an override that cannot stop its VMs is not met",
    [
      after(8, {
        group: "us-central1/app",
        exists: {
          targetSize: 1,
          instanceTemplate: "good-0",
          namedPorts: [{ name: "http", port: 8001 }],
          instanceLifecyclePolicy: { defaultActionOnFailure: "DO_NOTHING" },
        },
      }),
      { fault: { type: "template-quota", limit: 0 } },
      {
        apply: {
          manager: {
            targetSize: 3,
            autoHealingPolicies: [{ healthCheck: "ready", initialDelaySec: 300 }],
            standbyPolicy: { mode: "MANUAL" },
            allInstancesConfig: { properties: { metadata: { flavour: "2" } } },
          },
          instances: {
            "app-sfrf": {
              preservedState: {
                metadata: { setting: "6" },
                disks: {
                  data: {
                    source: "zones/us-central1-c/disks/app-sfrf-data",
                    autoDelete: "ON_PERMANENT_INSTANCE_DELETION",
                  },
                },
                internalIPs: { nic0: { ipAddress: { address: "app-sfrf-ip" } } },
              },
              minimalAction: "RESTART",
            },
          },
          template: { from: "good-0", metadata: { channel: "7" } },
          rollout: { steps: [{ canary: 1 }], onFailure: "pause" },
        },
        flags: { allowDestroy: true },
        wait: 5000,
      },
      after(8, { fault: { type: "clear" } }),
      {
        faultRates: {
          lostMessage: 1,
          repeatedMessage: 0,
          lateMessage: 0,
          crash: 0.005,
          stall: 0.02,
          portError: 0.01,
          writeConflict: 0.2,
          computeError: 0.05,
          aroundMutation: 0.15,
          stalledSender: 0.3,
          lostReply: 0.5,
          webhookTrouble: 0,
          missedOperation: 1,
          clockErrorMs: 2500,
        },
      },
      { send: { type: "instance.restart", names: ["app-sfrf", "app-xhv7", "app-xhv7"] }, wait: 556243 },
      { send: { type: "rollout.start", metadata: { build: "12" }, ignoreFreeze: true, id: "build-6" }, wait: 3715 },
      { send: { type: "schedule.override", size: 0, for: "20m" }, wait: 241747 },
      after(100, {
        send: {
          type: "instance.edit",
          instances: { "app-sfrf": { onRemove: "removeStateLater" } },
          allowDestroy: true,
          note: "ticket 20",
        },
      }),
    ],
    { seed: 762633, flipped: ["idSurvivesRecreation", "updateRewritesTemplateMetadata"] },
  ],
  [
    "a VM that is put to sleep hands no downtime on",
    [
      after(8, {
        group: "us-central1/app",
        apply: {
          manager: {
            instanceTemplate: "good-0",
            targetSize: 7,
            updatePolicy: { type: "PROACTIVE", maxUnavailable: { fixed: 3 } },
            autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 120 }],
            listManagedInstancesResults: "PAGINATED",
          },
        },
      }),
      { fault: { type: "vm-quota", limit: 5 }, wait: 75257 },
      {
        send: {
          type: "instance.put",
          instances: {
            "app-2": {
              preservedState: { disks: { data: { source: "regions/us-central1/disks/app-2-data" } } },
              minimalAction: "RESTART",
            },
          },
          allowDestroy: true,
        },
        wait: 2552,
      },
      { send: { type: "schedule.override", min: 5, for: "20m", note: "ticket 7" }, wait: 553266 },
      { colleague: { kind: "config", vm: "app-2" }, wait: 457526 },
      {
        apply: { manager: { instanceTemplate: "buggy-8", targetSize: null } },
        flags: { ignoreFreeze: true },
        wait: 38691,
      },
      { send: { type: "schedule.override", min: 1, for: "5m", note: "ticket 9" }, wait: 337042 },
      { send: { type: "instance.replace", names: ["app-l3hx"] }, wait: 494667 },
      { send: { type: "schedule.override", size: 1, for: "20h", by: "ci" }, wait: 16849 },
      after(100, { apply: { manager: { targetSize: 7 } }, flags: { ignoreFreeze: true } }),
    ],
    { seed: 762820 },
  ],
  [
    "a VM that took a template by a refresh just before its undo is seen to run it",
    [
      after(8, { apply: { manager: { instanceTemplate: "good-1" }, instances: { "app-0": {} } } }),
      after(2, { apply: { manager: { instanceTemplate: "clashing-9" } } }),
      after(2, { apply: { instances: { "app-0": { preservedState: { metadata: { "0": "10" } } } } } }),
      { send: { type: "rollout.undo" } },
    ],
    {
      seed: 788992,
      operationSeconds: 75,
      flipped: ["changesShowBeforeDone", "updateRewritesTemplateMetadata"],
      sharedImage: true,
    },
  ],
  [
    "a config is not erased under a running updater until the manifest's policy is in place",
    [
      after(8, {
        apply: {
          manager: { instanceTemplate: "good-1", updatePolicy: { type: "PROACTIVE" } },
          instances: { "app-0": { preservedState: { metadata: { role: "1" } }, onRemove: "removeStateNow" } },
        },
      }),
      { fault: { type: "api-error", method: "PATCH", count: 4, status: 503 } },
      {
        apply: { manager: { statefulPolicy: { preservedState: { disks: { data: { autoDelete: "NEVER" } } } } } },
        wait: 1000,
      },
      after(30, { send: { type: "instance.remove", names: ["app-0"], allowDestroy: true } }),
    ],
    { seed: 1 },
  ],
  [
    "a restart keeps the leader for last while a follower waits for its config",
    [
      after(8, {
        apply: {
          manager: { instanceTemplate: "good-1", targetSize: 2, autoHealingPolicies: [{ healthCheck: "alive" }] },
          disruption: { leader: { check: { http: { port: 8008, path: "/nodes/${instance}?lag=16MB" } } } },
          management: { drift: "report" },
        },
      }),
      { send: { type: "group.resume" }, wait: 1588049 },
      after(1, { send: { type: "instance.put", instances: { "app-0": {} } } }),
      { cluster: "noLeader", minutes: 5 },
      after(6, { apply: {} }),
      { colleague: { kind: "config", vm: "app-0" }, wait: 120755 },
      { cluster: "moves", wait: 19004, minutes: 1 },
      { send: { type: "rollout.restart" }, wait: 2925 },
    ],
    { seed: 802250, operationSeconds: 15 },
  ],
  [
    "a new group that loses Update takes its manifest's size, whatever an override asks",
    [
      after(1, {
        group: "us-central1/app",
        apply: {
          manager: { instanceTemplate: "good-0", targetSize: 12 },
          disruption: { leader: { check: { http: { port: 8008, path: "/state" } } } },
        },
      }),
      { send: { type: "schedule.override", min: 12, for: "20m" } },
      { apply: { management: { policies: ["Observe", "Create"] } } },
      { apply: { manager: { targetSize: 5 } } },
    ],
    { seed: 810271, operationSeconds: 75 },
  ],
  [
    "a release does not wait for a shrink that waits for it",
    [
      after(8, {
        apply: {
          manager: {
            instanceTemplate: "sick-5",
            targetSize: 5,
            autoHealingPolicies: [{ healthCheck: "ready", initialDelaySec: 180 }],
          },
          rollout: { steps: [{ canary: 1 }, { approve: true }] },
        },
      }),
      after(8, { send: { type: "rollout.start", template: "good-7" } }),
      after(2, { send: { type: "rollout.abort" } }),
      after(30, {
        apply: {
          manager: { instanceTemplate: "good-8", targetSize: 3 },
          rollout: { steps: null },
          disruption: { maxUnavailable: 1 },
        },
      }),
    ],
    { seed: 1 },
  ],
  [
    "an update that runs on after a halt gets no new work until state is preserved",
    [
      { group: "us-central1/app", load: 14 },
      after(8, {
        exists: {
          targetSize: 14,
          instanceTemplate: "good-0",
          targetStoppedSize: 0,
          autoHealingPolicies: [{ healthCheck: "ready", initialDelaySec: 300 }],
          standbyPolicy: { mode: "SCALE_OUT_POOL" },
          instanceLifecyclePolicy: { forceUpdateOnRepair: "YES" },
          distributionPolicy: { targetShape: "ANY" },
          listManagedInstancesResults: "PAGELESS",
        },
      }),
      after(8, {
        apply: {
          autoscaler: { autoscalingPolicy: { minNumReplicas: 0, maxNumReplicas: 18 } },
          disruption: { maxUnavailable: 1 },
        },
        flags: { allowDestroy: true },
      }),
      { colleague: { kind: "autohealing" }, wait: 130739 },
      {
        send: { type: "group.delete", allowDestroy: true, orphan: true, restore: true, id: "build-4", by: "ci" },
        wait: 116777,
      },
      {
        apply: {
          manager: {
            instanceTemplate: "sick-1",
            targetSize: 14,
            updatePolicy: { type: "PROACTIVE", instanceRedistributionType: "PROACTIVE" },
            namedPorts: [
              { name: "admin", port: 8002 },
              { name: "http", port: 8003 },
            ],
            autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 120 }],
            allInstancesConfig: { properties: { metadata: { flavour: "4" }, labels: { team: "5" } } },
          },
        },
        flags: {},
        wait: 69297,
      },
      { send: { type: "group.delete", allowDestroy: true }, wait: 191 },
      { send: { type: "group.pause" }, wait: 83 },
      { load: 13, wait: 63181 },
      after(24, {
        apply: {
          autoscaler: null,
          manager: {
            updatePolicy: { instanceRedistributionType: null },
            targetSize: 7,
            allInstancesConfig: { properties: { labels: { team: null } } },
          },
          instances: {
            "app-2": {
              preservedState: {
                disks: { data: { source: "regions/us-central1/disks/app-2-data-spare", autoDelete: "NEVER" } },
              },
              minimalAction: "REPLACE",
              onRemove: "removeStateLater",
            },
            "app-jtwv": {
              preservedState: {
                disks: {
                  data: { source: "zones/us-central1-c/disks/app-jtwv-data" },
                  logs: {
                    source: "zones/us-central1-c/disks/app-jtwv-logs",
                    autoDelete: "ON_PERMANENT_INSTANCE_DELETION",
                  },
                },
              },
            },
            "app-4": { preservedState: {}, onRemove: "removeStateNow" },
            "app-3wpt": {
              preservedState: {
                metadata: { "0": "7" },
                disks: {
                  data: {
                    source: "zones/us-central1-c/disks/app-3wpt-data-spare",
                    mode: "READ_WRITE",
                    autoDelete: "NEVER",
                  },
                },
              },
              minimalAction: "REFRESH",
              onRemove: "removeStateNow",
            },
            "app-0": {
              preservedState: {
                metadata: { role: "8" },
                disks: { logs: { source: "regions/us-central1/disks/app-0-logs", autoDelete: "NEVER" } },
              },
            },
          },
        },
        flags: { ignoreFreeze: true, by: "on call" },
      }),
    ],
    { seed: 775513, flipped: ["opportunisticPausesUpdater"] },
  ],
  [
    "a regional group that renames its version as it becomes stateful gets its configs",
    [
      after(8, {
        group: "us-central1/app",
        apply: {
          manager: { targetSize: 2, updatePolicy: { type: "PROACTIVE" }, versions: [{ instanceTemplate: "good-0" }] },
        },
      }),
      after(1, {
        apply: {
          manager: { versions: [{ instanceTemplate: "good-0", name: "blue" }] },
          instances: { "app-x9zv": { preservedState: { externalIPs: { nic0: {} } } } },
        },
      }),
    ],
    { seed: 871683 },
  ],
  [
    "an apply that arrives late puts back the config under an edit that followed its removal",
    [
      {
        group: "us-central1/app",
        apply: {
          manager: { instanceTemplate: "good-0" },
          instances: {
            "app-3": {
              preservedState: {
                disks: { data: { source: "regions/us-central1/disks/app-3-data" } },
                internalIPs: { nic0: {} },
              },
            },
          },
          rollout: {},
        },
        wait: 5000,
      },
      {
        faultRates: {
          lostMessage: 0.5,
          repeatedMessage: 0.1,
          lateMessage: 0.4,
          stall: 0.005,
          aroundMutation: 0.15,
          stalledSender: 0.3,
          clockErrorMs: 2500,
        },
      },
      { send: { type: "schedule.override", size: 3, for: "20m" }, wait: 591030 },
      { send: { type: "instance.remove", names: ["app-3"], allowDestroy: true }, wait: 451179 },
      { apply: {}, wait: 21134 },
      after(12, {
        send: {
          type: "instance.edit",
          instances: {
            "app-3": {
              preservedState: {
                externalIPs: {
                  nic0: { ipAddress: { literal: "10.0.0.3" }, autoDelete: "ON_PERMANENT_INSTANCE_DELETION" },
                },
              },
            },
          },
          allowDestroy: true,
        },
      }),
    ],
    { seed: 871659 },
  ],
  [
    "an earlier update is halted for a new config while the next release is paused",
    [
      after(8, {
        apply: {
          manager: { instanceTemplate: "good-0", targetSize: 5, updatePolicy: { type: "PROACTIVE" } },
          instances: { "app-0": {}, "app-1": {}, "app-2": {}, "app-3": {}, "app-4": {} },
        },
      }),
      { apply: { manager: { instanceTemplate: "good-1" } }, wait: 2000 },
      {
        apply: {
          manager: { instanceTemplate: "good-2", description: "note" },
          instances: {
            "app-0": { preservedState: { disks: { data: { source: "app-0-data" } } } },
            "app-1": { preservedState: { disks: { data: { source: "app-1-data" } } } },
            "app-2": { preservedState: { disks: { data: { source: "app-2-data" } } } },
            "app-3": { preservedState: { disks: { data: { source: "app-3-data" } } } },
            "app-4": { preservedState: { disks: { data: { source: "app-4-data" } } } },
          },
        },
        flags: { allowDestroy: true },
        wait: 2000,
      },
      after(20, { send: { type: "rollout.pause" } }),
    ],
    { seed: 896236, operationSeconds: 15, flipped: ["opportunisticPausesUpdater"] },
  ],
  [
    "a named VM that joins at a gate keeps its grant until it is counted",
    [
      after(8, {
        group: "us-central1/app",
        apply: {
          manager: {
            instanceTemplate: "good-0",
            targetSize: 2,
            namedPorts: [{ name: "http", port: 8001 }],
            autoHealingPolicies: [{ healthCheck: "ready", initialDelaySec: 180 }],
            standbyPolicy: { mode: "SCALE_OUT_POOL", initialDelaySec: 0 },
          },
          instances: {
            "app-0": { onRemove: "deleteInstance" },
            "app-1": {
              preservedState: {
                metadata: { "0": "3", setting: "2" },
                disks: { data: { source: "regions/us-central1/disks/app-1-data-spare", autoDelete: "NEVER" } },
              },
            },
          },
          rollout: {
            steps: [{ canary: 1 }, { approve: true }],
            checks: [{ name: "check-0", http: { port: 8008, path: "/state", body: '{"node": "${instance}"}' } }],
            deadline: "15m",
            onFailure: "rollback",
          },
          disruption: {
            order: ["app-1"],
            leader: {
              check: { webhook: "https://ops.example.com/role" },
              stepDown: { webhook: "https://ops.example.com/step-down" },
            },
          },
        },
      }),
      { send: { type: "rollout.start", template: "good-4", ignoreFreeze: true, id: "build-1", by: "ci" }, wait: 56795 },
      {
        send: { type: "instance.remove", names: ["app-0"], onRemove: "removeStateLater", allowDestroy: true, by: "ci" },
        wait: 409749,
      },
      after(6, {
        send: {
          type: "instance.edit",
          instances: {
            "app-2": {
              preservedState: { metadata: { setting: "7" } },
              minimalAction: "NONE",
              onRemove: "deleteInstance",
            },
            "app-1": { preservedState: {} },
          },
          allowDestroy: true,
        },
      }),
    ],
    { seed: 942369, flipped: ["createInstancesRaisesTargetSize"] },
  ],
  [
    "a delete takes a regional disk that the manifest swaps for a zonal one of the same name",
    [
      after(8, {
        group: "us-central1/app",
        apply: {
          manager: { instanceTemplate: "good-0", targetSize: 5 },
          instances: {
            "app-1": {
              preservedState: {
                disks: {
                  data: {
                    source: "regions/us-central1/disks/app-1-data",
                    autoDelete: "ON_PERMANENT_INSTANCE_DELETION",
                  },
                },
              },
            },
          },
          rollout: {},
        },
      }),
      after(1, { send: { type: "group.pause" } }),
      after(1, {
        apply: {
          manager: { instanceTemplate: "sick-26" },
          instances: {
            "app-1": {
              preservedState: {
                disks: { data: { source: "zones/us-central1-c/disks/app-1-data", autoDelete: "NEVER" } },
              },
            },
          },
        },
        flags: { allowDestroy: true },
      }),
      { send: { type: "group.delete", allowDestroy: true } },
    ],
    { seed: 971529 },
  ],
  [
    "a canary is swapped for another while a colleague's shrink is repaired",
    [
      after(1, {
        apply: {
          manager: { instanceTemplate: "good-0", targetSize: 3 },
          rollout: { steps: [{ canary: 1 }, { approve: true }] },
        },
      }),
      after(1, { send: { type: "rollout.start", metadata: { build: "10" } } }),
      { colleague: { kind: "resize", size: 1 } },
    ],
    { seed: 979166 },
  ],
  [
    "the updater replaces a sleeper that it once recreated, and that has since lost its config",
    [
      after(17, {
        apply: {
          manager: { updatePolicy: { type: "PROACTIVE", instanceRedistributionType: "NONE" } },
          template: { from: "good-15" },
          instances: {
            "app-2": { preservedState: { disks: { data: { source: "regions/us-central1/disks/app-2-data" } } } },
          },
        },
        group: "us-central1/app",
      }),
      after(11, {
        apply: {
          instances: null,
          schedules: [{ name: "window-1", start: "25 12 * * *", end: "32 12 * * *", standby: "suspend" }],
        },
        flags: { allowDestroy: true },
      }),
      { apply: { template: { image: "projects/shop-images/global/images/sick-image-16" } } },
    ],
    { seed: 987164 },
  ],
  [
    "a VM that is updated as another is deleted does not take over its time down",
    [
      after(8, {
        apply: {
          manager: {
            instanceTemplate: "good-8",
            targetSize: 4,
            targetStoppedSize: 1,
            autoHealingPolicies: [{ healthCheck: "ready", initialDelaySec: 180 }],
          },
          instances: {
            "app-1": {},
            "app-2": {
              preservedState: {
                disks: { data: { source: "app-2-data" } },
                internalIPs: { nic0: { ipAddress: { address: "app-2-ip" } } },
              },
            },
            "app-3": {
              preservedState: { disks: { logs: { source: "app-3-logs" }, data: { source: "app-3-data-spare" } } },
            },
          },
        },
      }),
      { apply: { manager: { instanceTemplate: "sick-14" } }, flags: { ignoreFreeze: true, id: "build-1" }, wait: 185 },
      { fault: { type: "vm-health", vm: 1, healthy: false }, wait: 48127 },
      {
        apply: {
          instances: {
            "app-3": {
              preservedState: {
                externalIPs: { nic0: { ipAddress: { address: "app-3-public" }, autoDelete: "NEVER" } },
              },
            },
          },
        },
        flags: {},
        wait: 14501,
      },
      after(100, {
        send: {
          type: "instance.edit",
          instances: {
            "app-rcl5": {
              preservedState: { metadata: { setting: "20" }, internalIPs: { nic0: { autoDelete: null } } },
              minimalAction: "REFRESH",
              onRemove: "deleteInstance",
            },
          },
          allowDestroy: false,
        },
      }),
    ],
    { seed: 1046848, flipped: ["repairUsesGroupTemplate"] },
  ],
  [
    "a canary that a colleague's template overtook as it was made is a canary no more",
    [
      after(8, {
        apply: {
          manager: { instanceTemplate: "good-1", targetSize: 14, updatePolicy: { replacementMethod: "RECREATE" } },
          rollout: { steps: [{ canary: 1 }, { approve: true }] },
        },
      }),
      { faultRates: { lostMessage: 1, crash: 0.02, stall: 0.02 } },
      { apply: { manager: { instanceTemplate: "good-3" } }, wait: 11106 },
      after(13, { colleague: { kind: "template" } }),
    ],
    { seed: 1048224, flipped: ["changesShowBeforeDone"] },
  ],
  ...[100, 3000].map((wait) => [
    `a sleeper that a scale-out takes ${wait} ms after it was to be deleted leaves no VM in the pool`,
    [
      after(17, {
        apply: {
          manager: { instanceTemplate: "good-0", targetSize: 2, standbyPolicy: { mode: "SCALE_OUT_POOL" } },
          schedules: [{ name: "lunch", start: "14 12 * * *", duration: "40m", standby: "stop" }],
        },
      }),
      { fault: { type: "api-error", path: "deleteInstances", count: 3 } },
      { apply: { manager: { targetSize: 1 } }, wait },
      { colleague: { kind: "resize", size: 5 } },
    ],
  ]),
  [
    "a replaced VM that leads and has yet to answer may be the first to sleep",
    [
      after(8, {
        apply: {
          manager: { instanceTemplate: "good-0" },
          instances: { "app-1": {}, "app-0": {} },
          disruption: { leader: { check: { webhook: "https://ops.example.com/role" } } },
        },
      }),
      { send: { type: "instance.replace", names: ["app-0"] } },
      { cluster: "silent", minutes: 5 },
      { cluster: "moves" },
      after(4, { cluster: "moves" }),
      { apply: { schedules: [{ name: "nap", start: "14 12 * * *", duration: "5m", lead: "5m", size: 0 }] } },
    ],
    { seed: 1072137 },
  ],
  [
    "a hung VM that takes the lead just before its replacement may be the first to sleep",
    [
      after(8, {
        apply: {
          manager: {
            instanceTemplate: "good-0",
            updatePolicy: { type: "PROACTIVE" },
            autoHealingPolicies: [{ healthCheck: "alive" }],
          },
          instances: { "app-1": {}, "app-0": {} },
          disruption: { leader: { check: { webhook: "https://ops.example.com/role" } } },
        },
      }),
      { faultRates: { repeatedMessage: 0.1, lateMessage: 0.1, crash: 0.005, stall: 0.005, writeConflict: 0.2 } },
      { send: { type: "instance.replace", names: ["app-0"] } },
      { cluster: "silent", minutes: 5 },
      { cluster: "moves", wait: 33999 },
      { cluster: "moves", wait: 12638 },
      { cluster: "moves" },
      { apply: { schedules: [{ name: "nap", start: "14 12 * * *", duration: "5m", lead: "5m", size: 0 }] } },
    ],
    { seed: 1072137 },
  ],
  [
    "a canary is not put to sleep while the updater cannot be turned off",
    [
      after(8, {
        apply: {
          manager: { instanceTemplate: "good-2", targetSize: 5 },
          rollout: {
            steps: [{ canary: 1 }, { approve: true }],
            checks: [{ name: "smoke", http: { port: 8008, path: "/" } }],
          },
          schedules: [{ name: "nap", start: "9 12 * * *", duration: "40m", size: 2, standby: "suspend" }],
        },
      }),
      { apply: { manager: { instanceTemplate: "buggy-4" } }, wait: 30000 },
      after(10, { fault: { type: "api-error", method: "PATCH", status: 403, reason: "forbidden", count: 3 } }),
    ],
  ],
  [
    "a rollback withdraws a surge VM that never came up, though it was named since",
    [
      {
        group: "us-central1/app",
        exists: { targetSize: 2, instanceTemplate: "good-0", autoHealingPolicies: [{}] },
        wait: 480000,
      },
      {
        apply: {
          disruption: {
            leader: {
              check: { webhook: "https://ops.example.com/role" },
              stepDown: { http: { port: 8008, path: "/state" } },
            },
          },
          management: { writeConnectionSecretTo: "app-links" },
        },
        wait: 5000,
      },
      {
        faultRates: {
          lostMessage: 0.1,
          repeatedMessage: 0.1,
          lateMessage: 0.1,
          stall: 0.02,
          computeError: 0.05,
          lostReply: 0.5,
        },
      },
      {
        apply: {
          manager: {
            instanceTemplate: "sick-2",
            updatePolicy: { type: "PROACTIVE" },
            targetStoppedSize: 2,
            allInstancesConfig: { properties: { labels: { tier: "5" } } },
          },
        },
        flags: { ignoreFreeze: true },
        wait: 7246,
      },
      { apply: { manager: { instanceTemplate: "buggy-8", allInstancesConfig: null } }, flags: { ignoreFreeze: true } },
      { send: { type: "instance.edit", instances: { "app-x70s": {} } }, wait: 420000 },
      { send: { type: "rollout.pause" } },
    ],
    { seed: 1094536 },
  ],
  [
    "an address that is named just after the config was sent may be lost",
    [
      {
        group: "us-central1/app",
        exists: { targetSize: 4, instanceTemplate: "good-0", autoHealingPolicies: [{}] },
        wait: 480000,
      },
      {
        apply: {
          manager: { instanceTemplate: "good-0", updatePolicy: { type: "PROACTIVE" } },
          instances: {
            "app-jbh0": {
              preservedState: {
                disks: { data: { source: "zones/us-central1-b/disks/app-jbh0-data" } },
                internalIPs: { nic0: {} },
              },
            },
          },
        },
        wait: 5000,
      },
      { apply: { instances: { "app-jbh0": { preservedState: { internalIPs: null } } } }, wait: 13484 },
      { send: { type: "instance.edit", instances: { "app-jbh0": { preservedState: { internalIPs: { nic0: {} } } } } } },
    ],
    { seed: 1125364, operationSeconds: 15 },
  ],
])("%s", async (_title, moves, conditions = {}) => {
  const outcome = await replay({ seed: 1, ...conditions, moves });

  expect(outcome.violation).toBeUndefined();
  expect(Object.keys(outcome.tally).filter((kind) => kind.startsWith("refused"))).toEqual([]);
});
