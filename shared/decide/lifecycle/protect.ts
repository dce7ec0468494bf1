import { isZone } from "../../manifest/group-id.ts";
import type { Manager } from "../../model/compute.ts";
import type { FieldChange } from "../../model/status.ts";
import { UPDATE_POLICY } from "../fields/named.ts";
import { mergePatch } from "../fields/paths.ts";
import { offersUnapproved } from "../group/approval.ts";
import type { Facts } from "../group/facts.ts";
import type { Proposal } from "../group/findings.ts";
import { mayUpdate } from "../group/permissions.ts";
import { isProactive } from "../group/updater.ts";
import { unpreserved } from "../instances/preservation.ts";
import { protectFromDeletion } from "../instances/protect.ts";
import { REDISTRIBUTION } from "../resources/implied.ts";
import { VERSIONS } from "../resources/percentages.ts";
import { asSent } from "../resources/versions.ts";

/** A delete may overtake the apply before it. What that apply preserves is still put in place, and nothing else of it. */
export function protectBeforeDeletion(facts: Facts, manager: Manager): Proposal[] {
  const staying = facts.vms.filter((vm) => vm.pool !== "leaving");
  const lost = staying.flatMap((vm) => unpreserved(facts, vm, "deletion"));
  if (lost.length === 0 || !mayUpdate(facts.record)) return [];
  const slots = new Set(lost.filter(({ by }) => by === "policy").map(({ slot }) => slot));
  const redistributes = !isZone(facts.group.location) && manager.updatePolicy?.instanceRedistributionType !== "NONE";
  const changes: FieldChange[] = [
    ...[...slots].map((slot) => ({
      path: `manager.statefulPolicy.preservedState.${slot}`,
      to: { autoDelete: "NEVER" },
    })),
    ...(isProactive(manager) ? [{ path: `${UPDATE_POLICY}.type`, to: "OPPORTUNISTIC" }] : []),
    ...(redistributes ? [{ path: REDISTRIBUTION, to: "NONE" }] : []),
  ];
  const call = { method: "patch", body: mergePatch(manager, changes) } as const;
  const patches: Proposal[] = changes.length > 0 ? [{ kind: "keep", summary: "preserve the VMs' state", call }] : [];
  return [...withoutTrial(facts, manager), ...patches, ...protectFromDeletion(facts)];
}

/** The update that applies a config gives the VM the group's template, and the delete may yet be called off. */
function withoutTrial(facts: Facts, manager: Manager): Proposal[] {
  const { stable } = facts.record.rollouts;
  if (!stable || !offersUnapproved(facts)) return [];
  const changes = [
    { path: VERSIONS, to: [asSent({ name: stable.versionName, instanceTemplate: stable.template })] },
    { path: `${UPDATE_POLICY}.type`, to: "OPPORTUNISTIC" },
  ];
  const call = { method: "patch", body: mergePatch(manager, changes) } as const;
  return [{ kind: "keep", summary: "take back the template on trial", call }];
}
