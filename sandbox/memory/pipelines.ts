import type { PipelineStore } from "../../shared/engine/ports.ts";
import type { JournalEntry } from "../../shared/model/journal.ts";
import { type PipelineSummary, summarizePipeline } from "../../shared/model/pipeline-record.ts";
import type { Receipt } from "../../shared/model/receipt.ts";
import { refuseNewerFormat } from "../../shared/model/upgrade.ts";
import { copy } from "./copy.ts";

/** `append` writes the rest of a commit, and is false if the receipt exists. */
export function memoryPipelines(append: (receipt?: Receipt, entries?: JournalEntry[]) => boolean): PipelineStore {
  const saved = new Map<string, { json: string; version: string; summary: PipelineSummary }>();
  const summaries = (): PipelineSummary[] => copy(Array.from(saved.values(), ({ summary }) => summary));
  let saves = 0;
  return {
    async load(pipeline) {
      const { json, version = "" } = saved.get(pipeline) ?? {};
      const record = json && JSON.parse(json);
      if (record) refuseNewerFormat(pipeline, record.format);
      return record && { record, version };
    },

    async save(record, expected, receipt, entries) {
      if (saved.get(record.pipeline)?.version !== expected || !append(receipt, entries)) return undefined;
      const version = String(++saves);
      saved.set(record.pipeline, { json: JSON.stringify(record), version, summary: summarizePipeline(record) });
      return version;
    },

    summaries: async () => summaries(),
    due: async (now) =>
      summaries()
        .filter(({ dueAt = Infinity }) => dueAt <= now)
        .sort((a, b) => (a.dueAt ?? 0) - (b.dueAt ?? 0)),
  };
}
