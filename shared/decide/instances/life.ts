import { inState } from "../../model/intent.ts";
import { RECEIPT_LIFETIME_MS } from "../../model/receipt.ts";
import type { Draft } from "../group/facts.ts";
import { assess } from "./assess.ts";

/** Marks each named instance that is now seen as asked. */
export function followInstances(draft: Draft): void {
  const { instances } = draft.record.intent;
  const vms = new Map(draft.vms.map((vm) => [vm.name, vm]));
  for (const [name, instance] of Object.entries(instances)) {
    const isDone = (): boolean => assess(draft, name, instance, vms.get(name)).next === "nothing";
    switch (instance.state) {
      case "pending":
        if (isDone()) instances[name] = inState(instance, { state: "inEffect" });
        // Drover is to make it, so what that does to the size is work and not drift.
        else if ((vms.get(name)?.pool ?? "leaving") === "leaving") delete draft.record.live.size.confirmed;
        break;
      case "removing":
        if (isDone()) instances[name] = inState(instance, { state: "removed", removal: instance.removal });
        break;
      case "removed":
        // It is kept only to refuse older commands, for as long as those can arrive.
        if (draft.now - instance.at > RECEIPT_LIFETIME_MS) delete instances[name];
        break;
      default:
        instance.state satisfies "inEffect";
    }
  }
}
