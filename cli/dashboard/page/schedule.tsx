import type { JSX } from "preact";
import type { PreviewWindow, SchedulePreview, SizeSpan } from "../../../shared/decide/schedules/preview.ts";
import { DAY } from "../../../shared/time/duration.ts";
import type { Group } from "../replies.ts";
import { percent, whole } from "./format.ts";
import { Empty, Notice } from "./parts.tsx";
import { type Columns, Table } from "./table.tsx";
import { type Times, timesFor } from "./times.ts";

export function ScheduleTab({ row, week }: Group): JSX.Element {
  if ("error" in week) return <Notice tone="warn">{week.error}</Notice>;
  if (week.windows.length === 0 && !week.timeline.some(({ heldBy }) => heldBy === "override")) {
    return (
      <Empty title="Nothing is scheduled this week">
        <code>spec.schedules</code> in the manifest can resize this group by the clock, or put it to sleep.
      </Empty>
    );
  }
  const times = timesFor(row.timeZone);
  const saved = week.vmHours?.saved;

  return (
    <>
      <section class="card stack">
        <div class="heading">
          <h2>Running VMs in the next seven days</h2>
          {saved !== undefined && (
            <span>
              <b>{whole(Math.abs(saved))}</b> VM-hours {saved < 0 ? "added" : "saved"}
            </span>
          )}
        </div>
        <WeekChart week={week} times={times} />
        <small>
          Days are in {times.zone}. {week.assumption}
        </small>
      </section>
      <Table
        label="What will run"
        rows={week.timeline}
        columns={spanColumns(times)}
        keyOf={({ from }) => from}
        empty="The manifest leaves the size to others."
      />
      <h2>The schedules' own windows</h2>
      <Table
        label="Windows"
        name="windows"
        rows={week.windows}
        columns={windowColumns(times)}
        keyOf={(w) => `${w.schedule} ${w.from}`}
        empty="None this week."
      />
    </>
  );
}

function WeekChart({ week, times }: { week: SchedulePreview; times: Times }): JSX.Element {
  const start = Date.parse(week.from);
  const x = (time: string | number): number => Math.min(1, Math.max(0, (new Date(time).getTime() - start) / (7 * DAY)));
  const across = ({ from, to }: { from: string | number; to: string | number }): Record<string, string> => ({
    left: percent(x(from)),
    right: percent(1 - x(to)),
  });
  const top = week.timeline.reduce((most, { max }) => Math.max(most, max), 1);
  const midnights = times.midnights(start, Date.parse(week.to));
  const days = midnights.slice(0, -1).map((from, index) => ({ from, to: midnights[index + 1] ?? from }));
  const schedules = [...new Set(week.windows.map(({ schedule }) => schedule))];

  return (
    <figure class="week" aria-hidden="true">
      <div class="days">
        {days.map((day) => (
          <span key={day.from} style={across(day)}>
            {x(day.to) - x(day.from) > 1 / 14 && times.day(day.from)}
          </span>
        ))}
      </div>
      <div class="area">
        {[...new Set([0, Math.round(top / 2), top])].map((size) => (
          <div key={size} class="rule" style={{ bottom: percent(size / top) }}>
            <span>{whole(size)}</span>
          </div>
        ))}
        {week.timeline.map((span) => (
          <div key={span.from} class="span" style={across(span)}>
            <span class="headroom" style={{ height: percent((span.max - span.min) / top) }} />
            <span class="floor" style={{ height: percent(span.min / top) }} />
          </div>
        ))}
      </div>
      {schedules.map((name) => (
        <div key={name} class="lane">
          <small>{name}</small>
          {week.windows
            .filter(({ schedule }) => schedule === name)
            .map((window) => (
              <span key={window.from} style={across(window)} />
            ))}
        </div>
      ))}
      {week.timeline.some(({ min, max }) => max > min) && (
        <ul class="legend">
          <li>
            <span class="swatch floor" /> Always running
          </li>
          <li>
            <span class="swatch headroom" /> Up to the autoscaler
          </li>
        </ul>
      )}
    </figure>
  );
}

function spanColumns(times: Times): Columns<SizeSpan> {
  const holders = { override: "The override", pause: "Nothing: Drover may not change the group" };
  return {
    From: ({ from }) => times.full(from),
    To: ({ to }) => times.full(to),
    "Running VMs": ({ min, max }) => <b>{min === max ? whole(min) : `${whole(min)} to ${whole(max)}`}</b>,
    "Set by": ({ heldBy, schedule, nativeSchedule }) =>
      heldBy ? holders[heldBy] : (schedule ?? nativeSchedule ?? "The manifest"),
  };
}

function effectOf({ size, min, max, standby, native }: PreviewWindow): string {
  const settings = Object.entries({ standby, size, min, max }).filter(([, value]) => value !== undefined);
  return settings.map((setting) => setting.join(" ")).join(", ") + (native ? " (the autoscaler's own)" : "");
}

function windowColumns(times: Times): Columns<PreviewWindow> {
  return {
    Schedule: ({ schedule }) => <b>{schedule}</b>,
    From: ({ from }) => times.full(from),
    To: ({ to }) => times.full(to),
    Effect: effectOf,
    "Written in": ({ timeZone }) => <span class="muted">{timeZone}</span>,
  };
}
