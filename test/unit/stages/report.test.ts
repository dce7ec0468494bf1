import { expect, test } from "vitest";
import { combine, obstacle } from "../../../shared/decide/group/findings.ts";
import { report } from "../../../shared/decide/stages/report.ts";
import { want } from "../../../shared/decide/stages/want.ts";
import { MINUTE, SECOND } from "../../../shared/time/duration.ts";
import {
  ABORT,
  DELETING,
  deepFreeze,
  direct,
  ended,
  factsOf,
  forward,
  NOW,
  PAUSED,
  returning,
  standing,
  UNHEALTHY,
  V1,
  V2,
  vm,
  vmsOn,
} from "../../support/stages.ts";

/** `found` stands for what the earlier stages found. */
function reported({ found, sent, outsideChange, ...situation }) {
  const facts = factsOf(situation);
  return report(facts, deepFreeze({ wanted: want(facts), findings: combine(found), sent, outsideChange }));
}

const TO_DO = { changes: [{ resource: "manager", action: "update", summary: "change description" }] };
const RESIZING = { changes: [{ resource: "size", action: "update", summary: "resize" }] };
const DRIFT = { drift: [{ path: "manager.description", from: "theirs", to: "ours" }] };
const ONE_DOWN = { vms: [vm("web-0", V1, UNHEALTHY), vm("web-1")] };
const action = { method: "patch", digest: "call", summary: "change description" };
const blocked = (kind) => ({ ...TO_DO, ...obstacle(kind, "InTheWay", "something is in the way") });
const rolling = (rollout, kind) => ({ current: rollout({ standing: standing(kind, "Standing") }), begun: true });
const shown = (reason) => ({ conditions: [{ type: "Synced", status: "False", reason, message: "" }] });
const stuck = { progressAt: NOW - 20 * MINUTE };

test.each([
  ["at rest", {}, "settled", "Synced"],
  ["with a call in flight", { calls: { action }, found: TO_DO }, "working", "Applying"],
  ["with work left", { found: TO_DO }, "working", "Pending"],
  ["that must wait", { found: blocked("wait") }, "working", "InTheWay"],
  ["on hold", { found: blocked("hold") }, "held", "InTheWay"],
  ["with a failure", { found: blocked("failure") }, "failed", "InTheWay"],
  ["with a refusal", { found: blocked("refusal") }, "failed", "InTheWay"],
  [
    "that tries a failed call again",
    { calls: { action, attempts: { call: { outcome: "failed" } } }, status: shown("CallFailed") },
    "failed",
    "CallFailed",
  ],
  ["that is paused", { intent: PAUSED, found: TO_DO }, "held", "Paused"],
  [
    "that may not be updated",
    { spec: { management: { policies: ["Observe"] } }, found: TO_DO },
    "settled",
    "NotPermitted",
  ],
  ["with drift that is left alone", { found: DRIFT }, "settled", "Drifted"],
  ["whose VMs are awaited", { ...ONE_DOWN, status: { awaited: "update" } }, "working", "Synced"],
  ["that lost a VM after it had settled", ONE_DOWN, "settled", "Synced"],
  ["whose work has not moved for 20 minutes", { found: TO_DO, status: stuck }, "failed", "TimedOut"],
  ["whose rollout has a deadline of its own", { ...rolling(forward, "moving"), status: stuck }, "working", "Standing"],
  ["with a direct rollout", { current: direct(), found: TO_DO }, "working", "Pending"],
  ["at a gate", rolling(forward, "gate"), "held", "Standing"],
  ["that is resized at a gate", { ...rolling(forward, "gate"), found: RESIZING }, "working", "Standing"],
  ["in a freeze", rolling(forward, "frozen"), "held", "Standing"],
  ["that rolls back in a pause", { ...rolling(returning, "moving"), intent: PAUSED }, "working", "Standing"],
  ["whose rollback has stalled", rolling(returning, "stalled"), "failed", "Standing"],
  ["after an abort", { current: ended(ABORT) }, "settled", "Synced"],
])("the activity of a group %s", (_rule, situation, activity, reason) => {
  const { status } = reported(situation);
  expect([status.activity, status.conditions[1]]).toMatchObject([activity, { type: "Synced", reason }]);
});

