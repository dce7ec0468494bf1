import { expect, test } from "vitest";
import { want } from "../../../shared/decide/stages/want.ts";
import { nameOf } from "../../../shared/manifest/links.ts";
import {
  ABORT,
  DELETING,
  direct,
  ended,
  factsOf,
  forward,
  instance,
  NOW,
  PAUSED,
  pending,
  returning,
  STATEFUL,
  standing,
  V1,
  V2,
  vmsOn,
  withRole,
} from "../../support/stages.ts";

const wanted = (situation) => want(factsOf(situation));
const begun = (current) => ({ current, begun: true });
/** Such as `v1 + 1 of v2`. */
const inWords = (versions) =>
  versions
    ?.map(
      ({ instanceTemplate, targetSize }) => `${targetSize ? `${targetSize.fixed} of ` : ""}${nameOf(instanceTemplate)}`,
    )
    .join(" + ");

test.each([
  ["a group that is there is kept", {}, "group"],
  ["one that is not there is made", { manager: null }, "creation"],
  ["a delete outranks keeping it", { intent: DELETING }, "deletion"],
  ["a delete outranks making it", { intent: DELETING, manager: null }, "deletion"],
])("%s", (_rule, situation, kind) => {
  expect(wanted(situation).kind).toBe(kind);
});

test.each([
  ["the stable template between rollouts", {}, "v1", undefined],
  [
    "no template that is left to others",
    { spec: { management: { initOnly: ["manager.instanceTemplate"] } } },
    undefined,
    undefined,
  ],
  ["a pending rollout's template", { current: pending() }, "v2", undefined],
  ["a direct rollout's template", { current: direct() }, "v2", undefined],
  ["the stable template until a forward rollout has begun", { current: forward() }, "v1", undefined],
  ["a proportional step's canaries", begun(forward({ wanted: 2 })), "v1 + 2 of v2", "PROACTIVE"],
  [
    "only the canaries that a held rollout has",
    begun(forward({ wanted: 2, pinned: 1, standing: standing("paused") })),
    "v1 + 1 of v2",
    "OPPORTUNISTIC",
  ],
  ["only the new template in the final step", begun(forward({ step: 3, wanted: 3 })), "v2", "PROACTIVE"],
  ["the stable template between ordered waves", begun(forward({ strategy: "ordered" })), "v1", "OPPORTUNISTIC"],
  [
    "the new template in an ordered final step",
    begun(forward({ strategy: "ordered", step: 3 })),
    "v2",
    "OPPORTUNISTIC",
  ],
  [
    "the stable template while that step is held",
    begun(forward({ strategy: "ordered", step: 3, standing: standing("frozen") })),
    "v1",
    "OPPORTUNISTIC",
  ],
  ["the stable template on a proportional return", begun(returning()), "v1", "PROACTIVE"],
  ["the stable template on an ordered return", begun(returning({ strategy: "ordered" })), "v1", "OPPORTUNISTIC"],
  [
    "the stable template after a rollback, whatever the manifest names",
    { current: ended(ABORT), spec: { manager: { instanceTemplate: "v2" } } },
    "v1",
    undefined,
  ],
  [
    "an opportunistic policy while a named VM is made",
    { intent: { instances: { "web-9": instance("pending") } } },
    "v1",
    "OPPORTUNISTIC",
  ],
])("the group should have %s", (_rule, situation, versions, policy) => {
  const { manager } = wanted(situation);
  expect([inWords(manager.versions), manager.overlay.get("manager.updatePolicy.type")]).toEqual([versions, policy]);
});

test.each([
  ["an ordered wave takes the new template", begun(forward({ strategy: "ordered" })), "v2"],
  ["a held rollout has no wave", begun(forward({ strategy: "ordered", standing: standing("paused") })), undefined],
  ["a return has no wave of the new template", begun(returning({ strategy: "ordered" })), undefined],
])("%s", (_rule, situation, versions) => {
  expect(inWords(wanted(situation).versionsForWave)).toBe(versions);
});

test("a new image is kept out of a group whose boot disks are stateful", () => {
  const bootsFrom = (image) => ({ disks: [{ deviceName: "data", boot: true, image }] });
  const templates = { [V1]: bootsFrom("old"), [V2]: bootsFrom("new") };
  const { manager, refusal } = wanted({ current: direct(), manager: STATEFUL, templates });
  expect([manager.versions, refusal.reason]).toEqual([undefined, "StatefulBootDisk"]);
});

