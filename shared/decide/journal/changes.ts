import { nameOf } from "../../manifest/links.ts";
import { isTombstone, isWanted } from "../../model/intent.ts";
import type { PipelineRecord } from "../../model/pipeline-record.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { FieldChange } from "../../model/status.ts";
import { isoTime } from "../../model/wording.ts";
import { settingChanges } from "../fields/settings.ts";
import { isPaused } from "../group/permissions.ts";
import { standingTemplate } from "../templates/recipe.ts";

/** What a command has changed of what is asked of a group. */
export function groupChanges(previous: ReadonlyRecord | undefined, next: ReadonlyRecord): FieldChange[] {
  return settingChanges(askedOf(previous), askedOf(next));
}

export function pipelineChanges(previous: PipelineRecord | undefined, next: PipelineRecord): FieldChange[] {
  const [before = {}, after = {}] = [previous, next].map((one) => ({
    labels: one?.intent.labels,
    ...one?.intent.spec,
  }));
  return settingChanges(before, after);
}

function askedOf(record: ReadonlyRecord | undefined): Record<string, unknown> {
  if (!record || isTombstone(record)) return {};
  const { labels, spec, instances, override } = record.intent;
  const wanted = Object.entries(instances).filter(([, instance]) => isWanted(instance));
  const template = standingTemplate(record);
  return {
    labels,
    ...spec,
    release: template && nameOf(template),
    paused: isPaused(record) || undefined,
    override:
      override?.until && !override.restored
        ? { size: override.size, min: override.min, wake: override.wake, until: isoTime(override.until) }
        : undefined,
    instances: wanted.length > 0 ? Object.fromEntries(wanted.map(([name, { spec }]) => [name, spec])) : undefined,
  };
}
