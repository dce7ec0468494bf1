import type { Store } from "../../shared/engine/ports.ts";
import { summarize } from "../../shared/model/summary.ts";
import { stamped, upgrade } from "../../shared/model/upgrade.ts";
import { type MemoryDatabase, memoryDatabase } from "./database.ts";

export function memoryStore({ read, write, ...database }: MemoryDatabase = memoryDatabase()): Store {
  return {
    ...database,

    async load(group) {
      const saved = read(group);
      return saved && { record: upgrade(JSON.parse(saved.json)), version: saved.version };
    },

    async save(record, expected, receipt, entries) {
      return write({ json: JSON.stringify(stamped(record)), summary: summarize(record) }, expected, receipt, entries);
    },
  };
}
