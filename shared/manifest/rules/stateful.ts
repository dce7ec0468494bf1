import type { Spec } from "../types.ts";
import type { Findings } from "./finding.ts";
import { REDISTRIBUTION } from "./location.ts";
import { amountOf, UPDATE_POLICY } from "./manager.ts";

/** Whether the manifest itself makes the group stateful. */
export function declaresState({ manager, instances }: Spec): boolean {
  const { disks, internalIPs, externalIPs } = manager?.statefulPolicy?.preservedState ?? {};
  return [instances, disks, internalIPs, externalIPs].some((entries) => Object.keys(entries ?? {}).length > 0);
}

/** Only what is written can conflict: the engine fills in what Google requires of a stateful group. */
export function* statefulFindings(spec: Spec): Findings {
  if (!declaresState(spec)) return;
  if (spec.autoscaler) {
    const message = "cannot scale a stateful group; remove it, or remove instances and manager.statefulPolicy";
    yield { path: ["autoscaler"], message };
  }

  const policy = spec.manager?.updatePolicy ?? {};
  if (policy.instanceRedistributionType === "PROACTIVE") {
    yield { path: REDISTRIBUTION, message: "is PROACTIVE, but a stateful group needs NONE" };
  }
  if (policy.type !== "PROACTIVE") return;
  const but = "but a stateful group with PROACTIVE updates needs";
  if (policy.replacementMethod === "SUBSTITUTE") {
    yield { path: [...UPDATE_POLICY, "replacementMethod"], message: `is SUBSTITUTE, ${but} RECREATE` };
  }
  // Surge beside RECREATE is wrong for any group, and is reported as that.
  if (amountOf(policy.maxSurge) && policy.replacementMethod !== "RECREATE") {
    yield { path: [...UPDATE_POLICY, "maxSurge"], message: `is above 0, ${but} {fixed: 0}` };
  }
}
