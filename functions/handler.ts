import type { Ports } from "../shared/engine/ports.ts";
import type { Notifier } from "../shared/google/notifications/notice.ts";

/** A CloudEvent or a push subscription's body. Nothing in it is trusted to have the right shape. */
export interface IncomingEvent {
  type?: unknown;
  data?: unknown;
  [attribute: string]: unknown;
}

/** Returning acknowledges the event, and throwing has it delivered again. */
export type Handler = (event: IncomingEvent) => Promise<void>;

export interface FunctionPorts extends Ports {
  notifier?: Notifier;
}
