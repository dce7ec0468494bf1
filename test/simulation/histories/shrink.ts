import { inspect } from "node:util";
import { isObject } from "../../../sandbox/compute/core/json.ts";
import { MINUTE } from "../../../shared/time/duration.ts";
import type { History, Move } from "./history.ts";

/** Parts that a move cannot do without. */
const NEEDED = new Set([
  "group",
  "type",
  "kind",
  "apply",
  "send",
  "exists",
  "colleague",
  "fault",
  "load",
  "upgrade",
  "manifest",
  "pipeline",
]);

/** The shortest history that this finds which still `fails`. Each try plays it whole, so the result really does. */
export async function shrink(history: History, fails: (history: History) => Promise<boolean>): Promise<History> {
  let best = history;
  for (let before: History | undefined; before !== best; ) {
    before = best;
    for (const simpler of [withoutAMove, withoutACondition, withoutAField, withARounderWait]) {
      // After a success the same place holds the next candidate.
      for (let place = 0, candidates = simpler(best); place < candidates.length; ) {
        const candidate = candidates[place] as History;
        if (await fails(candidate)) [best, candidates] = [candidate, simpler(candidate)];
        else place += 1;
      }
    }
  }
  return best;
}

function withoutAMove(history: History): History[] {
  const { moves } = history;
  const tries = moves.map((_, index) => moves.toSpliced(index, 1)).reverse();
  return tries.map((fewer) => ({ ...history, moves: fewer }));
}

function withoutACondition({ seed, moves, ...conditions }: History): History[] {
  const { flipped = [] } = conditions;
  const fewer = flipped.map((_, index) => ({ ...conditions, flipped: flipped.toSpliced(index, 1) }));
  const without = Object.keys(conditions).map((key) => omitted(conditions, key));
  return [...without, ...fewer].map((left) => ({ seed, ...left, moves }));
}

function withoutAField(history: History): History[] {
  return eachMove(history, ({ wait, ...deed }) =>
    smaller(deed).map((one) => ({ ...(one as Move), ...(wait && { wait }) })),
  );
}

function withARounderWait(history: History): History[] {
  return eachMove(history, ({ wait = 0, ...deed }) => {
    const rounded = Math.ceil(wait / MINUTE) * MINUTE;
    return wait === 0 ? [] : [deed, ...(rounded === wait ? [] : [{ ...deed, wait: rounded }])];
  });
}

function eachMove(history: History, variants: (move: Move) => Move[]): History[] {
  return history.moves.flatMap((move, index) =>
    variants(move).map((variant) => ({ ...history, moves: history.moves.with(index, variant) })),
  );
}

/** The value with one field or item left out, outermost first. */
function smaller(value: unknown): unknown[] {
  if (Array.isArray(value)) {
    const inner = value.flatMap((item, index) => smaller(item).map((less) => value.with(index, less)));
    return [...(value.length > 1 ? value.map((_, index) => value.toSpliced(index, 1)) : []), ...inner];
  }
  if (!isObject(value)) return [];
  const keys = Object.keys(value);
  const inner = keys.flatMap((key) => smaller(value[key]).map((less) => ({ ...value, [key]: less })));
  return [...keys.filter((key) => !NEEDED.has(key)).map((key) => omitted(value, key)), ...inner];
}

function omitted(value: object, key: string): object {
  return Object.fromEntries(Object.entries(value).filter(([other]) => other !== key));
}

/** A test for `histories.test.ts`, which fails until the fault is fixed. */
export function asTest(history: History, title: string): string {
  const literal = (value: unknown): string => inspect(value, { depth: null, breakLength: Infinity, compact: true });
  const { moves, ...conditions } = history;
  const lines = moves.map((move, index) => {
    const { group, ...rest } = move;
    const last = moves.slice(0, index).findLast((earlier) => earlier.group)?.group;
    return `      ${literal(group === last ? rest : move)},`;
  });
  const head = `  const outcome = await replay({\n    ${literal(conditions).slice(2, -2)},\n    moves: [`;
  const tail = "    ],\n  });\n\n  expect(outcome.violation).toBeUndefined();\n});";
  return [`test(${JSON.stringify(title)}, async () => {`, head, ...lines, tail].join("\n");
}
