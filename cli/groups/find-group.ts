import pMap from "p-map";
import { type GroupId, type GroupKey, groupId, groupKey } from "../../shared/manifest/group-id.ts";
import { parseGroupReference } from "../../shared/manifest/group-reference.ts";
import { isTombstone } from "../../shared/model/intent.ts";
import type { GroupRecord } from "../../shared/model/record.ts";
import { listOf } from "../../shared/model/wording.ts";
import type { Backend } from "../backend/backend.ts";
import { FLEET_CONCURRENCY } from "../backend/concurrency.ts";
import type { Context, GlobalOptions } from "../context/context.ts";
import { CliError, InputError } from "../errors/errors.ts";
import { pipelineHint } from "../pipelines/find-pipeline.ts";
import { MAX_LISTED } from "../terminal/words.ts";

export type GroupPattern = Partial<GroupId>;

export interface FoundGroup {
  backend: Backend;
  group: GroupKey;
  record: GroupRecord;
}

/** What the user typed, completed by `--project` and `--location`. */
export function groupPattern(text: string, options: GlobalOptions): GroupPattern & { name: string } {
  const typed = parseGroupReference(text);
  if (!typed) {
    throw new InputError(`"${text}" is not a group. Give project/location/name, location/name, a name or a link.`);
  }
  return { name: typed.name, project: typed.project ?? options.project, location: typed.location ?? options.location };
}

export function matches(group: GroupKey, pattern: GroupPattern): boolean {
  const id = groupId(group);
  return (["project", "location", "name"] as const).every((part) => (pattern[part] ?? id[part]) === id[part]);
}

/** The groups that Drover manages, in order. */
export async function listGroups(backend: Backend, pattern: GroupPattern): Promise<GroupKey[]> {
  const summaries = await backend.store.summaries(pattern.project);
  return summaries.flatMap(({ group, deleted }) => (!deleted && matches(group, pattern) ? [group] : [])).sort();
}

/** A deleted group counts as absent. */
export async function loadRecord(backend: Backend, group: GroupKey): Promise<GroupRecord | undefined> {
  const record = (await backend.store.load(group))?.record;
  return record && isTombstone(record) ? undefined : record;
}

export async function loadFleet(backend: Backend, pattern: GroupPattern): Promise<GroupRecord[]> {
  const records = await pMap(
    await listGroups(backend, pattern),
    (group) => loadRecord(backend, group),
    FLEET_CONCURRENCY,
  );
  return records.filter((record) => record !== undefined);
}

/** The groups that were let go with something still borrowed. */
async function listOrphans(backend: Backend, pattern: GroupPattern): Promise<GroupRecord[]> {
  const gone = (await backend.store.summaries(pattern.project)).filter(
    ({ group, deleted }) => deleted && matches(group, pattern),
  );
  const stored = await pMap(gone, ({ group }) => backend.store.load(group), FLEET_CONCURRENCY);
  return stored.flatMap((one) => (one?.record.intent.deletion?.loans ? one.record : []));
}

export async function findGroup(context: Context, text: string, { orOrphaned = false } = {}): Promise<FoundGroup> {
  const pattern = groupPattern(text, context.options);
  const { project, location, name } = pattern;
  const backend = await context.backend(project);
  const orphans = orOrphaned ? await listOrphans(backend, pattern) : [];
  const candidates =
    project && location
      ? [groupKey({ project, location, name })]
      : [...(await listGroups(backend, pattern)), ...orphans.map(({ group }) => group)];
  if (candidates.length > 1) {
    throw new InputError(
      `"${text}" matches ${listOf(candidates, MAX_LISTED)}. Name one in full, or add --project or --location.`,
    );
  }
  const [group] = candidates;
  const record = group && (orphans[0] ?? (await loadRecord(backend, group)));
  if (group && record) return { backend, group, record };
  throw await notManaged(backend, `a group ${[project, location, name].filter(Boolean).join("/")}`, name);
}

/** What `--all` means. A mistyped `--project` or `--location` must not pass for a job done. */
export async function findAllGroups(backend: Backend, { project, location }: GroupPattern): Promise<GroupKey[]> {
  const groups = await listGroups(backend, { project, location });
  const scope = [project, location].filter(Boolean).join("/");
  if (groups.length === 0 && scope) throw await notManaged(backend, `any group in ${scope}`);
  return groups;
}

async function notManaged(backend: Backend, sought: string, name?: string): Promise<CliError> {
  const known = await listGroups(backend, {});
  const namesakes = known.filter((key) => matches(key, { name }));
  const advice =
    known.length > 0
      ? `It manages ${listOf([...new Set([...namesakes, ...known])], 5)}.`
      : "It manages none yet: see drover apply and drover import.";
  const hint = namesakes.length === 0 ? await pipelineHint(backend, name) : undefined;
  return new CliError("NotFound", `Drover does not manage ${sought}. ${hint ?? advice}`);
}
