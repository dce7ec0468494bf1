import type { Sequenced } from "../../model/commands.ts";
import { type Intent, type Sequence, UNNAMED_SEQUENCE } from "../../model/intent.ts";
import { own } from "../../model/own.ts";
import { refuse, superseded, type Verdict } from "../../model/verdict.ts";
import { listOf } from "../../model/wording.ts";

export const MAX_SEQUENCE_NAMES = 32;

/** A command's place among the builds. `rank` is the publish time that it counts as having against other commands. */
type Place = { refusal: Verdict } | { rank: number; sequences: Intent["sequences"] };

/** Where a command stands in its sequence, and the sequences as they are once it is accepted. */
export function placeInSequence({ sequences }: Pick<Intent, "sequences">, command: Sequenced, at: number): Place {
  const { sequence: number, sequenceName: name = UNNAMED_SEQUENCE } = command;
  const last = own(sequences, name);
  // A reset that comes late must not take back a build that was published after it.
  const resets = command.resetSequence && at >= (last?.at ?? at);
  if (number === undefined && !(resets && last)) return { rank: at, sequences };
  if (at < (last?.resetAt ?? at)) return { refusal: superseded("a reset of its sequence") };
  const highest = resets ? undefined : last?.highest;
  if (number !== undefined && highest !== undefined && number < highest) {
    return { refusal: lowerBuild(name, number, highest) };
  }

  const latestAt = Math.max(at, last?.at ?? at);
  const next = withRoom(
    { ...sequences, [name]: { highest: number, at: latestAt, resetAt: resets ? at : last?.resetAt } },
    name,
  );
  if (namesIn(next).length > MAX_SEQUENCE_NAMES) return { refusal: tooManyNames(sequences ?? {}) };
  if (number === undefined || highest === undefined || number === highest) return { rank: at, sequences: next };
  // A later build overrules the earlier ones of its name. Without a name, it overrules every command.
  return { rank: name === UNNAMED_SEQUENCE ? Infinity : latestAt, sequences: next };
}

function namesIn(sequences: Record<string, Sequence>): string[] {
  return Object.keys(sequences).filter((name) => name !== UNNAMED_SEQUENCE);
}

/** A name that was reset to nothing is kept only to refuse late builds, so it gives way to a new one. */
function withRoom(sequences: Record<string, Sequence>, kept: string): Record<string, Sequence> {
  const names = namesIn(sequences);
  if (names.length <= MAX_SEQUENCE_NAMES) return sequences;
  const unused = names.find((name) => name !== kept && sequences[name]?.highest === undefined);
  return Object.fromEntries(Object.entries(sequences).filter(([name]) => name !== unused));
}

function lowerBuild(name: string, number: number, highest: number): Verdict {
  const of = name === UNNAMED_SEQUENCE ? "" : ` of sequence ${name}`;
  const apart = 'if another workflow numbered that one, give each its own --sequence-name ("sequenceName")';
  const afresh = `to count on from ${number}, send this once with --reset-sequence ("resetSequence": true)`;
  return refuse("Superseded", `build ${highest}${of} has taken its place; ${apart}; ${afresh}`);
}

function tooManyNames(sequences: Record<string, Sequence>): Verdict {
  const full = `the group has ${MAX_SEQUENCE_NAMES} named sequences, which is the limit (${listOf(namesIn(sequences))})`;
  const fix =
    "use one name for each workflow, and free one with --sequence-name NAME --reset-sequence and no --sequence";
  return refuse("TooManySequences", `${full}; ${fix}`);
}
