import type { VmTruth } from "../../sandbox/compute/core/types.ts";
import type { WebhookBody } from "../../shared/model/probes.ts";
import { SECOND } from "../../shared/time/duration.ts";

const ELECTION_MS = 20 * SECOND;
const HANDOVER_MS = 3 * SECOND;

/** What can befall a cluster while all its VMs stay healthy. */
export type Upset = "moves" | "noLeader" | "twoLeaders" | "silent";

export interface Surroundings {
  vms: () => VmTruth[];
  now: () => number;
  /** Chooses the next leader. */
  pick: (names: string[]) => string;
}

/** A cluster that runs on a group's healthy VMs, and has a leader while most of them are up. */
export class Elections {
  leaders: string[] = [];
  /** When `leaders` last changed. */
  since = 0;
  /** Each VM that has been elected, in order. */
  readonly elected: string[] = [];

  /** A VM of the standby pool has no vote until it has served. */
  private readonly voters = new Set<string>();
  private electionAt = 0;
  private leaderlessUntil = 0;
  private resigned: string | undefined;
  private upset: { kind: Upset; until: number; vm?: string } | undefined;

  constructor(private readonly around: Surroundings) {}

  /** A spell with no leader runs its course, whatever else befalls the cluster meanwhile. */
  get isUpset(): boolean {
    return this.standingUpset !== undefined || this.around.now() < this.leaderlessUntil;
  }

  private get standingUpset(): Elections["upset"] {
    return this.around.now() < (this.upset?.until ?? 0) ? this.upset : undefined;
  }

  /** Call it whenever a VM has changed. */
  noteLosses(): void {
    if (this.leaders.length === 0) return;
    const up = this.members();
    const seats = this.standingUpset?.kind === "twoLeaders" ? 2 : 1;
    const staying = this.hasQuorum() ? this.leaders.filter((name) => up.includes(name)).slice(0, seats) : [];
    if (staying.length < this.leaders.length) this.setLeaders(staying, ELECTION_MS);
  }

  /** An election that is due is held when someone looks. */
  update(): void {
    this.noteLosses();
    if (this.leaders.length === 0 && this.around.now() >= this.electionAt && this.hasQuorum())
      this.elect(this.members());
  }

  /** Throws where a real VM would not answer. */
  answer({ phase, instances: [vm = ""] }: WebhookBody): number {
    this.update();
    const isSilenced = this.standingUpset?.vm === vm;
    if (!this.members().includes(vm) || isSilenced) throw new Error("connection refused");
    if (phase === "leader") return this.leaders.includes(vm) ? 200 : 503;
    if (!this.leaders.includes(vm) || this.followers().length === 0) return 412;
    this.setLeaders([], HANDOVER_MS);
    this.resigned = vm;
    return 200;
  }

  /** `vm` is the one that takes the lead, also takes it, or falls silent. */
  disturb(kind: Upset, ms: number, vm?: string): void {
    this.update();
    const follower = vm ?? (this.followers().length > 0 ? this.around.pick(this.followers()) : undefined);
    const silent = kind === "silent" ? follower : undefined;
    this.upset = kind === "moves" ? this.upset : { kind, until: this.around.now() + ms, vm: silent };
    if (kind === "noLeader") {
      this.setLeaders([], ms);
      this.leaderlessUntil = this.electionAt;
    }
    if (!follower || this.leaders.length !== 1) return;
    if (kind === "moves") this.elect([follower]);
    if (kind === "twoLeaders") this.setLeaders([...this.leaders, follower], 0);
  }

  private members(): string[] {
    const up = this.around
      .vms()
      .filter(({ healthy, status, pool }) => healthy && status === "RUNNING" && pool === "running");
    return up.map(({ name }) => name);
  }

  hasQuorum(): boolean {
    const vms = this.around.vms();
    for (const { name, pool } of vms) if (pool === "running") this.voters.add(name);
    return this.members().length * 2 > vms.filter(({ name }) => this.voters.has(name)).length;
  }

  private followers(): string[] {
    return this.members().filter((name) => !this.leaders.includes(name));
  }

  private elect(candidates: string[]): void {
    const others = candidates.filter((name) => name !== this.resigned);
    const leader = this.around.pick(others.length > 0 ? others : candidates);
    this.resigned = undefined;
    this.elected.push(leader);
    this.setLeaders([leader], 0);
  }

  private setLeaders(leaders: string[], nextElectionMs: number): void {
    this.leaders = leaders;
    this.since = this.around.now();
    this.electionAt = this.since + nextElectionMs;
  }
}
