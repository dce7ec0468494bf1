import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";

/** Whoever listens here, on a range's first address, has the range. */
const LOCK_PORT = 8469;

export interface LoopbackRange {
  /** The same name always gets the same address. */
  addressOf(name: string): string;
  release(): void;
}

/** Takes a /24 of loopback that no other run has, so that servers can use their usual ports. */
export async function takeLoopbackRange(): Promise<LoopbackRange> {
  const prefix = `127.${randomInt(1, 128)}.${randomInt(256)}`;
  const lock = createServer().unref();
  try {
    await once(lock.listen(LOCK_PORT, `${prefix}.1`), "listening");
  } catch (error) {
    if (error.code === "EADDRINUSE") return takeLoopbackRange();
    throw error;
  }
  const names: string[] = [];
  return {
    addressOf(name) {
      if (!names.includes(name)) names.push(name);
      return `${prefix}.${names.indexOf(name) + 2}`;
    },
    release: () => lock.close(),
  };
}
