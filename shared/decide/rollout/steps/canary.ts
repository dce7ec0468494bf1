import type { Share } from "../../../manifest/types.ts";
import { countOf } from "../../../model/wording.ts";
import { shareOf } from "../../disruption/budget.ts";
import type { StepBehaviour } from "./behaviour.ts";

export function canary(share: Share): StepBehaviour {
  return {
    vms: (size) => canarySize(share, size),
    label: (vms) => (share === vms ? `canary ${countOf(vms)}` : `canary ${share} (${countOf(vms)})`),
    waitsFor: { kind: "nothing" },
  };
}

/** At least one VM, and never the last old one unless the step says 100% or the group has only one. */
function canarySize(share: Share, size: number): number {
  const whole = size <= 1 || (typeof share === "string" && Number.parseFloat(share) >= 100);
  return whole ? size : Math.max(1, Math.min(size - 1, shareOf(share, size, Math.ceil)));
}
