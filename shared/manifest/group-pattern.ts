import type { GroupKey } from "./group-id.ts";

/** `project/location/name`, where `*` stands for any text within one part. */
export const GROUP_PATTERN = /^[-a-z0-9.:*]{1,127}\/[-a-z0-9*]{1,63}\/[-a-z0-9*]{1,63}$/;

export function matchesAnyPattern(group: GroupKey, patterns: readonly string[]): boolean {
  const parts = group.split("/");
  return patterns.some((pattern) => pattern.split("/").every((part, index) => fits(parts[index] ?? "", part)));
}

/** A regular expression would take exponential time over a pattern with many stars. */
function fits(text: string, pattern: string): boolean {
  const [first = "", ...pieces] = pattern.split("*");
  const last = pieces.pop();
  if (last === undefined) return text === first;
  let position = first.length;
  for (const piece of pieces) {
    const found = text.indexOf(piece, position);
    if (found < 0) return false;
    position = found + piece.length;
  }
  return text.startsWith(first) && text.endsWith(last) && position + last.length <= text.length;
}
