import type { Series } from "../../model/probes.ts";

export const PLACEHOLDER = "${instances}";
/** Characters of VM names in one query. It also keeps each reply small. */
const NAMES_BUDGET = 4000;

export interface Query {
  query: string;
  /** The VMs it asks about. */
  names: string[];
}

/** As few queries as cover the VMs. */
export function queriesFor(promql: string, names: string[]): Query[] {
  const parts = promql.split(PLACEHOLDER);
  const uses = parts.length - 1;
  const batches: string[][] = [];
  let room = -1;
  for (const name of names.toSorted()) {
    const cost = (name.length + 1) * uses;
    if (cost > room) {
      batches.push([]);
      room = NAMES_BUDGET;
    }
    batches.at(-1)?.push(name);
    room -= cost;
  }
  return batches.map((batch) => ({ query: parts.join(batch.map(literal).join("|")), names: batch }));
}

/** An RE2 escape, with its backslash doubled for the PromQL string around it. */
function literal(name: string): string {
  return name.replace(/[^\w-]/gu, (character) => `\\\\x{${character.codePointAt(0)?.toString(16)}}`);
}

/** The VM that a series is about; an aggregate has none. */
export function vmOf(series: Series): string | undefined {
  return series.labels.instance_name;
}

/** Drops the series of VMs that the query was not about. */
export function relevantSeries(series: Series[], { names }: Query): Series[] {
  const asked = new Set<string | undefined>([...names, undefined]);
  return series.filter((each) => asked.has(vmOf(each)));
}

/** The VMs that no series speaks for. An aggregate speaks for all, unless some other series names a VM. */
export function silentVms(series: Series[], { names }: Query, counts: (series: Series) => boolean): string[] {
  const heard = new Set(series.filter(counts).map(vmOf));
  const aggregated = series.every((each) => vmOf(each) === undefined);
  return aggregated && heard.size > 0 ? [] : names.filter((name) => !heard.has(name));
}
