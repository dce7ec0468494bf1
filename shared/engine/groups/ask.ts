import type { Snapshot } from "../../decide/group/observed.ts";
import { roleProbes } from "../../decide/group/roles.ts";
import { questionsDue } from "../../decide/stages/observe.ts";
import type { Probe } from "../../model/probes.ts";
import { SECOND } from "../../time/duration.ts";
import type { Ports, Stored } from "../ports.ts";
import { addresser, type Questions } from "./addresses.ts";

const ASK_WITHIN_MS = 5 * SECOND;

type Answers = Snapshot["answers"];

/**
 * Asks who leads, and then runs the hooks and checks that are due, since some hooks depend on that. Undefined if the
 * record turns out to be too old to ask from.
 */
export async function askQuestions(ports: Ports, stored: Stored, snapshot: Snapshot): Promise<Answers | undefined> {
  const addressed = addresser(ports.compute, stored.record.group, snapshot.vms);
  const roles = await ask(ports, stored, await addressed(roleProbes(stored.record, snapshot.vms)));
  if (!roles) return undefined;
  const due = questionsDue(stored.record, { ...snapshot, answers: roles }, ports.now());
  const others = await ask(ports, stored, await addressed(due));
  return others && { ...roles, ...others };
}

async function ask(ports: Ports, stored: Stored, questions: Questions): Promise<Answers | undefined> {
  if (questions.some(([, probes]) => probes.some(hasEffect)) && !(await isCurrent(ports, stored))) return undefined;
  const asked = questions.map(async ([id, probes]) => {
    return [id, await Promise.all(probes.map((probe) => ports.prober.ask(probe)))] as const;
  });
  return Object.fromEntries(await Promise.all(asked));
}

/** These act before the save whose compare-and-swap would stop a function that had stalled. */
function hasEffect(probe: Probe): boolean {
  return probe.kind === "secret" || ("body" in probe && probe.body.phase !== "check" && probe.body.phase !== "leader");
}

async function isCurrent({ store, now }: Ports, { record, version }: Stored): Promise<boolean> {
  const loadedAt = now();
  const latest = await store.load(record.group);
  return latest?.version === version && now() - loadedAt <= ASK_WITHIN_MS;
}
