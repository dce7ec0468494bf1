import pMap from "p-map";
import { isPaused } from "../../shared/decide/group/permissions.ts";
import { describeGroup } from "../../shared/decide/views/describe.ts";
import { FLEET_CONCURRENCY } from "../backend/concurrency.ts";
import type { Context } from "../context/context.ts";
import { type ExitCode, InputError } from "../errors/errors.ts";
import { findAllGroups, loadRecord } from "../groups/find-group.ts";
import { submit } from "../groups/submit.ts";
import { findTargets, sendToEach, type TargetOptions, type Targets } from "../groups/targets.ts";
import { printableData } from "../terminal/printable.ts";
import { styleOf } from "../terminal/style.ts";
import { renderDrift } from "../views/group.ts";

interface PauseOptions extends TargetOptions {
  all?: boolean;
  revert?: boolean;
}

export async function pause(context: Context, typed: string | undefined, options: PauseOptions): Promise<ExitCode> {
  refuseUnclear(typed, options);
  if (!options.all || options.dryRun) {
    return sendToEach(context, await targetsOf(context, typed, options), options, ({ group }) => ({
      type: "group.pause",
      group,
    }));
  }
  // This is for an emergency, so it reads no record: one that cannot be read must not keep the rest from pausing.
  const backend = await context.backend();
  const groups = await findAllGroups(backend, context.options);
  if (groups.length === 0) context.output.note("There is no group to pause.");
  const commands = groups.map((group) => ({ type: "group.pause", group }) as const);
  return submit(context, commands, options, backend);
}

export async function resume(context: Context, typed: string | undefined, options: PauseOptions): Promise<ExitCode> {
  refuseUnclear(typed, options);
  const { backend, records: found } = await targetsOf(context, typed, options);
  const records = options.all ? found.filter(isPaused) : found;
  if (records.length === 0) context.output.note("No group is paused.");
  return sendToEach(context, { backend, records }, options, (record) => {
    if (typed === undefined && !isPaused(record)) return { skip: "it is not paused" };
    const { drift } = printableData(describeGroup(record).status);
    if (drift && !drift.repairedAt) context.output.note(`${record.group} ${renderDrift(drift, styleOf(false))}`);
    return { type: "group.resume", group: record.group, revert: options.revert };
  });
}

function refuseUnclear(typed: string | undefined, { all, selector }: PauseOptions): void {
  const given = [typed, all, selector].filter((one) => one !== undefined);
  if (given.length !== 1) throw new InputError("give either one GROUP or --all, or --selector in place of both");
}

async function targetsOf(context: Context, typed: string | undefined, options: PauseOptions): Promise<Targets> {
  if (!options.all) return findTargets(context, typed, options);
  const backend = await context.backend();
  const groups = await findAllGroups(backend, context.options);
  const records = await pMap(groups, (group) => loadRecord(backend, group), FLEET_CONCURRENCY);
  return { backend, records: records.filter((record) => record !== undefined) };
}
