import { groupId } from "../../manifest/group-id.ts";
import { VM_IDS, VM_NAMES } from "../../manifest/vm-placeholders.ts";
import type { CheckSubject, PromqlProbe, Series } from "../../model/probes.ts";

/** Characters of VM names and ids in one query. It also keeps each reply small. */
const VMS_BUDGET = 4000;
/** No VM has it. An empty pattern would match every series that lacks the label. */
const UNKNOWN_ID = "unknown";

export interface Source {
  promql: string;
  prometheus?: string;
}

export interface Query {
  probe: PromqlProbe;
  /** The VMs it asks about. */
  names: string[];
  /** Set if it asks by id. */
  namesById?: Map<string, string>;
}

/** As few queries as cover the VMs. */
export function queriesFor({ promql, prometheus }: Source, names: string[], subject: CheckSubject): Query[] {
  const { project } = groupId(subject.group);
  const idOf = (name: string): string => subject.ids.get(name) ?? UNKNOWN_ID;
  const placeholders = [
    { text: VM_NAMES, valueFor: (name: string) => name },
    { text: VM_IDS, valueFor: idOf },
  ]
    .map((placeholder) => ({ ...placeholder, uses: promql.split(placeholder.text).length - 1 }))
    .filter(({ uses }) => uses > 0);
  const costOf = (name: string): number =>
    placeholders.reduce((sum, { valueFor, uses }) => sum + (valueFor(name).length + 1) * uses, 0);

  return batches(names.toSorted(), costOf).map((batch) => {
    let query = promql;
    for (const { text, valueFor } of placeholders) {
      query = query.split(text).join(batch.map(valueFor).map(literal).join("|"));
    }
    const namesById = promql.includes(VM_IDS) ? new Map(batch.map((name) => [idOf(name), name])) : undefined;
    return { probe: { kind: "promql", project, prometheus, query }, names: batch, namesById };
  });
}

function batches(names: string[], costOf: (name: string) => number): string[][] {
  const filled: string[][] = [];
  let room = -1;
  for (const name of names) {
    const cost = costOf(name);
    if (cost > room) {
      filled.push([]);
      room = VMS_BUDGET;
    }
    filled.at(-1)?.push(name);
    room -= cost;
  }
  return filled;
}

/** An RE2 escape, with its backslash doubled for the PromQL string around it. */
function literal(name: string): string {
  return name.replace(/[^\w-]/gu, (character) => `\\\\x{${character.codePointAt(0)?.toString(16)}}`);
}

/** Where a query asks by id, a series' id says whose it is: its name may be that of an earlier VM. */
export function withVmNames(series: Series[], { namesById }: Query): Series[] {
  return series.map((each) => {
    const id = each.labels.instance_id;
    if (!namesById || id === undefined) return each;
    return { ...each, labels: { ...each.labels, instance_name: namesById.get(id) ?? `id ${id}` } };
  });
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
