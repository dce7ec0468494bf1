import { groupId } from "../../manifest/group-id.ts";
import { nameOf, resourcePath, sameResource } from "../../manifest/links.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { Setback } from "../../model/releases.ts";
import { isActive, rollbackOf } from "../../model/rollout-state.ts";
import { countOf } from "../../model/wording.ts";
import { waysBack } from "../group/claim.ts";
import { baseInManifest, copyAt } from "../group/copies.ts";
import type { Draft, Facts } from "../group/facts.ts";
import type { Found, Proposal } from "../group/findings.ts";
import type { Snapshot } from "../group/observed.ts";
import { isPaused, mayUpdate } from "../group/permissions.ts";
import { versionsOf } from "../group/versions.ts";
import { undoTarget } from "../rollout/history.ts";
import { isAbsent } from "./making.ts";
import { retryTime, standingSetback } from "./setbacks.ts";

export const REVISIONS_WITH_TEMPLATES = 10;
const MAX_DELETE_TRIES = 5;
const IN_USE = ["resourceInUseByAnotherResource", "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE"];

type Held = Pick<Snapshot, "manager" | "vms">;

/** Bare names, which err on the side of keeping. A group that is being deleted has no way back to keep. */
function neededTemplates(record: ReadonlyRecord, { manager, vms }: Held): Set<string> {
  const inUse = [
    ...versionsOf(manager).map(({ instanceTemplate }) => instanceTemplate),
    ...vms.flatMap(({ template, intended }) => [template, intended]),
  ];
  const needed = record.intent.deletion ? inUse : [...inUse, ...namedByManifest(record), ...ofRevisions(record)];
  return new Set(needed.filter((path) => path !== undefined).map(nameOf));
}

function namedByManifest(record: ReadonlyRecord): (string | undefined)[] {
  const named = versionsOf(record.intent.spec.manager).map(({ instanceTemplate }) => instanceTemplate);
  return [baseInManifest(record), ...named.map((one) => resourcePath("instanceTemplates", one, groupId(record.group)))];
}

function ofRevisions(record: ReadonlyRecord): (string | undefined)[] {
  const { rollouts } = record;
  const { current, stable, revisions } = rollouts;
  // After a rollback a plain undo does nothing, and after another template's success it comes back to the stable one.
  const mayUndo = current && !rollbackOf(current) && nameOf(current.template) === nameOf(stable?.template ?? "");
  return [
    current?.template,
    isActive(current) ? copyAt(record, current.template)?.from : undefined,
    stable?.template,
    mayUndo ? undoTarget(rollouts)?.template : undefined,
    ...waysBack(record),
    ...[...fromBeforeAdoption(record), ...revisions.map(({ template }) => template)].slice(-REVISIONS_WITH_TEMPLATES),
  ];
}

/** An orphan's history is forgotten, so its copies stand in for the revisions before it was taken up again. */
function fromBeforeAdoption({ copies = {}, rollouts: { revisions } }: ReadonlyRecord): string[] {
  if (revisions.length >= REVISIONS_WITH_TEMPLATES) return [];
  return Object.keys(copies).filter((path) => !revisions.some(({ template }) => sameResource(template, path)));
}

function surplusCopies(record: ReadonlyRecord, held: Held): string[] {
  if (!record.copies) return [];
  const needed = neededTemplates(record, held);
  return Object.keys(record.copies).filter((path) => !needed.has(nameOf(path)));
}

/** Why Drover has stopped trying to delete it, until the next command. */
function givenUp(record: ReadonlyRecord, path: string): Setback | undefined {
  const copy = copyAt(record, path);
  const setback = copy && standingSetback(record, copy, "deleteTemplate");
  return setback && (IN_USE.includes(setback.reason) || setback.count >= MAX_DELETE_TRIES) ? setback : undefined;
}

/** Nothing is tidied away in a group that is left alone, or ahead of a rollback. */
function removable(record: ReadonlyRecord, held: Held): string[] {
  const { intent, rollouts } = record;
  const isLeftAlone = intent.handover || isPaused(record) || !mayUpdate(record) || intent.unreviewed;
  if (!intent.deletion && (isLeftAlone || rollouts.current?.state === "returning")) return [];
  // A VM that is being made again does not show the template that it is leaving.
  if (held.vms.some(({ action }) => action === "RECREATING")) return [];
  return surplusCopies(record, held).filter((path) => !givenUp(record, path));
}

/** Each is read before it is deleted, for its mark, and again afterwards. These are the last one and the next. */
export function surplusToRead(record: ReadonlyRecord, held: Held): string[] {
  return removable(record, held).slice(0, 2);
}

/** A copy leaves the record once nothing needs it and it is seen gone. */
export function forgetRemoved(draft: Draft): void {
  const { record } = draft;
  for (const path of surplusCopies(record, draft)) if (isAbsent(record, draft, path)) delete record.copies?.[path];
  if (record.copies && Object.keys(record.copies).length === 0) delete record.copies;
}

/** Housekeeping is no change to the group, unless the group is being deleted: that waits for it. */
export function proposeRemoval(facts: Facts): Found {
  const { record, lookups, now } = facts;
  if (!record.copies) return {};
  const warnings = surplusCopies(record, facts).flatMap((path) => {
    const why = givenUp(record, path);
    return why ? `could not delete the old template ${nameOf(path)}: ${why.message}; the next command tries again` : [];
  });
  const paths = removable(record, facts);
  const [template] = paths;
  const copy = copyAt(record, template);
  if (!template || !copy || lookups?.[template]?.kind === "denied") return { warnings };

  const rest = {
    resource: "template",
    action: "delete",
    summary: `delete ${countOf(paths.length, "template")}`,
  } as const;
  const found = { warnings, changes: record.intent.deletion ? [rest] : [] };
  const retryAt = retryTime(record, copy, "deleteTemplate");
  if (!lookups?.[template] || retryAt > now) return { ...found, lookAgainAt: [Math.max(now, retryAt)] };
  const summary = `delete the old template ${nameOf(template)}`;
  const proposal: Proposal = { kind: "tidy", summary, call: { method: "deleteTemplate", template } };
  return { ...found, proposals: [proposal] };
}