const failing = (code) => ({ vms: [vm("web-0", V1, { ready: false, error: { code } })] });

test.each([
  ["is ready when all its VMs are", {}, "True", "Ready"],
  ["is not while one is unhealthy", ONE_DOWN, "False", "VmsNotReady"],
  ["is not while it must be resized", { found: RESIZING }, "False", "Resizing"],
  ["says when Compute has no room", failing("QUOTA_EXCEEDED"), "False", "NoCapacity"],
  ["says when a VM cannot be made", failing("BAD_IMAGE"), "False", "VmFailed"],
  ["says when it is not there", { manager: null }, "False", "NotFound"],
  ["says when it is being deleted", { intent: DELETING }, "False", "Deleting"],
])("a group %s", (_rule, situation, status, reason) => {
  expect(reported(situation).status.conditions[0]).toMatchObject({ type: "Ready", status, reason });
});

const wave = { summary: "update web-0", orders: ["web-0"] };
const known = { drift: { detectedAt: 1, fields: DRIFT.drift } };

test.each([
  ["nothing at rest", {}, []],
  ["the end of awaited work", { status: { awaited: "update" } }, ["group.ready"]],
  ["a failure", { found: blocked("failure") }, ["group.failed"]],
  ["a failure only once", { found: blocked("failure"), status: shown("InTheWay") }, []],
  ["a timeout", { found: TO_DO, status: stuck }, ["group.stuck"]],
  ["drift", { found: DRIFT }, ["group.drifted"]],
  ["drift only once", { found: DRIFT, status: known }, []],
  ["an order", { sent: wave, calls: { action } }, ["instances.ordered"]],
  ["an order only once", { sent: wave, calls: { action, attempts: { call: { outcome: "unknown" } } } }, []],
  ["a new owner of the size", { status: { size: { owner: "override" } } }, ["size.ownerChanged"]],
])("a pass announces %s", (_rule, situation, types) => {
  expect(reported(situation).events.map(({ type }) => type)).toEqual(types);
});

test.each([
  ["never at rest", {}, undefined],
  ["never at a gate, unless the rollout asks", rolling(forward, "gate"), undefined],
  ["soon while it works", { found: TO_DO }, 10 * SECOND],
  ["less often when nothing moves", { found: TO_DO, status: { progressAt: NOW - 8 * MINUTE } }, 2 * MINUTE],
  ["when a feature asks", { found: { lookAgainAt: [NOW + 7] } }, 7],
  ["when an override ends", { intent: { override: { at: 1, until: NOW + MINUTE, size: 3 } } }, MINUTE],
])("Drover looks again %s", (_rule, situation, delay) => {
  expect(reported(situation).dueAt).toBe(delay && NOW + delay);
});

test("status counts the templates, and gives each VM's last reason to wait", () => {
  const waitingFor = [
    ["web-1", "the first"],
    ["web-1", "the last"],
  ];
  const { status } = reported({ vms: vmsOn(V1, V2, V1), found: { waitingFor } });
  expect(status.templatesInUse).toEqual({ v1: 2, v2: 1 });
  expect(status.instances.map((one) => one.waitingFor)).toEqual([undefined, "the last", undefined]);
});

test("drift keeps who caused it, and when it was repaired", () => {
  const outsideChange = { by: "alice@example.com", method: "patch", at: NOW - SECOND };
  const { drift } = reported({ found: DRIFT, outsideChange }).status;
  expect(reported({ status: { drift } }).status.drift).toEqual({
    detectedAt: NOW,
    repairedAt: NOW,
    fields: DRIFT.drift,
    change: outsideChange,
  });
});
