import pMap from "p-map";
import { vmHoursIn } from "../../shared/decide/journal/savings.ts";
import type { Window } from "../../shared/decide/schedules/window.ts";
import { nameOf } from "../../shared/manifest/links.ts";
import type { Template } from "../../shared/model/template.ts";
import { isoTime, listOf } from "../../shared/model/wording.ts";
import type { Backend } from "../backend/backend.ts";
import { FLEET_CONCURRENCY } from "../backend/concurrency.ts";
import type { Context } from "../context/context.ts";
import { CliError, EXIT, type ExitCode, InputError } from "../errors/errors.ts";
import { everManaged } from "../groups/journal-subjects.ts";
import { readSavings } from "../groups/savings.ts";
import { parseSelector } from "../input/selector.ts";
import { renderSavings, type SavingsReport } from "../views/savings.ts";

interface SavingsOptions extends Window {
  selector?: string;
  /** By machine type, for one VM-hour. */
  price?: Map<string, number>;
}

/** VM-hours by machine type, which is undefined where it is unknown or was not asked for. */
type Saved = { machineType?: string; hours: number }[];

export async function savings(context: Context, options: SavingsOptions): Promise<ExitCode> {
  const { from, to, selector, price } = options;
  if (from >= to) throw new InputError(`--from (${isoTime(from)}) must be before --to (${isoTime(to)}).`);
  const selects = selector === undefined ? () => true : parseSelector(selector);
  const backend = await context.backend();
  const keys = await everManaged(context, backend, selects);
  if (keys.length === 0 && selector !== undefined)
    throw new CliError("NotFound", `no group has the labels ${selector}.`);

  const now = await backend.now();
  const all = await pMap(keys, (group) => savedBy(backend, group, options, now), FLEET_CONCURRENCY);
  const costOf = (saved: Saved): number | undefined => {
    const costs = saved.map(({ machineType = "", hours }) => hours * (price?.get(machineType) ?? Number.NaN));
    return price && !costs.some(Number.isNaN) ? sum(costs) : undefined;
  };
  const groups = keys.map((group, index) => {
    const saved = all[index] ?? [];
    return { group, vmHours: sum(saved.map(({ hours }) => hours)), cost: costOf(saved) };
  });
  const total = {
    vmHours: sum(groups.map(({ vmHours }) => vmHours)),
    cost: price && sum(groups.map(({ cost = 0 }) => cost)),
  };
  context.output.result<SavingsReport>({ groups, total }, renderSavings);

  const unpriced = new Set(
    all
      .flat()
      .map(({ machineType = "a template that is gone" }) => machineType)
      .filter((type) => !price?.has(type)),
  );
  if (price && unpriced.size > 0) {
    context.output.note(
      `note: the total cost leaves out the groups on ${listOf([...unpriced].sort())}, for want of a --price`,
    );
  }
  return EXIT.ok;
}

async function savedBy(backend: Backend, group: string, options: SavingsOptions, now: number): Promise<Saved> {
  const { record, savings: all } = await readSavings(backend, group, options.from, now);
  const hours = vmHoursIn(all, options);

  async function machineTypeOf(path: string | undefined): Promise<string | undefined> {
    const template =
      path && options.price ? ((await backend.compute.getResource(path)) as Template | undefined) : undefined;
    return template?.properties?.machineType && nameOf(template.properties.machineType);
  }
  return pMap(
    hours,
    async ([template, ofTemplate]) => {
      // Drover deletes its older templates, and then today's stands in.
      const machineType = (await machineTypeOf(template)) ?? (await machineTypeOf(record?.rollouts.stable?.template));
      return { machineType, hours: ofTemplate };
    },
    { concurrency: 1 },
  );
}

function sum(values: number[]): number {
  return Math.round(values.reduce((total, value) => total + value, 0) * 100) / 100;
}
