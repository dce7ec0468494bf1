import type { Snapshot } from "../../decide/group/observed.ts";
import { questionsDue } from "../../decide/stages/observe.ts";
import type { Probe } from "../../model/probes.ts";
import { SECOND } from "../../time/duration.ts";
import type { Ports, Stored } from "../ports.ts";
import { withAddresses } from "./addresses.ts";

const ASK_WITHIN_MS = 5 * SECOND;

/** Runs the hooks and checks that are due. Undefined if the record turns out to be too old to ask from. */
export async function askQuestions(
  ports: Ports,
  stored: Stored,
  snapshot: Snapshot,
): Promise<Snapshot["answers"] | undefined> {
  const due = questionsDue(stored.record, snapshot, ports.now());
  const questions = await withAddresses(ports.compute, stored.record.group, snapshot.vms, due);
  if (questions.some(([, probes]) => probes.some(hasEffect)) && !(await isCurrent(ports, stored))) return undefined;
  const asked = questions.map(async ([id, probes]) => {
    return [id, await Promise.all(probes.map((probe) => ports.prober.ask(probe)))] as const;
  });
  return Object.fromEntries(await Promise.all(asked));
}

/** These act before the save whose compare-and-swap would stop a function that had stalled. */
function hasEffect(probe: Probe): boolean {
  return probe.kind === "secret" || ("body" in probe && probe.body.phase !== "check");
}

async function isCurrent({ store, now }: Ports, { record, version }: Stored): Promise<boolean> {
  const loadedAt = now();
  const latest = await store.load(record.group);
  return latest?.version === version && now() - loadedAt <= ASK_WITHIN_MS;
}
