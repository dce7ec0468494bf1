import pMap from "p-map";
import { describeGroup } from "../../shared/decide/views/describe.ts";
import type { IntentCommand } from "../../shared/model/commands.ts";
import type { GroupRecord } from "../../shared/model/record.ts";
import type { Backend } from "../backend/backend.ts";
import { FLEET_CONCURRENCY } from "../backend/concurrency.ts";
import type { Context } from "../context/context.ts";
import { type ExitCode, InputError } from "../errors/errors.ts";
import { findAllGroups, findGroup, loadRecord } from "../groups/find-group.ts";
import type { WaitOptions } from "../groups/follow.ts";
import { submit } from "../groups/submit.ts";
import { printableData } from "../terminal/printable.ts";
import { styleOf } from "../terminal/style.ts";
import { renderDrift } from "../views/group.ts";

interface PauseOptions extends WaitOptions {
  all?: boolean;
  revert?: boolean;
}

export async function pause(context: Context, typed: string | undefined, options: PauseOptions): Promise<ExitCode> {
  const found = await findOne(context, typed, options);
  const backend = found?.backend ?? (await context.backend());
  const groups = found ? [found.group] : await findAllGroups(backend, context.options);
  if (groups.length === 0) context.output.note("There is no group to pause.");
  const commands = groups.map((group): IntentCommand => ({ type: "group.pause", group }));
  return submit(context, commands, options, backend);
}

export async function resume(context: Context, typed: string | undefined, options: PauseOptions): Promise<ExitCode> {
  const found = await findOne(context, typed, options);
  const backend = found?.backend ?? (await context.backend());
  const records = found ? [found.record] : await pausedRecords(context, backend);
  if (records.length === 0) context.output.note("No group is paused.");
  for (const record of records) {
    const { drift } = printableData(describeGroup(record).status);
    if (drift && !drift.repairedAt) context.output.note(`${record.group} ${renderDrift(drift, styleOf(false))}`);
  }
  const commands = records.map(({ group }): IntentCommand => ({ type: "group.resume", group, revert: options.revert }));
  return submit(context, commands, options, backend);
}

/** Undefined with `--all`. */
async function findOne(context: Context, typed: string | undefined, { all = false }: PauseOptions) {
  if (all === (typed !== undefined)) throw new InputError("give either one GROUP or --all");
  return typed === undefined ? undefined : findGroup(context, typed);
}

async function pausedRecords({ options }: Context, backend: Backend): Promise<GroupRecord[]> {
  const records = await pMap(
    await findAllGroups(backend, options),
    (group) => loadRecord(backend, group),
    FLEET_CONCURRENCY,
  );
  return records.flatMap((record) => (record?.intent.pause?.paused ? [record] : []));
}
