import { expect, test } from "vitest";
import { gate } from "../../../shared/decide/stages/gate.ts";
import { DELETING, deepFreeze, factsOf, PAUSED } from "../../support/stages.ts";

const policies = (...allowed) => ({ management: { policies: ["Observe", ...allowed] } });
const CREATING = { creating: true };

test.each([
  ["a call goes", {}, undefined, "go"],
  ["a pause holds it", { intent: PAUSED }, undefined, "paused"],
  ["a pause that was lifted does not", { intent: { pause: { at: 1, paused: false } } }, undefined, "go"],
  ["an abort passes a pause", { intent: PAUSED }, "rollout.abort", "go"],
  ["halting a rollout passes a pause", { intent: PAUSED }, "rollout.pause", "go"],
  ["an override passes a pause", { intent: PAUSED }, "schedule.override", "go"],
  ["a release does not pass a pause", { intent: PAUSED }, "rollout.start", "paused"],
  ["a delete does not pass a pause", { intent: { ...PAUSED, ...DELETING } }, undefined, "paused"],
  ["a call goes with Update", { spec: policies("Update") }, undefined, "go"],
  ["a call is held without Update", { spec: policies("Create", "Delete") }, undefined, "notPermitted"],
  ["so is an abort", { spec: policies() }, "rollout.abort", "notPermitted"],
  ["so is an override in a paused group", { spec: policies(), intent: PAUSED }, "schedule.override", "notPermitted"],
  ["setting up a new group needs only Create", { spec: policies("Create"), live: CREATING }, undefined, "go"],
  ["or Update", { spec: policies("Update"), live: CREATING }, undefined, "go"],
  ["and is held with neither", { spec: policies("Delete"), live: CREATING }, undefined, "notPermitted"],
  ["a delete needs no Update", { spec: policies("Delete"), intent: DELETING }, undefined, "go"],
  ["a pause is named before a policy", { spec: policies(), intent: PAUSED }, undefined, "paused"],
])("%s", (_rule, situation, serves, result) => {
  const proposal = deepFreeze({ kind: "size", summary: "resize", call: { method: "resize", size: 5 }, serves });
  expect(gate(proposal, factsOf(situation))).toMatchObject(
    result === "go" ? { kind: "go" } : { kind: "held", by: result },
  );
});
