import type { Program } from "../support/machines/guest.ts";
import type { Boot, Machines } from "../support/machines/machines.ts";

/** How long a client waits for one member to acknowledge a write. */
export const WRITE_TIMEOUT_MS = 2000;
/** Long, so that a busy machine does not pass for a member that is down. */
export const READ_TIMEOUT_MS = 15_000;

/** A client of one member. Each call throws if the member does not serve it. */
export interface Connection {
  /** The Raft term or the timeline in which it leads. Undefined if it follows. */
  leadsIn(): Promise<number | undefined>;
  write(id: number): Promise<void>;
  /** What this member itself holds. */
  readAll(): Promise<number[]>;
  close(): Promise<void>;
}

export interface Site {
  machines: Machines;
  firstLeader: string;
}

/** Real software to run behind one of the example manifests. */
export interface Cluster {
  name: string;
  example: string;
  members: string[];
  /** Why it cannot run here. */
  missing: string | undefined;
  /** Long enough for the others to give up on a dead leader. */
  failoverSeconds: number;
  healthCheck: { port: number; path: string };
  /** Starts what the members depend on. */
  prepare?(site: Site): void;
  program(boot: Boot, site: Site): Program;
  /** Takes a step towards a whole cluster under its first leader, and says whether it is there. May throw until then. */
  form(site: Site): Promise<boolean>;
  connect(address: string): Connection;
}
