import { nameOf, sameResource } from "../../manifest/links.ts";
import type { Cause } from "../../model/cause.ts";
import type { Manager } from "../../model/compute.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { TemplateCopy } from "../../model/releases.ts";
import { isActive, rollbackOf } from "../../model/rollout-state.ts";
import { type Template, templateFacts } from "../../model/template.ts";
import { withChange } from "../../model/template-changes.ts";
import { MINUTE } from "../../time/duration.ts";
import { baseInManifest, copyAt, whileUnmade } from "../group/copies.ts";
import type { Facts } from "../group/facts.ts";
import { combine, type Found, type Proposal } from "../group/findings.ts";
import { foundAt, type Snapshot } from "../group/observed.ts";
import { versionsOf } from "../group/versions.ts";
import { bodyOfCopy, isMadeFor, pathOfCopy, withValues } from "./copy.ts";
import { lacksBase } from "./recipe.ts";
import { grantToUse, unreadableBase } from "./refusals.ts";
import { retryTime } from "./setbacks.ts";

type Looked = Pick<Snapshot, "manager" | "lookups">;

/** Nothing tells Drover when a missing base or image is back. */
export const LOOK_AGAIN_MS = 5 * MINUTE;

/** The copies that the group is about to be given, or may have to go back to. One that it has is sure to exist. */
export function copiesInDemand(record: ReadonlyRecord, manager: Manager | undefined): string[] {
  if (!record.copies || record.intent.deletion) return [];
  const { current, stable } = record.rollouts;
  const fallback = manager && !isActive(current) ? undefined : stable?.template;
  const held = versionsOf(manager).map(({ instanceTemplate }) => instanceTemplate);
  return Object.keys(record.copies)
    .filter((path) => [incoming(record), fallback].some((one) => sameResource(one, path)))
    .filter((path) => !held.some((one) => sameResource(one, path)));
}

function incoming({ rollouts: { current } }: ReadonlyRecord): string | undefined {
  return isActive(current) && !rollbackOf(current) ? current.template : undefined;
}

/** A template of that name which lacks the mark is not the copy. */
export function isAbsent({ group }: ReadonlyRecord, looked: Looked, path: string): boolean {
  const template = foundAt<Template>(looked, path);
  return template ? !isMadeFor(group, template) : looked.lookups?.[path]?.kind === "missing";
}

function absentCopies(record: ReadonlyRecord, looked: Looked): [string, DeepReadonly<TemplateCopy>][] {
  const absent = copiesInDemand(record, looked.manager).filter((path) => isAbsent(record, looked, path));
  return Object.entries(record.copies ?? {}).filter(([path]) => absent.includes(path));
}

/** The record is too small for a template, so a copy is worked out again from its base when it is made. */
export function basesToRead(record: ReadonlyRecord, looked: Looked): string[] {
  return absentCopies(record, looked).map(([, { from }]) => from);
}

/** What is known of the copies in demand. The one to be released counts as it will be, so that it is judged unmade. */
export function assessCopies(record: ReadonlyRecord, looked: Looked): Pick<Snapshot, "templates" | "unmade"> {
  const base = baseInManifest(record);
  const templates: Snapshot["templates"] = base && lacksBase(record, looked) ? { [base]: null } : {};
  for (const path of copiesInDemand(record, looked.manager)) {
    const template = foundAt<Template>(looked, path);
    if (template) templates[path] = templateFacts(template);
  }
  const absent = absentCopies(record, looked).map(
    ([path, copy]) => [path, rebuild(record, looked, path, copy)] as const,
  );
  for (const [path, state] of absent) {
    const isComing = !looked.manager || sameResource(path, incoming(record));
    templates[path] = isComing && "body" in state ? templateFacts(state.body) : null;
  }
  return absent.length > 0 ? { templates, unmade: Object.fromEntries(absent) } : { templates };
}

function rebuild(
  { group }: ReadonlyRecord,
  looked: Looked,
  path: string,
  { from, values }: DeepReadonly<TemplateCopy>,
): NonNullable<Snapshot["unmade"]>[string] {
  const cannot = ({ reason, message }: Cause): Cause => ({
    reason,
    message: `cannot make ${nameOf(path)}: ${message}`,
  });
  const base = foundAt<Template>(looked, from);
  if (!base) return cannot(unreadableBase(from, looked.lookups?.[from]));
  const properties = withValues(base.properties ?? {}, values);
  if (nameOf(pathOfCopy(group, from, properties)) === nameOf(path))
    return { body: bodyOfCopy(group, path, properties) };
  const message = `${nameOf(from)} has been replaced since the release was asked for; start the release again`;
  return cannot({ reason: "BaseChanged", message });
}

export function proposeCopies(facts: Facts): Found {
  const isRefused = facts.releaseRefusal !== undefined;
  return combine(
    ...Object.keys(facts.unmade ?? {}).map((path) => proposeCopy(facts, path)),
    isRefused ? { lookAgainAt: [facts.now + LOOK_AGAIN_MS] } : undefined,
  );
}

function proposeCopy(facts: Facts, template: string): Found {
  const { record, now, unmade, manager } = facts;
  const [copy, state, why] = [copyAt(record, template), unmade?.[template], whileUnmade(facts, template)];
  if (!copy || !state || !why) return {};
  if (!("body" in state)) {
    // A rollback target that is gone holds the rollout, which says so itself.
    const isInWay = !manager || sameResource(template, incoming(record));
    return { obstacles: isInWay ? [why] : [], lookAgainAt: [now + LOOK_AGAIN_MS] };
  }
  const summary = `make template ${nameOf(template)} from ${nameOf(copy.from)}`;
  const changes = [{ resource: "template", action: "create", summary: withChange(summary, copy.changes) } as const];
  const retryAt = retryTime(record, copy, "insertTemplate");
  if (retryAt > now) return { changes, obstacles: [why], lookAgainAt: [retryAt] };
  const { image } = copy.values;
  const adviceIfDenied = image && `if it is the image that Drover may not use, ${grantToUse(image)}`;
  const call = { method: "insertTemplate", template, ...state } as const;
  const proposal: Proposal = { kind: "template", summary, call, adviceIfDenied };
  return { changes, proposals: [proposal] };
}
