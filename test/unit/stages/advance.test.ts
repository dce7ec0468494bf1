import { describe, expect, test } from "vitest";
import { advance } from "../../../shared/decide/stages/advance.ts";
import { DAY, MINUTE } from "../../../shared/time/duration.ts";
import {
  ABORT,
  cause,
  clock,
  DELETING,
  deepFreeze,
  direct,
  ended,
  forward,
  instance,
  NOW,
  PAUSED,
  pending,
  recordOf,
  returning,
  STATEFUL,
  STEPS,
  snapshotOf,
  standing,
  UNHEALTHY,
  V1,
  V2,
  version,
  vm,
  vmsOn,
  withRole,
} from "../../support/stages.ts";

const advanced = (situation) =>
  advance(recordOf(situation), snapshotOf(situation), NOW, deepFreeze(situation.trace)).record;

const WITH_STEPS = { rollout: { steps: STEPS } };
const FREEZE = { rollout: { freeze: [{ start: "0 11 * * *", duration: "2h" }] } };
const CHECKED = { rollout: { checks: [{ name: "smoke", webhook: "https://ops.example.com/smoke" }] } };
const ONE_CANARY = { begun: true, vms: vmsOn(V2, V1, V1), manager: { versions: [version(V1), version(V2, 1)] } };
const SICK_CANARY = { ...ONE_CANARY, vms: [vm("web-0", V2, UNHEALTHY), vm("web-1"), vm("web-2")] };
const ALL_ON_V2 = { vms: vmsOn(V2, V2, V2), manager: { versions: [version(V2)] } };
const longSick = { canaries: { "web-0": { restarts: 0, ailing: true, unreadySince: NOW - 10 * MINUTE } } };
const baked = (bakedMs, running = true) => ({ kind: "bake", bakedMs, running });
const almostOverdue = clock({ stalledMs: 20 * MINUTE - 1, mostReady: 3, mostRunning: 3 });
const held = (kind, reason) => ({ standing: { kind, reason } });

