import type { BaseRecord } from "../../model/base-record.ts";
import type { WakeCause } from "../../model/commands.ts";
import { NewerFormatError } from "../../model/upgrade.ts";
import type { Ports, Stored } from "../ports.ts";
import type { Kind } from "./kind.ts";
import { reconcile } from "./reconcile.ts";
import { isLeftToTick } from "./tick.ts";

/** A timer may fire this much before the clock of the function that it wakes says so. */
const EARLY_MS = 250;

/** A scan's wake-up runs a pass even if the record is not due. */
export async function wakeRecord<Saved extends BaseRecord>(
  ports: Ports,
  kind: Kind<Saved>,
  key: string,
  cause: WakeCause,
): Promise<void> {
  const stored = await loadIfReadable(ports, kind, key);
  if (!stored) return;
  const summary = kind.summarize(stored.record);
  const isDue = (summary.dueAt ?? Infinity) <= ports.now() + EARLY_MS;
  if (cause !== "scan" && !isDue) return;
  if (cause === "timer" && (await isLeftToTick(ports, summary))) return;
  await reconcile(ports, kind, stored);
}

/** A record that a later release wrote is left alone. */
export async function loadIfReadable<Saved extends BaseRecord>(
  ports: Ports,
  kind: Kind<Saved>,
  key: string,
): Promise<Stored<Saved> | undefined> {
  try {
    return await kind.records(ports).load(key);
  } catch (error) {
    if (!(error instanceof NewerFormatError)) throw error;
    ports.log.error({ ...kind.subject(key), reason: "NewerFormat" }, error.message);
    return undefined;
  }
}
