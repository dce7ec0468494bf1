import { type Release, TODAY } from "./releases.ts";
import type { Run } from "./run.ts";

const MAX_CALLS_BEFORE_UPGRADE = 40;

/** Which release new invocations run. Those that have begun keep their own to the end, however long they stall. */
export class Deployment {
  release: Release;
  isPastLastRelease: boolean;
  private readonly run: Run;
  private countdown: { calls: number; onlyMutations: boolean } | undefined;

  constructor(run: Run, release: Release = TODAY) {
    this.run = run;
    this.release = release;
    this.isPastLastRelease = release === TODAY;
  }

  get isUpgraded(): boolean {
    return this.release === TODAY;
  }

  /** What the last release set going is over once a group has come to rest under today's code. */
  noteRest(): void {
    this.isPastLastRelease ||= this.isUpgraded;
  }

  /** Counted in port calls and not in time, since at most moments no function is running. */
  upgradeSoon(): void {
    const { dice } = this.run;
    const onlyMutations = dice.chance(0.5);
    this.countdown = { onlyMutations, calls: dice.between(1, onlyMutations ? 2 : MAX_CALLS_BEFORE_UPGRADE) };
  }

  noteCall(isMutation: boolean): void {
    if (!this.countdown || (this.countdown.onlyMutations && !isMutation) || --this.countdown.calls > 0) return;
    this.upgrade(isMutation ? "with a mutation in flight" : "with another call in flight");
  }

  upgrade(when: string): void {
    if (this.isUpgraded) return;
    this.release = TODAY;
    this.countdown = undefined;
    this.run.count(`upgrade ${when}`);
    this.run.trace(() => `UPGRADE ${when}`);
  }
}
