import { handleAuditHint } from "../shared/engine/groups/audit-hint.ts";
import type { Ports } from "../shared/engine/ports.ts";
import { readAuditEntry } from "../shared/google/compute/audit-entry.ts";
import { jsonOf, readDelivery } from "../shared/google/messaging/envelope.ts";
import type { Handler } from "./handler.ts";

/** Hears of finished operations and outside changes, from Eventarc or from a log sink's topic. */
export const operations =
  (ports: Ports): Handler =>
  async (event) => {
    const fromSink = readDelivery(event, ports.now());
    const entry = fromSink ? jsonOf(fromSink.body) : event.data;
    if (entry === undefined) return ports.log.warn({ reason: "Malformed" }, "dropped an event that holds no log entry");
    const hint = readAuditEntry(entry, ports.now());
    if (hint) await handleAuditHint(ports, hint);
  };
