// A fixture's records are of use only beside the groups that they describe. This notes how to make those again.
import type { VmChange } from "../../sandbox/compute/core/types.ts";
import type { ApiRequest, Transport } from "../../shared/google/http/transport.ts";

export interface ComputeHistory {
  startedAt: number;
  endedAt: number;
  /** The calls that changed something, oldest first. */
  writes: { at: number; request: ApiRequest; operation: string }[];
  /** By group: the names and ids of its VMs, in the order in which they appeared. */
  identities: Record<string, string[]>;
}

export function noteIdentity(identities: ComputeHistory["identities"], { group, state }: VmChange): void {
  if (state) identities[group] = [...new Set([...(identities[group] ?? []), state.name, state.id])];
}

export function notingWrites(transport: Transport, writes: ComputeHistory["writes"], now: () => number): Transport {
  return async (request) => {
    const response = await transport(request);
    const { kind, name = "" } = response.body as { kind?: string; name?: string };
    if (kind === "compute#operation" && !request.path.includes("/operations/")) {
      // A fingerprint is drawn by chance, and would be stale in any other run.
      const json = JSON.stringify(request, (field, value) => (field === "fingerprint" ? undefined : value));
      writes.push({ at: now(), request: JSON.parse(json), operation: name });
    }
    return response;
  };
}
