import { setImmediate as nextTurn } from "node:timers/promises";
import { heal } from "./heal.ts";
import { Author } from "./histories/author.ts";
import type { History, Move } from "./histories/history.ts";
import { Player } from "./player.ts";
import { Run, type RunOptions } from "./run.ts";
import { type Invariant, Violation } from "./violation.ts";

export interface Outcome {
  seed: number;
  /** As far as it was played. */
  history: History;
  violation?: { invariant: Invariant; message: string };
  tally: Record<string, number>;
  played: Set<string>;
  /** From the end of the faults to the last change. */
  convergedInMs?: number;
}

/** Plays one seed: groups are set up, worked on under faults, and then left to heal. */
export function simulate({ seed, ...options }: RunOptions & { seed: number }): Promise<Outcome> {
  const author = new Author(seed, options.upgradeFrom !== undefined);
  return play(author.conditions, options, (player) => author.moves(player));
}

/** Plays a history that a seed gave, or that someone wrote. */
export function replay({ moves, ...conditions }: History, options: RunOptions = {}): Promise<Outcome> {
  return play(conditions, options, () => moves);
}

async function play(
  conditions: Omit<History, "moves">,
  options: RunOptions,
  movesFor: (player: Player) => Iterable<Move>,
): Promise<Outcome> {
  // A run never waits for I/O, so this is the rest of the process's only turn.
  await nextTurn();
  const run = new Run(conditions, options);
  const player = new Player(run);
  const history: History = { ...conditions, moves: [] };
  const outcome = { seed: conditions.seed, history, tally: run.tally, played: run.played };
  const unplant = options.plant?.install?.();
  try {
    for (const move of movesFor(player)) {
      history.moves.push(move);
      await player.play(move);
    }
    return { ...outcome, convergedInMs: await heal(player) };
  } catch (error) {
    if (!(error instanceof Violation)) throw new Error(`Seed ${history.seed} could not be played`, { cause: error });
    return { ...outcome, violation: { invariant: error.invariant, message: error.message } };
  } finally {
    unplant?.();
  }
}
