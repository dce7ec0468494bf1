import { expect, test } from "vitest";
import { phaseOf } from "../../../shared/model/rollout-state.ts";
import { ABORT, deepFreeze, direct, ended, forward, pending, returning, standing } from "../../support/stages.ts";

const at = (kind) => ({ standing: standing(kind, "Why") });

test.each([
  ["pending", pending(), "Progressing", "Starting"],
  ["direct", direct(), "Progressing", "Starting"],
  ["moving forward", forward(at("moving")), "Progressing", "Why"],
  ["at a gate", forward(at("gate")), "AwaitingApproval", "Why"],
  ["paused", forward(at("paused")), "Paused", "Why"],
  ["not permitted", forward(at("notPermitted")), "Paused", "Why"],
  ["frozen", forward(at("frozen")), "Frozen", "Why"],
  ["asleep", forward(at("asleep")), "Asleep", "Why"],
  ["rolling back", returning(at("moving")), "RollingBack", "Why"],
  ["releasing the stable template", returning({ ...at("moving"), rollback: undefined }), "Progressing", "Why"],
  ["paused on its way back", returning(at("paused")), "Paused", "Why"],
  ["asleep on its way back", returning(at("asleep")), "Asleep", "Why"],
  ["stalled on its way back", returning(at("stalled")), "Failed", "Why"],
  ["ended by success", ended(standing("success", "Why")), "Succeeded", "Why"],
  ["ended by a failure", ended(standing("failure", "Why")), "RolledBack", "Why"],
  ["ended by an abort", ended(ABORT), "RolledBack", "Aborted"],
  ["ended by an undo", ended(standing("undo", "Why")), "RolledBack", "Why"],
])("the phase of a rollout that is %s", (_state, rollout, phase, reason) => {
  expect(phaseOf(deepFreeze(rollout))).toEqual({ phase, reason, message: expect.any(String) });
});
