import type { Cause } from "./cause.ts";
import type { DeepReadonly } from "./readonly.ts";

/** The parts of the intent that ask for VMs to start again. */
export interface Restarts {
  restart?: Restart;
  /** Oldest first. One that ends well is dropped. */
  namedRestarts?: NamedRestart[];
  /** The generation in which a restart of every VM was last aborted. */
  restartAbortedIn?: number;
  /** The publish time of the last abort that called off a restart of either kind. */
  restartAbortedAt?: number;
}

/** `rollout.restart`. */
export interface Restart {
  at: number;
  /** VMs still to restart, each with the boot it had when the restart began. */
  pending?: Record<string, string>;
}

/** One `instance.restart` or `instance.replace`. */
export interface NamedRestart {
  action: "restart" | "replace";
  at: number;
  generation: number;
  /** The VMs that have not been started again, or made again, since `at`. */
  pending: string[];
  /** A pass has found every one of them fit for it. */
  begun?: boolean;
  /** Why a VM was left out. The command has then failed. */
  missed?: Cause;
}

export const PAST_TENSE = { restart: "restarted", replace: "replaced" } as const;

export function vmsNamedForRestart({ namedRestarts = [] }: DeepReadonly<Restarts>): string[] {
  return namedRestarts.flatMap(({ pending }) => pending);
}

export function isRestarting(intent: DeepReadonly<Restarts>): boolean {
  return intent.restart !== undefined || vmsNamedForRestart(intent).length > 0;
}

export function namedRestartIn<Named extends { generation: number }>(
  { namedRestarts }: { namedRestarts?: readonly Named[] },
  generation: number | undefined,
): Named | undefined {
  return namedRestarts?.find((one) => one.generation === generation);
}
