import type { GroupKey } from "../manifest/group-id.ts";
import { type GroupRecord, RECORD_FORMAT } from "./record.ts";

export function newRecord(group: GroupKey): GroupRecord {
  const unseen = { status: "Unknown", reason: "NotObserved", message: "the group has not been read yet" } as const;
  return {
    format: RECORD_FORMAT,
    group,
    generation: 0,
    intent: { at: 0, changedIn: 0, spec: {}, retired: [] },
    instances: {},
    revisions: [],
    disrupted: {},
    declined: {},
    asleep: [],
    borrowed: {},
    confirmed: {},
    attempts: {},
    ownOperations: [],
    status: {
      generation: 0,
      activity: "working",
      conditions: [
        { type: "Ready", ...unseen },
        { type: "Synced", ...unseen },
      ],
      templatesInUse: {},
      warnings: [],
      instances: [],
    },
    events: [],
    eventCount: 0,
  };
}
