import pMap from "p-map";
import { vmHoursIn } from "../../shared/decide/journal/savings.ts";
import { describePipeline, describeReleases } from "../../shared/decide/pipeline/describe.ts";
import { outlookOf } from "../../shared/decide/schedules/outlook.ts";
import { PreviewRefusal } from "../../shared/decide/schedules/preview.ts";
import { describeGroup, describeHistory } from "../../shared/decide/views/describe.ts";
import { describeRow } from "../../shared/decide/views/row.ts";
import type { Heartbeat } from "../../shared/engine/ports.ts";
import type { GroupKey } from "../../shared/manifest/group-id.ts";
import { byUrgency } from "../../shared/model/attention.ts";
import type { JournalEntry } from "../../shared/model/journal.ts";
import type { GroupRecord } from "../../shared/model/record.ts";
import { isoTime } from "../../shared/model/wording.ts";
import { DAY, MINUTE, SECOND } from "../../shared/time/duration.ts";
import type { Backend } from "../backend/backend.ts";
import { FLEET_CONCURRENCY } from "../backend/concurrency.ts";
import { CliError, messageOf } from "../errors/errors.ts";
import { type GroupPattern, loadRecord, matches } from "../groups/find-group.ts";
import { readSavings } from "../groups/savings.ts";
import { loadPipeline } from "../pipelines/find-pipeline.ts";
import { Answers } from "./answers.ts";
import { FleetRows } from "./fleet-rows.ts";
import type { Fleet, Group, Journal, Pipeline, PipelineRow, Reply, Savings, Unreadable } from "./replies.ts";

/** Firestore bills a read for each group, so where all must be listed, a larger fleet is listed less often. */
const GROUPS_LISTED_PER_SECOND = 10;
const JOURNAL_ENTRIES = 300;
/** Functions' clocks differ, and an entry is timed before it is committed. */
const JOURNAL_OVERLAP_MS = MINUTE;
const JOURNALS_KEPT = 50;
/** Savings take a query for each group. */
const SAVINGS_REFRESHES = 60;
const QUARTER = 15 * MINUTE;

export interface ReaderOptions extends Pick<Reply, "source" | "flags" | "refreshMs"> {
  /** Narrows the fleet. */
  pattern: GroupPattern;
}

/** Reads only when a page asks, and shares each answer among all pages until it is due again. */
export class Reader {
  private readonly answers: Answers;
  private readonly rows: FleetRows;
  private readonly journals = new Map<string, JournalEntry[]>();

  constructor(
    private readonly backend: Backend,
    private readonly options: ReaderOptions,
  ) {
    this.answers = new Answers(options.refreshMs);
    this.rows = new FleetRows(backend);
  }

  fleet(): Promise<Reply & Fleet> {
    return this.reply("fleet", async (_now, heartbeat) => {
      const { pattern, refreshMs } = this.options;
      const isOfFirstRelease = heartbeat?.format === undefined;
      const [all, pipelines] = await Promise.all([this.rows.refresh(isOfFirstRelease), this.pipelineRows()]);
      const shown = all.filter((row) => matches("error" in row ? row.key : row.group, pattern));
      const by = Object.entries(pattern)
        .flatMap(([flag, value]) => (value ? `--${flag} ${value}` : []))
        .join(" ");
      return {
        groups: shown
          .filter((row) => "state" in row)
          .sort((a, b) => byUrgency(a.attention?.level, b.attention?.level) || a.group.localeCompare(b.group)),
        pipelines: pipelines.filter((row) => "pipeline" in row),
        unreadable: [...shown, ...pipelines].filter((row) => "error" in row),
        narrowed: by ? { by, leftOut: all.length - shown.length } : undefined,
        refreshMs: isOfFirstRelease ? Math.max(refreshMs, (all.length / GROUPS_LISTED_PER_SECOND) * SECOND) : refreshMs,
      };
    });
  }

  group(group: GroupKey): Promise<Reply & Group> {
    return this.reply(`group ${group}`, async (now) => {
      const record = await loadRecord(this.backend, group);
      if (!record) throw new CliError("NotFound", `Drover does not manage a group ${group}.`);
      const view = describeGroup(record);
      const { manager, autoscaler: _, ...status } = view.status;
      const description = view.spec.manager?.description ?? manager?.description;
      return {
        row: describeRow(record),
        description,
        status,
        history: describeHistory(record),
        week: weekOf(record, now),
      };
    });
  }

