import { expect, test } from "vitest";
import { gate } from "../../../shared/decide/stages/gate.ts";
import { want } from "../../../shared/decide/stages/want.ts";
import { ZONE } from "../../support/manifests.ts";
import { factsOf, instance, withRole } from "../../support/stages.ts";

const deleting = (...names) => ({
  method: "deleteInstances",
  instances: names.map((name) => `zones/${ZONE}/instances/${name}`),
});
const sized = (targetSize) => ({ spec: { manager: { targetSize } } });
const named = (life) => ({ ...sized(2), vms: withRole("leader"), intent: { instances: { "web-0": life } } });
const REMOVED = instance("removing", { removal: "deleteInstance", mayDestroy: true });

test.each([
  ["a resize down to the size", sized(2), { method: "resize", size: 2 }, "go"],
  ["a resize below it", sized(2), { method: "resize", size: 1 }, "held"],
  ["deleting the surplus", sized(2), deleting("web-2"), "go"],
  ["deleting more", sized(2), deleting("web-1", "web-2"), "held"],
  ["deleting from a group whose size is for others to say", sized(undefined), deleting("web-2"), "held"],
  ["deleting a named VM as the surplus", named(instance("inEffect")), deleting("web-0"), "held"],
  ["deleting one that was removed", named(REMOVED), deleting("web-0"), "go"],
])("only a size or a command deletes a VM: %s", (_what, situation, call, kind) => {
  const facts = factsOf(situation);
  expect(gate({ kind: "size", summary: "shrink", call }, facts, want(facts)).kind).toBe(kind);
});
