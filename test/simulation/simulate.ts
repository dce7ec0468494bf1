import { setImmediate as nextTurn } from "node:timers/promises";
import { heal } from "./heal.ts";
import { Author } from "./histories/author.ts";
import type { History, Move } from "./histories/history.ts";
import { checkJournal } from "./invariants/journal.ts";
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
  const player = new Player(new Run(author.conditions, options));
  return playOut(player, author.conditions, options, author.moves(player), heal);
}

/** Plays a history that a seed gave, or that someone wrote. */
export function replay({ moves, ...conditions }: History, options: RunOptions = {}): Promise<Outcome> {
  return playOut(new Player(new Run(conditions, options)), conditions, options, moves, heal);
}

export async function playOut<Playing extends Pick<Player, "run" | "play">>(
  player: Playing,
  conditions: Omit<History, "moves">,
  options: RunOptions,
  moves: Iterable<Move>,
  heal: (player: Playing) => Promise<number>,
): Promise<Outcome> {
  // A run never waits for I/O, so this is the rest of the process's only turn.
  await nextTurn();
  const { run } = player;
  const history: History = { ...conditions, moves: [] };
  const outcome = { seed: conditions.seed, history, tally: run.tally, played: run.played };
  const unplant = options.plant?.install?.();
  try {
    for (const move of moves) {
      history.moves.push(move);
      await player.play(move);
    }
    const convergedInMs = await heal(player);
    // The last release kept no journal.
    if (options.upgradeFrom === undefined) await checkJournal(run);
    return { ...outcome, convergedInMs };
  } catch (error) {
    if (!(error instanceof Violation)) throw new Error(`Seed ${history.seed} could not be played`, { cause: error });
    return { ...outcome, violation: { invariant: error.invariant, message: error.message } };
  } finally {
    unplant?.();
  }
}
