import pMap from "p-map";
import { changeIntent } from "../../shared/decide/commands/change-intent.ts";
import type { Cause } from "../../shared/model/cause.ts";
import type { SentToGroup } from "../../shared/model/commands.ts";
import type { GroupRecord } from "../../shared/model/record.ts";
import type { Backend } from "../backend/backend.ts";
import { FLEET_CONCURRENCY } from "../backend/concurrency.ts";
import type { Context } from "../context/context.ts";
import { CliError, type ExitCode, InputError } from "../errors/errors.ts";
import { parseSelector } from "../input/selector.ts";
import { findGroup, loadFleet } from "./find-group.ts";
import type { WaitOptions } from "./follow.ts";
import { type Result, refuseInvalid, report, submit } from "./submit.ts";

export interface TargetOptions extends WaitOptions {
  selector?: string;
  dryRun?: boolean;
}

export interface Targets {
  backend: Backend;
  records: GroupRecord[];
}

/** The command for one group; or why the verb is not for it, or cannot be done there. */
export type Choice = SentToGroup | { skip: string } | { refusal: Cause };

/** The group that is named, or those that the selector matches. A selector that matches none must not pass for a job done. */
export async function findTargets(
  context: Context,
  typed: string | undefined,
  { selector }: TargetOptions,
): Promise<Targets> {
  if (typed !== undefined && selector === undefined) {
    const { backend, record } = await findGroup(context, typed);
    return { backend, records: [record] };
  }
  if (typed !== undefined || selector === undefined) throw new InputError("give either one GROUP or --selector");
  const selects = parseSelector(selector);
  const backend = await context.backend();
  const records = (await loadFleet(backend, context.options)).filter(({ intent }) => selects(intent.labels ?? {}));
  if (records.length > 0) return { backend, records };
  throw new CliError("NotFound", `no group has the labels ${selector}. drover get -o yaml shows each group's labels.`);
}

/** Sends each group its command, or with `--dry-run` says what its record would answer. */
export async function sendToEach(
  context: Context,
  { backend, records }: Targets,
  options: TargetOptions,
  choose: (record: GroupRecord) => Choice | Promise<Choice>,
): Promise<ExitCode> {
  const choices = await pMap(records, async (record) => ({ record, choice: await choose(record) }), FLEET_CONCURRENCY);
  const unsent = choices.flatMap(({ record: { group }, choice }): Result[] => {
    if ("refusal" in choice) return [{ group, state: "refused", ...choice.refusal }];
    return "skip" in choice ? [{ group, state: "skipped", reason: "Skipped", message: choice.skip }] : [];
  });
  const chosen = choices.flatMap(({ record, choice }) => ("type" in choice ? { record, command: choice } : []));
  const commands = chosen.map(({ command }) => command);
  if (!options.dryRun) return submit(context, commands, { ...options, unsent }, backend);

  for (const command of commands) refuseInvalid(command);
  const now = await backend.now();
  const results = chosen.map(({ record, command }): Result => {
    const { verdict } = changeIntent(record, command, { at: now, now });
    const cause = { reason: "Accepted", ...verdict };
    return {
      group: record.group,
      type: command.type,
      state: verdict.accepted ? "accepted" : "refused",
      reason: cause.reason,
      message: cause.message,
    };
  });
  return report(context, [...results, ...unsent], { dryRun: true });
}
