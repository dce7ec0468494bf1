import pMap from "p-map";
import { PreviewRefusal, previewSchedules } from "../../shared/decide/schedules/preview.ts";
import { describeGroup, describeHistory } from "../../shared/decide/views/describe.ts";
import type { GroupKey } from "../../shared/manifest/group-id.ts";
import type { Summary } from "../../shared/model/summary.ts";
import type { GroupView } from "../../shared/model/view.ts";
import { DAY, SECOND } from "../../shared/time/duration.ts";
import type { Backend } from "../backend/backend.ts";
import { FLEET_CONCURRENCY } from "../backend/concurrency.ts";
import { messageOf } from "../errors/errors.ts";
import { type GroupPattern, loadRecord, matches } from "../groups/find-group.ts";
import type { FleetReply, GroupReply, GroupRow, Reply, UnreadableRow } from "./replies.ts";

/** Firestore bills a read for each group listed, so a larger fleet is listed less often. */
const GROUPS_LISTED_PER_SECOND = 10;
/** A change that is over between two listings can leave a summary as it was. */
const LISTINGS_PER_RELOAD = 12;

export interface ReaderOptions {
  source: string;
  /** Narrows the fleet. */
  pattern: GroupPattern;
  /** The least time between two reads of the same thing. */
  refreshMs: number;
}

/** Reads only when a page asks, and shares each answer among all pages until it is due again. */
export class Reader {
  private readonly backend: Backend;
  private readonly options: ReaderOptions;
  private readonly answers = new Map<string, Promise<Reply | undefined>>();
  private rows = new Map<GroupKey, { summary: string; listing: number; row: GroupRow | UnreadableRow }>();
  private listing = 0;

  constructor(backend: Backend, options: ReaderOptions) {
    this.backend = backend;
    this.options = options;
  }

  fleet(): Promise<FleetReply> {
    return this.shared("fleet", () => this.readFleet());
  }

  group(group: GroupKey): Promise<GroupReply | undefined> {
    return this.shared(group, () => this.readGroup(group));
  }

  private shared<Answer extends Reply | undefined>(key: string, read: () => Promise<Answer>): Promise<Answer> {
    const known = this.answers.get(key);
    if (known) return known as Promise<Answer>;
    const answer = read();
    const forget = (reply?: Reply): void => {
      setTimeout(() => this.answers.delete(key), reply?.refreshMs ?? this.options.refreshMs).unref();
    };
    answer.then(forget, () => forget());
    this.answers.set(key, answer);
    return answer;
  }

  private async readFleet(): Promise<FleetReply> {
    const { source, pattern, refreshMs } = this.options;
    const { store } = this.backend;
    const [summaries, heartbeat, now] = await Promise.all([
      store.summaries(pattern.project),
      store.getHeartbeat(),
      this.backend.now(),
    ]);
    await this.refreshRows(summaries.filter(({ group, deleted }) => !deleted && matches(group, pattern)));
    return {
      source,
      now: new Date(now).toISOString(),
      refreshMs: Math.max(refreshMs, (summaries.length / GROUPS_LISTED_PER_SECOND) * SECOND),
      groups: [...this.rows.values()].map(({ row }) => row).sort((a, b) => a.group.localeCompare(b.group)),
      lastTick: heartbeat && new Date(heartbeat.tickAt).toISOString(),
    };
  }

  /** Loads only the records whose summaries moved, or that have not been loaded for a while. */
  private async refreshRows(summaries: Summary[]): Promise<void> {
    const listing = this.listing++;
    const rows: typeof this.rows = new Map();
    const refresh = async (next: Summary): Promise<void> => {
      const summary = JSON.stringify(next);
      const known = this.rows.get(next.group);
      if (known?.summary === summary && "vms" in known.row && listing - known.listing < LISTINGS_PER_RELOAD) {
        rows.set(next.group, known);
        return;
      }
      const row = await this.readRow(next.group);
      if (row) rows.set(next.group, { summary, listing, row });
    };
    await pMap(summaries, refresh, FLEET_CONCURRENCY);
    this.rows = rows;
  }

  /** One record that cannot be read must not hide the others. */
  private async readRow(group: GroupKey): Promise<GroupRow | UnreadableRow | undefined> {
    try {
      const record = await loadRecord(this.backend, group);
      return record && rowOf(group, describeGroup(record));
    } catch (error) {
      return { group, error: messageOf(error) };
    }
  }

  private async readGroup(group: GroupKey): Promise<GroupReply | undefined> {
    const [record, now] = await Promise.all([loadRecord(this.backend, group), this.backend.now()]);
    if (!record) return undefined;
    const view = describeGroup(record);
    const { manager, autoscaler: _, ...status } = view.status;
    return {
      source: this.options.source,
      now: new Date(now).toISOString(),
      refreshMs: this.options.refreshMs,
      row: rowOf(group, view),
      description: view.spec.manager?.description ?? manager?.description,
      status,
      history: describeHistory(record),
      week: weekOf(view, now),
    };
  }
}

function rowOf(group: GroupKey, { metadata, status }: GroupView): GroupRow {
  const { activity, attention, paused, conditions, templatesInUse, size, instances } = status;
  const row: GroupRow = {
    group,
    labels: metadata.labels ?? {},
    activity,
    attention,
    paused,
    conditions,
    templatesInUse,
    size,
    vms: { total: instances.length, ready: instances.filter((vm) => vm.ready).length },
  };
  if (!status.rollout) return row;
  const { checks: _, ...rollout } = status.rollout;
  return { ...row, rollout };
}

function weekOf(view: GroupView, now: number): GroupReply["week"] {
  const today = now - (now % DAY);
  try {
    return previewSchedules(view, today, today + 7 * DAY);
  } catch (error) {
    if (error instanceof PreviewRefusal) return { error: error.message };
    throw error;
  }
}
