import type { GroupId } from "../group-id.ts";
import { formatLimit, MAX_METADATA_BYTES, MAX_METADATA_VALUE_BYTES } from "../limits.ts";
import type { Path } from "../problems.ts";
import type { Spec } from "../types.ts";
import type { Findings } from "./finding.ts";
import { inRegion } from "./location.ts";

const NAMING_TEMPLATES = ["instanceTemplate", "versions"] as const;

export function* templateFindings({ template, manager, management }: Spec, { location }: GroupId): Findings {
  if (!template) return;
  for (const field of NAMING_TEMPLATES) {
    if (manager?.[field]) {
      yield { path: ["manager", field], message: "cannot go with template, which takes its place; keep only one" };
    }
    const index = management?.initOnly?.indexOf(`manager.${field}`) ?? -1;
    if (index >= 0) {
      const message = "leaves the template to others, but with template Drover makes it; remove one of them";
      yield { path: ["management", "initOnly", index], message };
    }
  }
  if (location !== "") yield* inRegion(template.from, location, ["template", "from"]);
  yield* metadataFindings(template.metadata, ["template", "metadata"]);
}

const bytesOf = (text: string): number => new TextEncoder().encode(text).length;

/** Compute's limits count bytes, where the schema counts characters. */
export function* metadataFindings(metadata: Record<string, string> | undefined, path: Path): Findings {
  const fix = "keep large values in Cloud Storage, as with startup-script-url";
  const over = (bytes: number, limit: number): string =>
    `takes ${formatLimit(bytes)}, but Compute allows ${formatLimit(limit)}; ${fix}`;
  let total = 0;
  for (const [key, value] of Object.entries(metadata ?? {})) {
    const bytes = bytesOf(value);
    total += key.length + bytes;
    if (bytes > MAX_METADATA_VALUE_BYTES)
      yield { path: [...path, key], message: over(bytes, MAX_METADATA_VALUE_BYTES) };
  }
  if (total > MAX_METADATA_BYTES) yield { path, message: over(total, MAX_METADATA_BYTES) };
}
