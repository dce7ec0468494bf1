import { Run, type RunOptions } from "../run.ts";
import { type Outcome, playOut } from "../simulate.ts";
import { type PipelineHistory, writeHistory } from "./author.ts";
import { PipelineChecker } from "./checker.ts";
import { heal } from "./heal.ts";
import { PipelinePlayer } from "./player.ts";

/** Plays one seed: groups and pipelines are set up, released to and meddled with under faults, and then left to heal. */
export function simulate({ seed, ...options }: RunOptions & { seed: number }): Promise<Outcome> {
  return replay(writeHistory(seed), options);
}

export function replay({ moves, ...conditions }: PipelineHistory, options: RunOptions = {}): Promise<Outcome> {
  const player = new PipelinePlayer(new Run(conditions, options, (run) => new PipelineChecker(run)));
  return playOut(player, conditions, options, moves, heal);
}