  pipeline(key: string): Promise<Reply & Pipeline> {
    return this.reply(`pipeline ${key}`, async () => {
      const record = await loadPipeline(this.backend, key);
      if (!record) throw new CliError("NotFound", `Drover has no pipeline ${key}.`);
      return { pipeline: describePipeline(record), releases: describeReleases(record) };
    });
  }

  /** After the first time, only the latest minute is read again. */
  journal(subject: string | undefined, until: number | undefined): Promise<Reply & Journal> {
    const key = `journal ${subject} ${until}`;
    return this.reply(key, async () => {
      const known = this.journals.get(key) ?? [];
      const newest = known.at(-1)?.at;
      const since = newest === undefined ? undefined : newest - JOURNAL_OVERLAP_MS;
      const fresh = await this.backend.store.readJournal({ subject, since, until, limit: JOURNAL_ENTRIES });
      const entries = [...known.filter(({ at }) => at < (since ?? 0)), ...fresh].slice(-JOURNAL_ENTRIES);
      if (this.journals.size >= JOURNALS_KEPT) this.journals.clear();
      this.journals.set(key, entries);
      const shown = entries.filter(
        ({ group }) => subject !== undefined || !group || matches(group, this.options.pattern),
      );
      return { entries: shown.toReversed(), isCut: entries.length === JOURNAL_ENTRIES };
    });
  }

  savings(days: number): Promise<Reply & Savings> {
    return this.reply(`savings ${days}`, async (now) => {
      await this.fleet();
      const from = Math.floor((now - days * DAY) / QUARTER) * QUARTER;
      const quarters = Array<number>(Math.floor((now - from) / QUARTER) + 1).fill(0);
      const keys = this.rows.keys().filter((group) => matches(group, this.options.pattern));
      const groups = await pMap(
        keys,
        async (group) => {
          const { savings } = await readSavings(this.backend, group, from, now);
          let vmHours = 0;
          for (const saving of savings) {
            for (
              let index = Math.max(0, Math.floor((saving.from - from) / QUARTER));
              from + index * QUARTER < saving.to;
              index++
            ) {
              const [hours = 0] = vmHoursIn([saving], {
                from: from + index * QUARTER,
                to: from + (index + 1) * QUARTER,
              }).values();
              quarters[index] = (quarters[index] ?? 0) + hours;
              vmHours += hours;
            }
          }
          return vmHours > 0 ? { group, vmHours } : [];
        },
        FLEET_CONCURRENCY,
      );
      const refreshMs = SAVINGS_REFRESHES * this.options.refreshMs;
      return { from, quarters, groups: groups.flat().sort((a, b) => b.vmHours - a.vmHours), refreshMs };
    });
  }

  private async reply<Data extends object>(
    key: string,
    read: (now: number, heartbeat: Heartbeat | undefined) => Promise<Data & { refreshMs?: number }>,
  ): Promise<Reply & Data> {
    const { source, flags } = this.options;
    const { data, refreshMs, ageMs } = await this.answers.get(key, async () => {
      const [now, heartbeat] = await Promise.all([this.backend.now(), this.backend.store.getHeartbeat()]);
      const found = await read(now, heartbeat);
      return {
        data: { ...found, now: isoTime(now), lastTick: heartbeat && isoTime(heartbeat.tickAt) },
        refreshMs: found.refreshMs ?? this.options.refreshMs,
      };
    });
    return { ...data, source, flags, refreshMs, ageMs };
  }

  private async pipelineRows(): Promise<(PipelineRow | Unreadable)[]> {
    const { project } = this.options.pattern;
    const summaries = (await this.backend.store.pipelines.summaries()).filter(
      (one) => !one.deleted && (project ?? one.project) === one.project,
    );
    const rowOf = async ({ pipeline }: { pipeline: string }): Promise<PipelineRow[]> => {
      const record = await loadPipeline(this.backend, pipeline);
      if (!record) return [];
      const { attention, release } = describePipeline(record).status;
      return [
        {
          pipeline,
          labels: record.intent.labels ?? {},
          attention,
          release: describeReleases(record).find(({ number }) => number === release?.number),
        },
      ];
    };
    const rows = await pMap(
      summaries,
      (one) => rowOf(one).catch((error) => [{ key: `pipeline/${one.pipeline}`, error: messageOf(error) }]),
      FLEET_CONCURRENCY,
    );
    return rows.flat();
  }
}

function weekOf(record: GroupRecord, now: number): Group["week"] {
  try {
    return outlookOf(record, now, now + 7 * DAY);
  } catch (error) {
    if (error instanceof PreviewRefusal) return { error: error.message };
    throw error;
  }
}
