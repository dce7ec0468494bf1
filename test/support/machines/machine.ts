import { setTimeout as sleep } from "node:timers/promises";
import type { VmTruth } from "../../../sandbox/compute/core/types.ts";
import type { Guest } from "./guest.ts";

const PROBE_EVERY_MS = 250;
/** Google's default health check gives each probe this long, and changes its verdict after two that are this far apart. */
export const CHECK_INTERVAL_MS = 5000;

/** One boot of a VM: its process, and what the health check makes of it. */
export class Machine {
  /** The VM as it booted. */
  readonly vm: VmTruth;
  readonly address: string;
  readonly guest: Guest;
  isStopping = false;
  private verdict = false;

  constructor(vm: VmTruth, address: string, guest: Guest) {
    this.vm = vm;
    this.address = address;
    this.guest = guest;
  }

  get isHealthy(): boolean {
    return this.verdict && this.guest.isAlive && !this.isStopping;
  }

  /** Probes until the process ends. */
  async watchHealth(url: string, healthyAfterMs: number): Promise<void> {
    let disagreesSince: number | undefined;
    while (this.guest.isAlive) {
      const passes = await answersOk(url);
      disagreesSince = passes === this.verdict ? undefined : (disagreesSince ?? performance.now());
      const neededMs = passes ? healthyAfterMs : CHECK_INTERVAL_MS;
      if (disagreesSince !== undefined && performance.now() - disagreesSince >= neededMs) {
        this.verdict = passes;
        disagreesSince = undefined;
      }
      await sleep(PROBE_EVERY_MS);
    }
  }
}

async function answersOk(url: string): Promise<boolean> {
  try {
    const reply = await fetch(url, { signal: AbortSignal.timeout(CHECK_INTERVAL_MS) });
    await reply.arrayBuffer();
    return reply.status === 200;
  } catch {
    return false;
  }
}
