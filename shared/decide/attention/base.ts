import { nameOf } from "../../manifest/links.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { baseInManifest } from "../group/copies.ts";
import { type Concern, command } from "./concern.ts";

/** The VMs and rollbacks do not need `spec.template.from`, so nothing else shows its loss until a release is refused. */
export function baseMissing(record: ReadonlyRecord): Concern | undefined {
  const base = baseInManifest(record);
  if (!base || !record.status.missingTemplates?.includes(base) || record.intent.deletion) return undefined;
  const fix = "create it again, or apply a manifest with another spec.template.from";
  const message = `the base template ${nameOf(base)} is gone, so new releases are refused; ${fix}`;
  return {
    notice: "baseMissing",
    level: "warning",
    reason: "BaseTemplateGone",
    message,
    next: [command(record, "get")],
  };
}
