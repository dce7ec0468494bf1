import { formatCount, MAX_DOCUMENTS, MAX_NESTING } from "../limits.ts";
import type { Path } from "../problems.ts";
import type { Problem } from "../types.ts";

/** Where a value was typed: at its key, if it has one. */
export interface Place {
  offset: number;
  children?: { get(part: string | number): Place | undefined };
}

export type Fault = Problem & { offset: number };

export interface Reading {
  roots: { value: unknown; place: Place }[];
  faults: Fault[];
}

/** Ends the reading of a file at once. */
export class PastLimit extends Error {
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }

  asReading(): Reading {
    return { roots: [], faults: [{ path: [], offset: this.offset, message: this.message }] };
  }
}

/** The nearest place that exists: a missing field is shown at the block that lacks it. */
export function offsetOf(root: Place, path: Path): number {
  let place = root;
  for (const part of path) {
    const child = place.children?.get(part);
    if (!child) break;
    place = child;
  }
  return place.offset;
}

/** Where a value is text even if it looks like a number, so that 1.10 and 007 stay as typed. */
export function holdsText(path: Path): boolean {
  const [field, parent] = [path.at(-1), path.at(-2)];
  if (typeof field !== "string") return false;
  return parent === "metadata" || parent === "labels" || field === "description" || field === "name" || field === "id";
}

export const REPEATED_KEY = "appears twice in one block; remove one";
export const TOO_DEEP = `is nested more than ${MAX_NESTING} levels deep, which is the limit`;
export const TOO_MANY_DOCUMENTS = `has more than ${formatCount(MAX_DOCUMENTS)} documents or top-level items, which is the limit; split it`;
