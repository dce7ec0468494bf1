import type { Fault } from "../../../sandbox/compute/core/faults.ts";
import type { Switches } from "../../../sandbox/compute/core/switches.ts";
import type { Json } from "../../../sandbox/compute/core/types.ts";
import type { Upset } from "../../support/elections.ts";
import type { FaultRates } from "../fault-rates.ts";

/** All that is done to Drover in one run, as plain data: it can be played again, cut down and pasted into a test. */
export interface History {
  /** Decides latencies, VM names and which calls the faults strike. */
  seed: number;
  operationSeconds?: number;
  flipped?: (keyof Switches)[];
  /** Templates share a boot image, so a VM can take one without being replaced. */
  sharedImage?: boolean;
  moves: Move[];
}

/** `group` is `location/name`, and stands until another move names one. `wait` follows the move, in milliseconds. */
export type Move = Deed & { group?: string; wait?: number };

export type Deed =
  /** A merge patch of the last apply's `spec`, so that leaving the move out takes its change from later ones too. */
  | { apply: Json; flags?: Json }
  | { send: Json & { type: string } }
  /** Someone makes the group with these `manager` fields, and Drover finds it there. */
  | { exists: Json }
  | { colleague: Edit }
  /** A `vm` is given by its place among the group's. */
  | { fault: { type: Fault["type"]; vm?: number } & Json }
  /** For that many minutes. */
  | { cluster: Upset; minutes: number }
  | { faultRates: Partial<FaultRates> }
  /** It joins the family. */
  | { image: string }
  | { load: number }
  | { upgrade: "soon" };

/** What a colleague does behind Drover's back. */
export type Edit =
  | { kind: "ports" | "autohealing" | "template" | "deleteAutoscaler" | "autoscalerOn" }
  | { kind: "resize"; size: number }
  | { kind: "config" | "deleteVm" | "start"; vm: string };
