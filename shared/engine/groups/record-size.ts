import { formatLimit, MAX_INTENT_BYTES, MAX_PACKED_INTENT_BYTES } from "../../manifest/limits.ts";
import type { Cause } from "../../model/cause.ts";
import type { Intent } from "../../model/intent.ts";
import type { Store } from "../ports.ts";

/** JSON takes at most this many bytes of UTF-8 for each unit of its length. */
const MAX_BYTES_PER_CHARACTER = 3;

/** Why the record has no room for a command. One that adds nothing to the manifest or the configs is always taken. */
export function sizeRefusal(
  store: Pick<Store, "packedBytes">,
  previous: Intent | undefined,
  next: Intent,
): Cause | undefined {
  const json = JSON.stringify(next);
  if (json.length * MAX_BYTES_PER_CHARACTER <= MAX_PACKED_INTENT_BYTES) return undefined;
  const [before, after] = [previous ? askedFor(previous) : "", askedFor(next)];
  if (before === after) return undefined;
  if (json.length > MAX_INTENT_BYTES && after.length > before.length) {
    return tooLarge(json.length, MAX_INTENT_BYTES, "as JSON");
  }
  const packed = store.packedBytes(json);
  if (packed <= MAX_PACKED_INTENT_BYTES) return undefined;
  // Compression is not exact, so taking a little out can add a few bytes.
  const slack = after.length <= before.length ? 256 : 0;
  const grows = store.packedBytes(after) > store.packedBytes(before) + slack;
  return grows ? tooLarge(packed, MAX_PACKED_INTENT_BYTES, "when compressed") : undefined;
}

function askedFor({ labels, spec, instances }: Intent): string {
  return JSON.stringify([labels, spec, Object.entries(instances).map(([name, one]) => [name, one.spec])]);
}

function tooLarge(bytes: number, limit: number, state: string): Cause {
  const size = `the group's manifest and configs would take ${formatLimit(bytes)} ${state}`;
  const fix = "remove metadata or instances, and keep large values in Cloud Storage or Secret Manager";
  return { reason: "RecordTooLarge", message: `${size}, but the limit is ${formatLimit(limit)}; ${fix}` };
}
