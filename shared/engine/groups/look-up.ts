import { isThrottled, isUnanswered } from "../../decide/calls/action.ts";
import type { Snapshot } from "../../decide/group/observed.ts";
import { assessCopies, basesToRead, copiesInDemand } from "../../decide/templates/making.ts";
import { baseToWatch } from "../../decide/templates/recipe.ts";
import { sourcesOf } from "../../decide/templates/resolve.ts";
import { withReleaseStarted } from "../../decide/templates/start.ts";
import { ComputeError, type Manager } from "../../model/compute.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { Lookup } from "../../model/template.ts";
import type { Compute } from "../ports.ts";

type Lookups = NonNullable<Snapshot["lookups"]>;

export interface ReleaseReads extends Pick<Snapshot, "lookups" | "unmade" | "templates"> {
  /** With its requested release started, which decides what else is read. */
  planned: GroupRecord;
}

/** Reads what Drover's own templates are made of, and whether they exist. Other groups cost no read. */
export async function readReleases(compute: Compute, record: GroupRecord, manager?: Manager): Promise<ReleaseReads> {
  const { spec, releases, deletion } = record.intent;
  if (deletion || !(spec.template || releases?.request || record.copies)) return { planned: record, templates: {} };
  const forRequest = releases?.request ? sourcesOf(record, releases.request, manager) : [];
  let lookups = await lookUp(compute, [...forRequest, ...baseToWatch(record)]);
  const { record: planned } = withReleaseStarted(record, { manager, vms: [], lookups }, 0);
  lookups = await lookUp(compute, copiesInDemand(planned, manager), lookups);
  lookups = await lookUp(compute, basesToRead(planned, { manager, lookups }), lookups);
  return { planned, lookups, ...assessCopies(planned, { manager, lookups }) };
}

/** Adds those of the paths that are not yet `known`. */
export async function lookUp(compute: Compute, paths: string[], known: Lookups = {}): Promise<Lookups> {
  const fresh = [...new Set(paths)].filter((path) => !known[path]);
  const read = await Promise.all(fresh.map(async (path) => [path, await lookUpOne(compute, path)] as const));
  return { ...known, ...Object.fromEntries(read) };
}

async function lookUpOne(compute: Compute, path: string): Promise<Lookup> {
  try {
    const resource = await compute.getResource(path);
    return resource ? { kind: "found", resource } : { kind: "missing" };
  } catch (error) {
    if (!(error instanceof ComputeError) || isThrottled(error) || isUnanswered(error)) throw error;
    if (error.status === 403) return { kind: "denied", message: error.message };
    // Such as a zone that does not exist.
    if (error.status === 400 && error.reason !== "resourceNotReady") return { kind: "missing" };
    throw error;
  }
}
