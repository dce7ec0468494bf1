import { describe, expect, test } from "vitest";
import { propose } from "../../../shared/decide/stages/propose.ts";
import { want } from "../../../shared/decide/stages/want.ts";
import { digest } from "../../../shared/model/digest.ts";
import {
  DELETING,
  deepFreeze,
  direct,
  ended,
  factsOf,
  forward,
  instance,
  NOW,
  PAUSED,
  returning,
  STATEFUL,
  standing,
  UNHEALTHY,
  V1,
  V2,
  version,
  vm,
  vmsOn,
  withRole,
} from "../../support/stages.ts";

function proposed(situation) {
  const facts = factsOf(situation);
  return propose(deepFreeze(want(facts)), facts);
}

/** Such as `deleteInstances web-2`, or `patch for rollout.abort`. */
const callsIn = ({ proposals }) =>
  proposals.map(({ call, orders = [], serves }) =>
    [call.method, ...orders, ...(serves ? ["for", serves] : [])].join(" "),
  );
const obstaclesIn = ({ obstacles }) =>
  obstacles.filter(({ reason }) => reason !== "WaveInProgress").map(({ kind, reason }) => `${kind} ${reason}`);
const rememberedIntent = ({ memory }) => Object.assign({}, ...memory.map(({ intent }) => intent));

const REFUSED = ["refusal NeedsAllowDestroy"];
const REPORT_ONLY = { management: { drift: "report" } };
const RESIZED = { vms: vmsOn(V1, V1), live: { size: { confirmed: digest({ total: 3, running: 3 }) } } };
const named = (one) => ({ instances: { "web-0": one } });
const ordered = (rollout, fields = {}) => ({ current: rollout({ strategy: "ordered", ...fields }), begun: true });
const steeredTo = (template) => ({
  versions: [version(template)],
  updatePolicy: { type: "OPPORTUNISTIC", replacementMethod: "RECREATE", maxSurge: { fixed: 0 } },
});

// Each row: the rule, the situation, every call that is proposed, and every obstacle.
const ROWS = {
  "a group": [
    ["at rest needs nothing", {}, [], []],
    ["that is not there is made", { manager: null, live: { exists: undefined } }, ["insert"], []],
    [
      "is not made without Create",
      { manager: null, spec: { management: { policies: ["Observe", "Update"] } } },
      [],
      ["refusal GroupNotFound"],
    ],
    ["is not made again where drift is only reported", { manager: null, spec: REPORT_ONLY }, [], []],
    ["is deleted", { intent: DELETING }, ["delete"], []],
    ["that is gone needs no delete", { intent: DELETING, manager: null }, [], []],
    ["is patched where a field differs", { spec: { manager: { description: "new" } } }, ["patch"], []],
    ["is resized where its size has drifted", RESIZED, ["resize"], []],
    ["keeps a drifted size that is only reported", { ...RESIZED, spec: REPORT_ONLY }, [], []],
    [
      "is resized for an override",
      { intent: { override: { at: 1, until: NOW + 1, size: 5 } } },
      ["resize for schedule.override"],
      [],
    ],
    [
      "that is paused still has its calls proposed, for the gate to hold",
      { intent: PAUSED, vms: vmsOn(V1) },
      ["resize"],
      [],
    ],
  ],
  "a rollout": [
    ["that is direct patches its template in", { current: direct() }, ["patch"], []],
    [
      "that is proportional only steers the group",
      { current: forward(), begun: true },
      ["patch for rollout.start"],
      [],
    ],
    [
      "that is ordered gives the group its template first",
      { ...ordered(forward), manager: steeredTo(V1) },
      ["patch for rollout.start"],
      [],
    ],
    [
      "then updates one VM",
      { ...ordered(forward, { wanted: 2 }), manager: steeredTo(V2) },
      ["applyUpdatesToInstances web-0 for rollout.start"],
      [],
    ],
    [
      "updates none while another VM is down",
      {
        ...ordered(forward, { wanted: 2 }),
        manager: steeredTo(V1),
        vms: [vm("web-0"), vm("web-1"), vm("web-2", V2, UNHEALTHY)],
      },
      [],
      ["wait DisruptionBudget"],
    ],
    [
      "updates none while it is held",
      { ...ordered(forward, { standing: standing("paused") }), manager: steeredTo(V1) },
      [],
      [],
    ],
    [
      "that is returning updates only the VMs that it changed",
      { ...ordered(returning), manager: steeredTo(V1), vms: vmsOn(V1, V2, V1) },
      ["applyUpdatesToInstances web-1 for rollout.abort"],
      [],
    ],
    [
      "never steers the group to a template that is gone",
      { ...ordered(returning), manager: steeredTo(V2), templates: { [V1]: null } },
      [],
      [],
    ],
    ["that has ended needs nothing", { current: ended(), stable: V2, manager: { versions: [version(V2)] } }, [], []],
  ],
  "a named instance": [
    [
      "that is pending is made",
      { intent: named(instance("pending")), vms: [vm("web-1"), vm("web-2")] },
      ["createInstances"],
      [],
    ],
    [
      "has its config written",
      { intent: named(instance("pending")), vms: withRole("replica") },
      ["updatePerInstanceConfigs"],
      [],
    ],
    [
      "has it applied",
      { intent: named(instance("pending")), vms: withRole("leader", "UNAPPLIED") },
      ["applyUpdatesToInstances"],
      [],
    ],
    [
      "waits for a rollout",
      {
        ...ordered(forward, { standing: standing("paused") }),
        manager: steeredTo(V1),
        intent: named(instance("pending")),
        vms: withRole("replica"),
      },
      [],
      [],
    ],
    ["that is in effect needs nothing", { intent: named(instance("inEffect")), vms: withRole("leader") }, [], []],
    [
      "that is being removed loses its config",
      { intent: named(instance("removing", { removal: "removeStateLater" })), vms: withRole("leader") },
      ["deletePerInstanceConfigs"],
      [],
    ],
    [
      "is not deleted without a grant",
      { intent: named(instance("removing", { removal: "deleteInstance" })), vms: withRole("leader") },
      [],
      REFUSED,
    ],
    [
      "is deleted with one",
      { intent: named(instance("removing", { removal: "deleteInstance", mayDestroy: true })), vms: withRole("leader") },
      ["deleteInstances web-0"],
      [],
    ],
    [
      "that was removed needs nothing",
      { intent: named(instance("removed", { removal: "deleteInstance" })), vms: withRole("replica") },
      [],
      [],
    ],
  ],
  "a stateful disk": [
    ["is not made deletable without a grant", doomingDisks({}), [], REFUSED],
    ["is made deletable with one", doomingDisks({ mayDestroy: true }), ["patch"], []],
    ["is not made deletable on a grant for the size", doomingDisks({ mayShrink: { kind: "any" } }), [], REFUSED],
  ],
};

