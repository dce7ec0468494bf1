import type { VmAction } from "../../manifest/types.ts";

const VM_ACTIONS: VmAction[] = ["NONE", "REFRESH", "RESTART", "REPLACE"];

export function exceeds(action: VmAction, other: VmAction): boolean {
  return VM_ACTIONS.indexOf(action) > VM_ACTIONS.indexOf(other);
}

export function stronger(action: VmAction, other: VmAction): VmAction {
  return exceeds(action, other) ? action : other;
}
