import pMap from "p-map";
import { type ImportTarget, importTargets } from "../../shared/convert/import-ids.ts";
import { placeIn } from "../../shared/convert/kinds.ts";
import { importGroup, type LiveGroup } from "../../shared/convert/pipeline/live.ts";
import type { Compute } from "../../shared/engine/ports.ts";
import { type GroupId, groupKey } from "../../shared/manifest/group-id.ts";
import { sameResource } from "../../shared/manifest/links.ts";
import { owningService } from "../../shared/manifest/owning-service.ts";
import { formatProblem } from "../../shared/manifest/problems.ts";
import type { Autoscaler, Manager } from "../../shared/model/compute.ts";
import { listOf } from "../../shared/model/wording.ts";
import { FLEET_CONCURRENCY } from "../backend/concurrency.ts";
import type { Context } from "../context/context.ts";
import { CliError, EXIT, type ExitCode, InputError } from "../errors/errors.ts";
import { matches } from "../groups/find-group.ts";
import { MAX_LISTED } from "../terminal/words.ts";

/** A group as the project's lists show it, which is without its per-instance configs. */
type ListedGroup = Omit<LiveGroup, "configs">;

export async function importGroups(context: Context, id: string | undefined, { all = false }): Promise<ExitCode> {
  if (all === (id !== undefined)) throw new InputError("name one group, or pass --all with --project.");
  const groups = id === undefined ? await everyGroup(context) : [await namedGroup(context, id)];

  const conversions = groups.map(importGroup);
  const problems = conversions.flatMap((conversion) => conversion.problems);
  for (const note of conversions.flatMap((conversion) => conversion.notes)) context.output.note(`note: ${note}`);
  for (const problem of problems)
    context.output.note(`${problem.file} was not imported: ${formatProblem(problem)}`, "red");
  context.output.documents(conversions.flatMap((conversion) => conversion.manifests));
  return problems.length > 0 ? EXIT.failed : EXIT.ok;
}

async function everyGroup(context: Context): Promise<LiveGroup[]> {
  const { project, location } = context.options;
  if (!project) throw new InputError("--all needs --project.");
  const { compute } = await context.backend(project);
  const listed = (await listProject(compute, project)).filter(({ id }) => matches(groupKey(id), { location }));
  if (listed.length === 0) context.output.note(`note: ${project} has no groups${location ? ` in ${location}` : ""}`);

  const importable = listed.filter(({ id }) => {
    const owner = owningService(id.name);
    if (owner) context.output.note(`note: ${groupKey(id)}: skipped: ${owner}`);
    return owner === undefined;
  });
  return pMap(importable, (group) => withConfigs(compute, group), FLEET_CONCURRENCY);
}

async function namedGroup(context: Context, id: string): Promise<LiveGroup> {
  const readings = importTargets(id);
  if (readings.length === 0) {
    throw new InputError(
      `"${id}" is not the id of a group, an autoscaler or a per-instance config. Give project/location/name, or a link.`,
    );
  }
  const { project: defaultProject, location } = context.options;
  const projects = new Map<string, ListedGroup[]>();
  for (const reading of readings) {
    const target = { ...reading, location: reading.location ?? location };
    const project = reading.project ?? defaultProject;
    if (!project) continue;
    const { compute } = await context.backend(project);
    const listed = projects.get(project) ?? (await listProject(compute, project));
    projects.set(project, listed);
    const found = await findTarget(compute, listed, target, id);
    if (found) return found;
  }

  if (projects.size === 0) throw new InputError(`"${id}" does not say which project it is in. Add --project.`);
  const known = [...projects.values()].flat().map((group) => groupKey(group.id));
  const advice = known.length > 0 ? `The groups there are ${listOf(known, 5)}.` : "There are no groups there.";
  const where = [...projects.keys()].join(" or ");
  throw new CliError("NotFound", `no group, autoscaler or per-instance config "${id}" in ${where}. ${advice}`);
}

async function findTarget(
  compute: Compute,
  listed: ListedGroup[],
  { resource, name, location, instance }: ImportTarget,
  id: string,
): Promise<LiveGroup | undefined> {
  const named = listed.filter((group) => group[resource]?.name === name && matches(groupKey(group.id), { location }));
  const complete = await pMap(named, (group) => withConfigs(compute, group), FLEET_CONCURRENCY);
  const found = complete.filter(({ configs }) => !instance || configs.some((config) => config.name === instance));
  if (found.length > 1) {
    const keys = found.map((group) => groupKey(group.id));
    throw new InputError(`"${id}" matches ${listOf(keys, MAX_LISTED)}. Name one in full, or add --location.`);
  }
  const [group] = found;
  const owner = group && owningService(group.id.name);
  if (group && owner) throw new CliError("OwnedByService", `${groupKey(group.id)} was skipped: ${owner}.`);
  return group;
}

async function listProject(compute: Compute, project: string): Promise<ListedGroup[]> {
  const [managers, autoscalers] = await Promise.all([compute.listManagers(project), compute.listAutoscalers(project)]);
  const groups = managers.map((manager) => ({
    id: idOf(manager, project),
    manager,
    autoscaler: autoscalers.find((autoscaler) => scales(autoscaler, manager)),
  }));
  return groups.sort((first, second) => (groupKey(first.id) < groupKey(second.id) ? -1 : 1));
}

function idOf({ name, selfLink }: Manager, project: string): GroupId {
  const place = placeIn(selfLink);
  // The user may have given the project's number, and Compute may answer with it; a manifest needs the id.
  return {
    project: /^\d+$/.test(project) ? (place.project ?? project) : project,
    location: place.location ?? "",
    name,
  };
}

function scales({ target }: Autoscaler, { name, selfLink }: Manager): boolean {
  return target.endsWith(`/${name}`) && sameResource(target, selfLink);
}

async function withConfigs(compute: Compute, group: ListedGroup): Promise<LiveGroup> {
  return { ...group, configs: await compute.listInstanceConfigs(group.id) };
}
