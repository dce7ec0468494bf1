import type { GroupKey } from "../manifest/group-id.ts";
import { newLiveGroup } from "./live-group.ts";
import { type GroupRecord, RECORD_FORMAT } from "./record.ts";

export function newRecord(group: GroupKey): GroupRecord {
  const unseen = { status: "Unknown", reason: "NotObserved", message: "the group has not been read yet" } as const;
  return {
    format: RECORD_FORMAT,
    group,
    generation: 0,
    intent: { at: 0, changedIn: 0, spec: {}, instances: {}, retired: [] },
    calls: { attempts: {}, ownOperations: [] },
    outbox: { events: [], count: 0 },
    live: newLiveGroup(),
    rollouts: { revisions: [] },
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
  };
}
