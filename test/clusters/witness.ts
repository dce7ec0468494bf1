import { setTimeout as sleep } from "node:timers/promises";
import type { Connection } from "./cluster.ts";

const WRITE_EVERY_MS = 50;
/** A VM that is replaced is down for several times this long. */
const LOOK_EVERY_MS = 250;
const CATCH_UP_MS = 20_000;

/** What a client of the cluster saw. None of it comes from Drover or the simulator. */
export interface Testimony {
  acknowledgedWrites: number;
  /** Writes that no member acknowledged. */
  failedWrites: number;
  /** Between two acknowledgements. */
  longestGapMs: number;
  /** Acknowledged writes that some member lacks at the end. */
  lostWrites: number[];
  /** How far the term or the timeline rose, which also counts a change that no look caught. */
  leaderChanges: number;
  leaders: string[];
  fewestRunning: number;
}

/** Writes to a cluster and watches its members, from `start` to `stop`. */
export class Witness {
  private readonly members: [string, Connection][];
  private readonly acknowledged: { id: number; at: number }[] = [];
  private readonly leaderByTerm = new Map<number, string>();
  private failedWrites = 0;
  private fewestRunning = Infinity;
  private loops: Promise<void>[] = [];
  private isStopped = false;

  constructor(members: [string, Connection][]) {
    this.members = members;
  }

  get writes(): number {
    return this.acknowledged.length;
  }

  async start(): Promise<void> {
    await this.look();
    this.loops = [this.keepWriting(), this.keepLooking()];
  }

  async testify(): Promise<Testimony> {
    await this.stop();
    await this.look();
    const times = this.acknowledged.map(({ at }) => at);
    const terms = [...this.leaderByTerm.keys()].sort((a, b) => a - b);
    return {
      acknowledgedWrites: this.writes,
      failedWrites: this.failedWrites,
      longestGapMs: Math.max(...times.slice(1).map((at, index) => at - times[index])),
      lostWrites: await this.lostWrites(),
      leaderChanges: terms.at(-1) - terms[0],
      leaders: terms.map((term) => this.leaderByTerm.get(term)),
      fewestRunning: this.fewestRunning,
    };
  }

  async close(): Promise<void> {
    await this.stop();
    await Promise.all(this.members.map(([, connection]) => connection.close()));
  }

  private async stop(): Promise<void> {
    this.isStopped = true;
    await Promise.all(this.loops);
  }

  /** As a client with a list of hosts does: it stays with a member that works, and otherwise tries each in turn. */
  private async keepWriting(): Promise<void> {
    let place = 0;
    const write = async (id: number): Promise<boolean> => {
      for (const _ of this.members) {
        const [, connection] = this.members[place % this.members.length];
        if (
          await connection.write(id).then(
            () => true,
            () => false,
          )
        )
          return true;
        place += 1;
      }
      return false;
    };
    for (let id = 1; !this.isStopped; id++) {
      if (await write(id)) this.acknowledged.push({ id, at: performance.now() });
      else this.failedWrites += 1;
      await sleep(WRITE_EVERY_MS);
    }
  }

  private async keepLooking(): Promise<void> {
    while (!this.isStopped) {
      await this.look();
      await sleep(LOOK_EVERY_MS);
    }
  }

  private async look(): Promise<void> {
    const answers = await Promise.allSettled(
      this.members.map(async ([name, connection]) => {
        const term = await connection.leadsIn();
        if (term !== undefined) this.leaderByTerm.set(term, name);
      }),
    );
    this.fewestRunning = Math.min(this.fewestRunning, answers.filter(({ status }) => status === "fulfilled").length);
  }

  private async lostWrites(): Promise<number[]> {
    const deadline = performance.now() + CATCH_UP_MS;
    for (;;) {
      const held = await Promise.all(this.members.map(async ([, connection]) => new Set(await connection.readAll())));
      const lost = this.acknowledged.map(({ id }) => id).filter((id) => held.some((ids) => !ids.has(id)));
      if (lost.length === 0 || performance.now() > deadline) return lost;
      await sleep(LOOK_EVERY_MS);
    }
  }
}