describe("a rollout", () => {
  // Each row: the rule, the situation, what the rollout then holds, and all that is announced.
  const ROWS = {
    pending: [
      ["goes direct without a rollout block", { current: pending() }, { state: "direct", progress: { steps: [] } }, []],
      [
        "goes forward, proportionally, with one",
        { current: pending(), spec: WITH_STEPS },
        { state: "forward", strategy: "proportional" },
        ["started"],
      ],
      [
        "goes forward in order in a stateful group",
        { current: pending(), spec: WITH_STEPS, manager: STATEFUL },
        { state: "forward", strategy: "ordered" },
        ["started"],
      ],
      [
        "keeps a pause that came before its first pass",
        { current: pending({ controls: { hold: cause("PausedByUser") } }), spec: WITH_STEPS },
        { state: "forward", ...held("paused", "PausedByUser") },
        ["started", "paused"],
      ],
      [
        "ends at once where the VMs already run its template",
        { current: pending(), spec: WITH_STEPS, ...ALL_ON_V2 },
        { state: "ended", strategy: "direct" },
        [],
      ],
      [
        "returns when it releases the stable template over canaries",
        { current: pending({ template: V1 }), ...ONE_CANARY },
        { state: "returning", standing: { kind: "moving" } },
        ["started"],
      ],
      ["stays pending while the group is not there", { current: pending(), manager: null }, { state: "pending" }, []],
      [
        "stays pending while the group is being deleted",
        { current: pending(), intent: DELETING },
        { state: "pending" },
        [],
      ],
    ],
    direct: [
      ["waits until the group has its template", { current: direct() }, { state: "direct" }, []],
      [
        "ends then, whatever the VMs run",
        { current: direct(), manager: { versions: [version(V2)] } },
        { state: "ended", result: { kind: "success", reason: "TemplateSet" } },
        [],
      ],
      [
        "takes up steps that the manifest has gained",
        { current: direct(), spec: WITH_STEPS },
        { state: "forward", progress: { steps: STEPS } },
        ["started"],
      ],
    ],
    forward: [
      [
        "stays at a canary step until its VM is ready",
        { current: forward(), ...SICK_CANARY },
        { progress: { step: 0 }, ...held("moving", "Updating") },
        [],
      ],
      [
        "then begins to bake",
        { current: forward(), ...ONE_CANARY },
        { progress: { step: 1 }, wait: baked(0) },
        ["step"],
      ],
      [
        "bakes for the time that it watched",
        { current: forward({ step: 1, wait: baked(5000) }), ...ONE_CANARY },
        { wait: baked(15_000) },
        [],
      ],
      [
        "bakes for no time that nobody watched",
        {
          current: forward({ step: 1, wait: baked(5000), deadline: clock({ watchedAt: NOW - 10 * MINUTE }) }),
          ...ONE_CANARY,
        },
        { wait: baked(5000) },
        [],
      ],
      [
        "bakes afresh once a canary has restarted",
        {
          current: forward({ step: 1, wait: baked(5000), canaries: { "web-0": { restarts: 0, boot: "earlier" } } }),
          ...ONE_CANARY,
        },
        { wait: baked(0) },
        [],
      ],
      [
        "opens the gate after the bake",
        { current: forward({ step: 1, wait: baked(5 * MINUTE - 1) }), ...ONE_CANARY },
        { progress: { step: 2 }, wait: { kind: "approval", openedAt: NOW } },
        ["step", "awaitingApproval"],
      ],
      [
        "stays at an open gate",
        {
          current: forward({ step: 2, standing: standing("gate"), wait: { kind: "approval", openedAt: 5 } }),
          ...ONE_CANARY,
        },
        { progress: { step: 2 }, wait: { openedAt: 5 } },
        [],
      ],
      [
        "succeeds once every VM is ready on its template",
        { current: forward({ step: 3 }), begun: true, ...ALL_ON_V2 },
        { state: "ended", result: { kind: "success" } },
        ["succeeded"],
      ],
      [
        "does not succeed while the group has two versions",
        { current: forward({ step: 3 }), ...ONE_CANARY, vms: ALL_ON_V2.vms },
        { state: "forward" },
        [],
      ],
      [
        "waits for a check's first verdict",
        { current: forward(), spec: CHECKED, ...ONE_CANARY },
        held("moving", "Checking"),
        [],
      ],
      [
        "moves on when it passes",
        {
          current: forward(),
          spec: CHECKED,
          ...ONE_CANARY,
          answers: { "check/smoke": [{ kind: "http", status: 200 }] },
        },
        { progress: { step: 1 } },
        ["step"],
      ],
      [
        "rolls back when it fails",
        {
          current: forward(),
          spec: CHECKED,
          ...ONE_CANARY,
          answers: { "check/smoke": [{ kind: "http", status: 400 }] },
        },
        { state: "returning", rollback: { kind: "failure", reason: "CheckFailed" } },
        ["failed", "rollingBack"],
      ],
      [
        "needs no verdict once it is forced",
        { current: forward({ step: 3, controls: { forced: true } }), spec: CHECKED, begun: true, ...ALL_ON_V2 },
        { state: "ended" },
        ["succeeded"],
      ],
      [
        "rolls back for an unhealthy canary",
        { current: forward(longSick), ...SICK_CANARY },
        { state: "returning", rollback: { reason: "CanaryUnhealthy" } },
        ["failed", "rollingBack"],
      ],
      [
        "pauses for one in a stateful group",
        { current: forward(longSick), ...SICK_CANARY, manager: STATEFUL },
        { state: "forward", controls: { hold: { reason: "CanaryUnhealthy" } } },
        ["failed", "paused"],
      ],
      [
        "pauses at a deadline that is not the release's fault",
        { current: forward({ deadline: almostOverdue }), begun: true },
        { state: "forward", ...held("paused", "DeadlineExceeded") },
        ["paused"],
      ],
      [
        "is held, and pinned, in a paused group",
        { current: forward({ step: 1, wait: baked(5000) }), ...ONE_CANARY, intent: PAUSED },
        { ...held("paused", "GroupPaused"), pinned: 1, wait: baked(5000, false) },
        ["paused"],
      ],
      [
        "is held without Update",
        { current: forward(), spec: { management: { policies: ["Observe"] } } },
        held("notPermitted", "NotPermitted"),
        ["paused"],
      ],
      [
        "is held without a rollback target",
        { current: forward(), templates: { [V1]: null } },
        held("paused", "NoRollbackTarget"),
        ["paused"],
      ],
      [
        "is held without its own template",
        { current: forward(), templates: { [V2]: null } },
        held("paused", "UnknownTemplate"),
        ["paused"],
      ],
      [
        "is held, and loses its bake, while the group sleeps",
        {
          current: forward({ step: 1, wait: baked(5000) }),
          ...ONE_CANARY,
          manager: {},
          vms: [],
          intent: { override: { at: 1, until: NOW + 1, size: 0 } },
        },
        { ...held("asleep", "Asleep"), wait: { kind: "none" } },
        ["held"],
      ],
      ["is held by a freeze", { current: forward(), spec: FREEZE }, held("frozen", "Frozen"), ["held"]],
      [
        "ignores a freeze if it was told to",
        { current: forward({ controls: { ignoreFreeze: true } }), spec: FREEZE },
        held("moving", "Updating"),
        [],
      ],
      [
        "rolls a bad release back in a freeze",
        { current: forward(longSick), spec: FREEZE, ...SICK_CANARY },
        { state: "returning" },
        ["held", "failed", "rollingBack"],
      ],
      [
        "goes on once nothing holds it",
        { current: forward({ standing: standing("frozen"), pinned: 0 }), begun: true },
        { ...held("moving", "Updating"), pinned: undefined },
        ["resumed"],
      ],
    ],
    returning: [
      [
        "goes on while a VM has the new template",
        { current: returning(), ...ONE_CANARY, manager: {} },
        { state: "returning", ...held("moving", "Aborted") },
        [],
      ],
      [
        "goes on while a VM is not yet ready",
        { current: returning(), begun: true, vms: [vm("web-0", V1, UNHEALTHY)] },
        { state: "returning" },
        [],
      ],
      ["ends as rolled back", { current: returning(), begun: true }, { state: "ended", result: ABORT }, ["rolledBack"]],
      [
        "ends as a success if it released the stable template",
        { current: returning({ template: V1, rollback: undefined }), begun: true },
        { state: "ended", result: { kind: "success" } },
        ["succeeded"],
      ],
      [
        "waits for no VM if it never changed one",
        { current: returning({ strategy: "direct" }), vms: [vm("web-0", V1, UNHEALTHY)] },
        { state: "ended", result: ABORT },
        [],
      ],
      [
        "stalls at the deadline",
        { current: returning({ deadline: almostOverdue }), ...ONE_CANARY },
        { state: "returning", ...held("stalled", "RollbackStalled") },
        ["failed"],
      ],
      [
        "is held by a pause that came after it",
        { current: returning({ steeredAt: 0 }), ...ONE_CANARY, intent: PAUSED },
        held("paused", "GroupPaused"),
        ["paused"],
      ],
      [
        "passes a pause that came before it",
        { current: returning({ steeredAt: 2 }), ...ONE_CANARY, intent: PAUSED },
        held("moving", "Aborted"),
        [],
      ],
      ["passes a freeze", { current: returning(), ...ONE_CANARY, spec: FREEZE }, held("moving", "Aborted"), []],
      [
        "leaves a sleeping VM until it wakes",
        {
          current: returning(),
          begun: true,
          vms: [vm("web-0", V2, { pool: "stopped", ready: false })],
          live: { asleep: ["web-0"] },
        },
        held("asleep", "Asleep"),
        ["held"],
      ],
    ],
    ended: [
      [
        "stays as it is, whatever the VMs do",
        { current: ended(ABORT), ...SICK_CANARY, begun: undefined },
        ended(ABORT),
        [],
      ],
    ],
  };

  describe.each(Object.entries(ROWS))("that is %s", (state, rows) => {
    test.each(rows)("%s", (_rule, situation, rollout, events) => {
      expect(situation.current.state).toBe(state);
      const { rollouts, outbox } = advanced(situation);
      expect(rollouts.current).toMatchObject(rollout);
      expect(outbox.events.map(({ type }) => type.replace("rollout.", ""))).toEqual(events);
    });
  });

  test.each([
    ["has begun once a step wants VMs", { current: forward() }, true, V1],
    [
      "has not begun at a gate before the first canary",
      { current: forward({ steps: [{ approve: true }] }) },
      undefined,
      V1,
    ],
    [
      "becomes the rollback target by succeeding",
      { current: forward({ step: 3 }), begun: true, ...ALL_ON_V2 },
      undefined,
      V2,
    ],
    ["leaves the rollback target alone when rolled back", { current: returning(), begun: true }, undefined, V1],
  ])("%s", (_rule, situation, begun, stable) => {
    const { rollouts } = advanced(situation);
    expect([rollouts.begun, rollouts.stable.template]).toEqual([begun, stable]);
  });

  test("does not get past a step that this release does not know", () => {
    const current = forward({ steps: [{ canary: 1 }, { soak: "1h" }] });
    const { rollouts, outbox } = advanced({ current, ...ONE_CANARY });
    expect(rollouts.current).toMatchObject({ progress: { step: 1 }, wait: { kind: "approval" } });
    expect(outbox.events[0].message).toContain('{"soak":"1h"}, a step that this Drover does not know');
  });
});

