import { describeRow } from "../../shared/decide/views/row.ts";
import type { Store } from "../../shared/engine/ports.ts";
import { RECORD_FORMAT } from "../../shared/model/record.ts";
import { summarize } from "../../shared/model/summary.ts";
import { stamped, upgrade } from "../../shared/model/upgrade.ts";
import { copy } from "./copy.ts";
import { type MemoryDatabase, memoryDatabase } from "./database.ts";

export function memoryStore({ read, write, writtenAfter, ...database }: MemoryDatabase = memoryDatabase()): Store {
  return {
    ...database,

    async load(group) {
      const saved = read(group);
      return saved && { record: upgrade(JSON.parse(saved.json)), version: saved.version };
    },

    // Firestore keeps each row beside its record. Here that would only slow every save.
    async listGroups(cursor = "0") {
      const { documents, saves } = writtenAfter(Number(cursor));
      const groups = documents.map(({ json, version, summary: { group, deleted } }) => {
        const record = JSON.parse(json);
        return {
          group,
          deleted,
          version,
          row: record.format === RECORD_FORMAT ? copy(describeRow(record)) : undefined,
        };
      });
      return { groups, cursor: String(saves) };
    },

    async save(record, expected, receipt, entries) {
      return write({ json: JSON.stringify(stamped(record)), summary: summarize(record) }, expected, receipt, entries);
    },
  };
}
