import { withEvents } from "../../model/base-record.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { NextCall } from "../calls/next-call.ts";
import { withOrders } from "../disruption/orders.ts";
import type { Facts } from "../group/facts.ts";
import type { Memory } from "../group/findings.ts";
import type { Report } from "./report.ts";

// The later stages cannot edit the record. They give back values, and these make the next record from them.

export function withMemory(facts: Facts, memories: Memory[]): Facts {
  let { intent, live, status } = facts.record;
  for (const { cleared = [], progressed, ...memory } of memories) {
    intent = { ...intent, ...memory.intent, retired: intent.retired.filter((path) => !cleared.includes(path)) };
    live = { ...live, ...memory.live };
    if (progressed) status = { ...status, progressAt: facts.now };
  }
  return { ...facts, record: { ...facts.record, intent, live, status } };
}

export function withCall(facts: Facts, { chosen, attempts }: NextCall): Facts {
  const { record } = facts;
  const calls = { ...record.calls, attempts, action: chosen?.action };
  if (!chosen || chosen.proposal.kind === "tidy") return { ...facts, record: { ...record, calls } };
  const awaited = chosen.action.method === "insert" ? "create" : (record.status.awaited ?? "update");
  const live = withOrders(facts, chosen.proposal, chosen.action);
  return { ...facts, record: { ...record, calls, live, status: { ...record.status, awaited } } };
}

export function withReport({ record, now }: Facts, { status, events, dueAt }: Report): ReadonlyRecord {
  return { ...record, status, outbox: withEvents(record.outbox, now, events), dueAt };
}
