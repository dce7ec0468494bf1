import type { Random } from "./random.ts";

/** Hands out addresses, and never the same internal one twice. */
export class IpAddresses {
  private readonly issued = new Set<string>();
  private readonly random: Random;
  private readonly internalRange: string;

  constructor(random: Random, loopback: boolean) {
    this.random = random;
    this.internalRange = loopback ? "127" : "10";
  }

  /** External addresses come from the range set aside for benchmarks, so none of them is a real host. */
  next(internal: boolean): string {
    const { random, issued } = this;
    const network = internal ? `${this.internalRange}.${128 + random.below(128)}` : `198.${18 + random.below(2)}`;
    const address = `${network}.${random.below(256)}.${2 + random.below(250)}`;
    // The external range is small enough to run out, and nothing calls it.
    if (!internal) return address;
    if (issued.has(address)) return this.next(internal);
    issued.add(address);
    return address;
  }
}
