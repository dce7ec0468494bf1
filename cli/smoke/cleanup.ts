import type { GroupKey } from "../../shared/manifest/group-id.ts";
import { SECOND } from "../../shared/time/duration.ts";
import type { DroverClient } from "./drover-client.ts";
import { asFailure } from "./failure.ts";
import type { Scratch } from "./scratch.ts";
import type { UserCompute } from "./user-compute.ts";
import type { Waiter } from "./waiter.ts";

/** A call that Drover had already sent can land between two deletions, so one round may not be enough. */
const MAX_ROUNDS = 3;
const ROUND_PAUSE_MS = 15 * SECOND;

export interface Leftover {
  /** `claim` is Drover's management of the group. */
  kind: "claim" | "compute";
  /** The group's key, or a path from `projects/` on. */
  resource: string;
  message: string;
}

export interface Made {
  firstApply: DroverClient["firstApply"];
  paths: string[];
}

interface CleanupPorts {
  drover: DroverClient;
  compute: UserCompute;
  waiter: Waiter;
}

/**
 * Gives what is still there, in the order to remove it in. Drover is only asked to let go: the user's own credentials
 * do the deleting, so a broken deployment is no obstacle.
 */
export async function cleanUp(scratch: Scratch, { firstApply, paths }: Made, ports: CleanupPorts): Promise<Leftover[]> {
  const leftovers: Leftover[] = [];
  if (firstApply) {
    await releaseClaim(ports.drover, scratch.key, firstApply).catch((error) => {
      leftovers.push({ kind: "claim", resource: scratch.key, message: asFailure(error).message });
    });
  }
  // The group holds the rest, so it goes first.
  const remaining = await deleteAll(firstApply ? [scratch.group, ...paths] : paths, ports);
  return [...leftovers, ...remaining];
}

async function releaseClaim(
  drover: DroverClient,
  group: GroupKey,
  firstApply: NonNullable<Made["firstApply"]>,
): Promise<void> {
  // A delete that overtook the apply would find nothing to let go of.
  const unanswered = await drover.receiptOf(firstApply).then(() => undefined, asFailure);
  const receipt = await drover.send({ type: "group.delete", group, orphan: true });
  if (receipt.accepted) return;
  if (receipt.reason !== "NotManaged") throw new Error(receipt.message);
  if (unanswered) throw unanswered;
}

async function deleteAll(paths: string[], { compute, waiter }: CleanupPorts): Promise<Leftover[]> {
  const troubles = new Map<string, string>();
  const noteTrouble = (path: string) => (error: unknown) => troubles.set(path, asFailure(error).message);
  let left = paths;
  for (let round = 1; round <= MAX_ROUNDS && left.length > 0; round += 1) {
    // With no clock there is no pause, and the calls below will say why.
    if (round > 1) await waiter.sleep(ROUND_PAUSE_MS).catch(() => {});
    for (const path of left) await compute.delete(path).catch(noteTrouble(path));
    // Only a 404 shows that something is gone. All are read again, since Drover may have made the group anew.
    const found = await Promise.all(paths.map((path) => compute.find(path).catch(noteTrouble(path))));
    left = paths.filter((_path, index) => found[index] !== undefined);
  }
  return left.map((resource) => ({
    kind: "compute",
    resource,
    message: troubles.get(resource) ?? "It was deleted, but is there again.",
  }));
}
