import type { Manager } from "../../model/compute.ts";
import { own } from "../../model/own.ts";
import type { GroupRecord, ReadonlyRecord } from "../../model/record.ts";
import { MINUTE } from "../../time/duration.ts";
import type { Snapshot } from "../group/observed.ts";
import { offersTemplate } from "../group/versions.ts";

// A template cannot be edited, and cannot be deleted while the group uses it. So a moving rollout need not keep reading its own.

/** How long a template that could be deleted is taken to be there still, by a pass that only waits. */
const RECALLED_FOR_MS = MINUTE;

/** Those of the paths that need not be read now. */
export function recallTemplates(
  { status, generation, calls }: GroupRecord,
  manager: Manager,
  paths: string[],
  now: number,
): Required<Pick<Snapshot, "templates" | "recalled">> {
  const { glance } = status;
  if (!glance || status.generation !== generation) return { templates: {}, recalled: [] };
  const isRecent = now - glance.templatesReadAt < RECALLED_FOR_MS;
  // One that has just come into use may have been made anew, unless Drover read it and then sent the call.
  const isUnchanged = (path: string): boolean =>
    offersTemplate(status.manager, path) || (isRecent && calls.action !== undefined);
  const known = paths.filter(
    (path) => own(glance.templates, path) && (offersTemplate(manager, path) ? isUnchanged(path) : isRecent),
  );
  return {
    templates: Object.fromEntries(Object.entries(glance.templates).filter(([path]) => known.includes(path))),
    recalled: known.filter((path) => !offersTemplate(manager, path)),
  };
}

/** The pass sends no call, announces nothing, and takes no VM into a wave. */
export function onlyWaits(before: ReadonlyRecord, { calls, outbox, live }: ReadonlyRecord): boolean {
  const takesVm = Object.keys(live.disrupted).some((name) => !own(before.live.disrupted, name));
  return !calls.action && outbox.count === before.outbox.count && !takesVm;
}