const lunch = (fields) => ({ schedules: [{ name: "lunch", start: "0 11 * * *", duration: "2h", ...fields }] });
const override = (fields) => ({ override: { at: 1, until: NOW + 1, ...fields } });
const UNSIZED = { manager: { targetSize: undefined } };

test.each([
  ["the manifest's", {}, "targetSize", { total: 3, running: 3 }],
  ["nobody's without a targetSize", { spec: UNSIZED }, "none", undefined],
  [
    "nobody's when it is only set at creation",
    { spec: { management: { initOnly: ["manager.targetSize"] } } },
    "none",
    undefined,
  ],
  [
    "the autoscaler's",
    { spec: { ...UNSIZED, autoscaler: { autoscalingPolicy: { maxNumReplicas: 5 } } } },
    "autoscaler",
    undefined,
  ],
  ["an open window's", { spec: lunch({ size: 1 }) }, "schedule", { total: 1, running: 1 }],
  [
    "kept in standby when the window says so",
    { spec: lunch({ standby: "stop" }) },
    "schedule",
    { total: 3, running: 0 },
  ],
  [
    "kept in standby in a stateful group",
    { spec: lunch({ size: 1 }), manager: STATEFUL },
    "schedule",
    { total: 3, running: 1 },
  ],
  [
    "an override's, above a window's",
    { spec: lunch({ size: 1 }), intent: override({ size: 5 }) },
    "override",
    { total: 5, running: 5 },
  ],
  [
    "the manifest's once the override has run out",
    { intent: override({ size: 5, until: NOW }) },
    "targetSize",
    { total: 3, running: 3 },
  ],
  [
    "what it was before, where the manifest has none",
    { spec: UNSIZED, live: { size: { borrowed: 7 } } },
    "none",
    { total: 7, running: 7 },
  ],
])("the size is %s", (_rule, situation, owner, counts) => {
  const { goal } = wanted(situation).size;
  expect([goal.owner, goal.counts]).toEqual([owner, counts]);
});

test.each([
  ["an override in force", override({ size: 5 }), "schedule.override"],
  ["an override that has ended, until the size is back", override({ until: 1 }), "schedule.override"],
  ["an override that was cleared, until the size is back", override({ until: 0 }), "schedule.clear"],
  ["no command after that", override({ until: 0, restored: true }), undefined],
])("a resize serves %s", (_rule, intent, serves) => {
  expect(wanted({ intent }).size.serves).toBe(serves);
});

const DRIFTED = { vms: withRole("replica") };

test.each([
  ["a pending instance with no VM is made", instance("pending"), { vms: vmsOn() }, ["create"], 0],
  ["a pending instance that differs is written", instance("pending"), DRIFTED, ["write"], 0],
  ["a written config is applied", instance("pending"), { vms: withRole("leader", "UNAPPLIED") }, ["apply"], 0],
  ["an instance in effect needs nothing", instance("inEffect"), { vms: withRole("leader") }, [], 0],
  ["its drift is repaired", instance("inEffect"), DRIFTED, ["write"], 1],
  [
    "its drift is only reported if the manifest says so",
    instance("inEffect"),
    { ...DRIFTED, spec: { management: { drift: "report" } } },
    [],
    1,
  ],
  ["its drift is only reported in a paused group", instance("inEffect"), { ...DRIFTED, intent: PAUSED }, [], 1],
  [
    "an instance being removed loses its config",
    instance("removing", { removal: "removeStateNow" }),
    DRIFTED,
    ["erase"],
    0,
  ],
  [
    "an instance being deleted loses its VM",
    instance("removing", { removal: "deleteInstance" }),
    DRIFTED,
    ["delete"],
    0,
  ],
  [
    "a removed instance has no say over a VM of its name",
    instance("removed", { removal: "deleteInstance" }),
    DRIFTED,
    [],
    0,
  ],
])("%s", (_rule, one, situation, needs, drifted) => {
  const { open, found } = wanted({
    ...situation,
    intent: { ...situation.intent, instances: { "web-0": one } },
  }).configs;
  expect([open.map(({ next }) => next), found.drift.length]).toEqual([needs, drifted]);
});

test.each([
  ["a VM may be made between rollouts", {}, true],
  ["none is made before a direct rollout's template is in place", { current: direct() }, false],
])("%s", (_rule, situation, mayCreateVms) => {
  expect(wanted(situation).mayCreateVms).toBe(mayCreateVms);
});
