import type { Change } from "../../model/plan.ts";
import { listOf, namesOf } from "../../model/wording.ts";
import { type Demanding, inDisruptionOrder } from "../disruption/demand.ts";
import type { Facts } from "../group/facts.ts";
import { BATCH_LIMIT, combine, type Found, obstacle } from "../group/findings.ts";
import { deletionImpact } from "../group/losses.ts";
import { type Assessment, changesConfig, configsOf, type OnVm } from "./assess.ts";
import { withinGrants } from "./grants.ts";
import { proposeUpdates } from "./updates.ts";

/**
 * Brings per-instance configs to what was asked, a batch of like changes at a time.
 * `mayCreate`: a VM that is made now would get a template that is meant for it.
 */
export function proposeConfigs(facts: Facts, open: Assessment[], mayCreate: boolean): Demanding {
  const creations = open.filter(({ next }) => next === "create");
  const onVms = open.filter((one): one is OnVm => one.vm !== undefined);
  const underWay = namesOf(onVms.filter(({ next }) => next === "wait"));
  const deletions = remove(
    facts,
    onVms.filter(({ next }) => next === "delete"),
  );
  const updates = proposeUpdates(
    facts,
    onVms.filter(({ next }) => changesConfig(next)),
  );
  const found = combine(
    underWay.length > 0 ? obstacle("wait", "ApplyingConfigs", `waiting for ${listOf(underWay)}`) : undefined,
    creations.length > 0 ? create(facts, creations, mayCreate) : undefined,
    deletions.found,
    updates.found,
  );
  return { demands: [...deletions.demands, ...updates.demands], found };
}

function create({ manager }: Facts, creations: Assessment[], mayCreate: boolean): Found {
  const summary = `create ${listOf(namesOf(creations))}`;
  const vms = creations.map(({ name }) => ({ name, effect: "create" as const }));
  const fields = creations.flatMap((creation) => creation.fields);
  const changes: Change[] = [{ resource: "instances", action: "create", summary, vms, fields }];
  if (!mayCreate || manager?.updatePolicy?.type === "PROACTIVE") return { changes };
  const call = { method: "createInstances", configs: configsOf(creations.slice(0, BATCH_LIMIT)) } as const;
  return { changes, proposals: [{ kind: "configs", summary, call }] };
}

function remove(facts: Facts, deletions: OnVm[]): Demanding {
  const { allowed, found } = withinGrants(deletions, describeDeletions);
  const candidates = inDisruptionOrder(facts, allowed).map(({ vm }) => ({ vm, goal: "delete" }));
  return { demands: [{ purpose: "removal", order: "delete", candidates, count: candidates.length }], found };
}

function describeDeletions(deletions: OnVm[]): Change {
  const vms = deletions.map(({ vm }) => vm);
  return {
    resource: "instances",
    action: "delete",
    summary: `delete ${listOf(namesOf(vms))}`,
    vms: vms.map(({ name }) => ({ name, effect: "delete" })),
    ...deletionImpact(vms, true),
  };
}