describe("a named instance", () => {
  const removing = (removal) => instance("removing", { removal });
  const removed = (ageMs) => instance("removed", { removal: "deleteInstance", at: NOW - ageMs });

  test.each([
    ["is pending until its VM exists", instance("pending"), { vms: [] }, "pending"],
    ["is pending while its config differs", instance("pending"), { vms: withRole("replica") }, "pending"],
    [
      "is pending while its config is unapplied",
      instance("pending"),
      { vms: withRole("leader", "UNAPPLIED") },
      "pending",
    ],
    ["is in effect once seen as asked", instance("pending"), { vms: withRole("leader") }, "inEffect"],
    ["stays in effect when it drifts", instance("inEffect"), { vms: withRole("replica") }, "inEffect"],
    ["is pending again in a group that is made again", instance("inEffect"), { manager: null }, "pending"],
    ["is being removed while it has a config", removing("removeStateLater"), { vms: withRole("leader") }, "removing"],
    ["is removed once its config is gone", removing("removeStateLater"), {}, "removed"],
    ["is being removed while a VM that should go exists", removing("deleteInstance"), {}, "removing"],
    ["is removed once that VM is gone", removing("deleteInstance"), { vms: [] }, "removed"],
    ["is remembered while an older command may arrive", removed(7 * DAY), {}, "removed"],
    ["is forgotten after that", removed(7 * DAY + 1), {}, undefined],
  ])("%s", (_rule, before, situation, state) => {
    const { intent } = advanced({ ...situation, intent: { instances: { "web-0": before } } });
    expect(intent.instances["web-0"]?.state).toBe(state);
  });

  test("loses its grant with the change that it came with", () => {
    const instances = { "web-0": instance("pending", { mayDestroy: true }) };
    expect(advanced({ intent: { instances }, vms: withRole("leader") }).intent.instances["web-0"]).toEqual(
      instance("inEffect"),
    );
  });
});

