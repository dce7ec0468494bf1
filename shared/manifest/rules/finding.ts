import { inWords, type Path, show } from "../problems.ts";
import type { Problem, VmAction } from "../types.ts";

export interface Finding extends Problem {
  /** The finding rests on these being absent, so it is withheld if one was typed but could not be read. */
  absent?: Path[];
}

export type Findings = Generator<Finding>;

export function* exactlyOne<Block extends object>(
  block: Block | undefined,
  fields: (keyof Block & string)[],
  path: Path,
): Findings {
  if (!block) return;
  const given = fields.filter((field) => block[field] !== undefined);
  if (given.length > 1) yield { path, message: `has ${inWords(given, "and")}; keep only one` };
  if (given.length === 0) {
    yield { path, message: `needs ${inWords(fields)}`, absent: fields.map((field) => [...path, field]) };
  }
}

export function* repeats(names: (string | undefined)[], pathOf: (index: number) => Path): Findings {
  const seen = new Set<string>();
  for (const [index, name] of names.entries()) {
    if (name === undefined) continue;
    if (seen.has(name)) yield { path: pathOf(index), message: `repeats ${show(name)}; each may appear only once` };
    seen.add(name);
  }
}

const BY_DISRUPTION: VmAction[] = ["NONE", "REFRESH", "RESTART", "REPLACE"];

export function* actionOrder(
  { minimalAction, mostDisruptiveAllowedAction }: { minimalAction?: VmAction; mostDisruptiveAllowedAction?: VmAction },
  path: Path,
): Findings {
  if (!minimalAction || !mostDisruptiveAllowedAction) return;
  if (BY_DISRUPTION.indexOf(minimalAction) <= BY_DISRUPTION.indexOf(mostDisruptiveAllowedAction)) return;
  yield {
    path: [...path, "minimalAction"],
    message: `is ${minimalAction}, but mostDisruptiveAllowedAction allows only ${mostDisruptiveAllowedAction}; lower one or raise the other`,
  };
}
