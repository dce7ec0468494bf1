import pMap from "p-map";
import { describeRow } from "../../shared/decide/views/row.ts";
import type { GroupKey } from "../../shared/manifest/group-id.ts";
import type { GroupRow, ListedGroup } from "../../shared/model/row.ts";
import type { Backend } from "../backend/backend.ts";
import { FLEET_CONCURRENCY } from "../backend/concurrency.ts";
import { messageOf } from "../errors/errors.ts";
import { loadRecord } from "../groups/find-group.ts";
import type { Unreadable } from "./replies.ts";

/** Every group's row. After the first listing it reads only the groups that were saved since. */
export class FleetRows {
  private readonly known = new Map<GroupKey, { listed: ListedGroup; row?: GroupRow | Unreadable }>();
  private cursor: string | undefined;

  constructor(private readonly backend: Backend) {}

  /** A deployment of the first release does not say what it has saved, so there `isWhole` lists everything. */
  async refresh(isWhole: boolean): Promise<(GroupRow | Unreadable)[]> {
    const { groups, cursor } = await this.backend.store.listGroups(isWhole ? undefined : this.cursor);
    const unread = [...this.known.values()].flatMap(({ listed, row }) => (row && "error" in row ? listed : []));
    const changed = groups.filter(({ group, version }) => this.known.get(group)?.listed.version !== version);
    const due = new Map([...unread, ...changed].map((listed) => [listed.group, listed]));
    await pMap(
      due.values(),
      async (listed) => this.known.set(listed.group, { listed, row: await this.rowOf(listed) }),
      FLEET_CONCURRENCY,
    );
    this.cursor = cursor;
    return [...this.known.values()].flatMap(({ row }) => row ?? []);
  }

  /** Deleted ones included. */
  keys(): GroupKey[] {
    return [...this.known.keys()];
  }

  /** One record that cannot be read must not hide the others. */
  private async rowOf({ group, deleted, row }: ListedGroup): Promise<GroupRow | Unreadable | undefined> {
    if (deleted) return undefined;
    try {
      const record = row ? undefined : await loadRecord(this.backend, group);
      return row ?? (record && describeRow(record));
    } catch (error) {
      return { key: group, error: messageOf(error) };
    }
  }
}