describe("the last call", () => {
  const action = {
    requestId: "first",
    method: "resize",
    digest: "call",
    summary: "resize",
    decidedAt: 5,
    orderedAt: 5,
    sendBy: 6,
  };
  const done = { name: "op", status: "DONE" };

  test.each([
    ["was accepted if its operation is done", { operation: "op" }, { operation: done }, { outcome: "accepted" }],
    [
      "failed if that has an error",
      { operation: "op" },
      { operation: { ...done, error: { errors: [{ code: "QUOTA" }] } } },
      { outcome: "failed", reason: "QUOTA" },
    ],
    ["is no success if that has vanished", { operation: "op" }, {}, { outcome: "unknown", reason: "OperationLost" }],
    [
      "is repeated under its id if it got no answer",
      {},
      { candidates: [] },
      { outcome: "unknown", repeat: { requestId: "first" } },
    ],
    [
      "waits for the next minute if it was throttled",
      { error: { status: 429 } },
      {},
      { outcome: "throttled", notBefore: NOW + MINUTE },
    ],
  ])("%s", (_rule, sent, trace, attempt) => {
    const { calls } = advanced({ calls: { action: { ...action, ...sent } }, trace });
    expect(calls.action).toBeUndefined();
    expect(calls.attempts.call).toMatchObject(attempt);
  });

  test("stays in flight for a plan, which has no trace of it", () => {
    expect(advanced({ calls: { action } }).calls.action).toEqual(action);
  });
});

describe("what is known of a group that someone else deleted", () => {
  const live = { asleep: ["web-0"], size: { borrowed: 3 } };

  test.each([
    ["is forgotten when it will be made again", {}, { creating: true, asleep: [] }],
    ["is kept where drift is only reported", { spec: { management: { drift: "report" } } }, live],
    ["is kept in a paused group", { intent: PAUSED }, live],
    ["is kept without Create", { spec: { management: { policies: ["Observe", "Update"] } } }, live],
  ])("%s", (_rule, situation, known) => {
    expect(advanced({ ...situation, live, manager: null }).live).toMatchObject(known);
  });
});

test.each([
  ["a restart begins with every running VM", {}, { "web-0": "first", "web-1": "first", "web-2": "first" }],
  [
    "a restart is over for a VM that has started again",
    { pending: { "web-0": "earlier", "web-1": "first" } },
    { "web-1": "first" },
  ],
  ["a restart ends with its last VM", { pending: { "web-0": "earlier" } }, undefined],
])("%s", (_rule, restart, left) => {
  expect(advanced({ intent: { restart: { at: 1, ...restart } } }).intent.restart?.pending).toEqual(left);
});

test.each([
  ["is over once the size that it displaced is back", vmsOn(V1, V1, V1), true],
  ["is not over before that", vmsOn(V1), undefined],
])("an override that has run out %s", (_rule, vms, restored) => {
  const override = { at: 1, until: NOW, size: 1 };

  expect(advanced({ intent: { override }, vms }).intent.override.restored).toBe(restored);
});
