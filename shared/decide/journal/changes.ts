import { nameOf } from "../../manifest/links.ts";
import { isTombstone, isWanted } from "../../model/intent.ts";
import type { JournalEntry } from "../../model/journal.ts";
import type { PipelineRecord } from "../../model/pipeline-record.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { FieldChange } from "../../model/status.ts";
import { isoTime } from "../../model/wording.ts";
import { settingChanges } from "../fields/settings.ts";
import { isSecretPath } from "../group/drift.ts";
import { isPaused } from "../group/permissions.ts";
import { standingTemplate } from "../templates/recipe.ts";

const MAX_CHANGES = 100;
const MAX_VALUE_LENGTH = 1000;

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

/** As much as an entry keeps. */
export function keptChanges(all: readonly FieldChange[]): Pick<JournalEntry, "changes" | "moreChanges"> {
  if (all.length === 0) return {};
  const changes = all
    .slice(0, MAX_CHANGES)
    .map(({ path, from, to }) => (isSecretPath(path) ? { path } : { path, from: shortened(from), to: shortened(to) }));
  return { changes, moreChanges: all.length - changes.length || undefined };
}

function shortened(value: unknown): unknown {
  const text = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  return text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}...` : value;
}