function doomingDisks(intent) {
  const statefulPolicy = { preservedState: { disks: { data: { autoDelete: "ON_PERMANENT_INSTANCE_DELETION" } } } };
  return { manager: STATEFUL, spec: { manager: { statefulPolicy } }, intent };
}

describe.each(Object.entries(ROWS))("%s", (_subject, rows) => {
  test.each(rows)("%s", (_rule, situation, calls, obstacles) => {
    const findings = proposed(situation);
    expect([callsIn(findings), obstaclesIn(findings)]).toEqual([calls, obstacles]);
  });
});

describe("a stateful group with two VMs too many", () => {
  const spec = { manager: { targetSize: 1 }, disruption: { maxUnavailable: 3 } };
  const names = (...list) => ({ kind: "named", names: list });
  const drifted = { size: { confirmed: digest({ total: 1, running: 1 }) } };

  test.each([
    ["loses none without a grant", undefined, {}, [], REFUSED, undefined],
    [
      "loses both on a grant for any, which then names them",
      { kind: "any" },
      {},
      ["deleteInstances web-2 web-1"],
      [],
      names("web-2", "web-1"),
    ],
    [
      "loses as many as a grant counts",
      { kind: "count", count: 1 },
      {},
      ["deleteInstances web-2"],
      REFUSED,
      names("web-2"),
    ],
    ["loses only those that a grant names", names("web-0"), {}, ["deleteInstances web-0"], REFUSED, names("web-0")],
    ["loses none, and its grant, when they are drift", { kind: "any" }, drifted, [], REFUSED, undefined],
  ])("%s", (_rule, mayShrink, live, calls, obstacles, grantAfter) => {
    const findings = proposed({ manager: STATEFUL, spec, live, intent: { mayShrink } });
    expect([callsIn(findings), obstaclesIn(findings)]).toEqual([calls, obstacles]);
    expect(rememberedIntent(findings)).toHaveProperty("mayShrink", grantAfter);
  });
});

describe("once nothing is left to do", () => {
  test.each([
    ["the grant for fields ends", { intent: { mayDestroy: true } }, "mayDestroy", undefined],
    ["the grant for the size ends", { intent: { mayShrink: { kind: "any" } } }, "mayShrink", undefined],
  ])("%s", (_rule, situation, field, value) => {
    expect(rememberedIntent(proposed(situation))).toHaveProperty(field, value);
  });

  test.each([["but not before: the grant for fields", doomingDisks({ mayDestroy: true }), "mayDestroy"]])(
    "%s",
    (_rule, situation, field) => {
      expect(Object.keys(rememberedIntent(proposed(situation)))).not.toContain(field);
    },
  );
});
