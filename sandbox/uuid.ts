import type { Random } from "./compute/core/random.ts";

export function seededUuid(random: Random): string {
  return `${random.text(8)}-${random.text(4)}-4${random.text(3)}-a${random.text(3)}-${random.text(12)}`;
}
