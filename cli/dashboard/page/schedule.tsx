import type { JSX } from "preact";
import type { PreviewWindow, SchedulePreview, SizeSpan } from "../../../shared/decide/schedules/preview.ts";
import { DAY } from "../../../shared/time/duration.ts";
import type { GroupReply } from "../replies.ts";
import { dateAndTime, percent, whole } from "./format.ts";
import { Empty, Notice, Table } from "./parts.tsx";

const WEEKDAY = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", weekday: "short", day: "numeric" });

export function ScheduleTab({ week, now, status }: GroupReply): JSX.Element {
  if ("error" in week) return <Notice tone="warn">{week.error}</Notice>;
  if (week.windows.length === 0) {
    return (
      <Empty title="Nothing is scheduled this week">
        <code>spec.schedules</code> in the manifest can resize this group by the clock, or put it to sleep.
      </Empty>
    );
  }
  const saved = week.vmHours?.saved;
  return (
    <>
      {status.size?.owner === "override" && (
        <Notice tone="warn">An override outranks these schedules for now: {status.size.description}</Notice>
      )}
      <section class="card stack">
        <div class="heading">
          <h2>Running VMs this week</h2>
          {saved !== undefined && (
            <span>
              <b>{whole(Math.abs(saved))}</b> VM-hours {saved < 0 ? "added" : "saved"}
            </span>
          )}
        </div>
        <WeekChart week={week} now={now} />
        <small>Days are in UTC. {week.assumption}</small>
      </section>
      <Table label="Windows" rows={week.windows} columns={COLUMNS} keyOf={(w) => `${w.schedule} ${w.from}`} />
    </>
  );
}

function WeekChart({ week, now }: { week: SchedulePreview; now: string }): JSX.Element {
  const start = Date.parse(week.from);
  const x = (time: string): number => Math.min(1, Math.max(0, (Date.parse(time) - start) / (7 * DAY)));
  const across = ({ from, to }: PreviewWindow | SizeSpan): Record<string, string> => ({
    left: percent(x(from)),
    right: percent(1 - x(to)),
  });
  const top = week.timeline.reduce((most, { max }) => Math.max(most, max), 1);
  const days = Array.from({ length: 7 }, (_, day) => WEEKDAY.format(start + day * DAY));
  const schedules = [...new Set(week.windows.map(({ schedule }) => schedule))];

  return (
    <figure class="week" aria-hidden="true">
      <div class="days">
        {days.map((day) => (
          <span key={day}>{day}</span>
        ))}
      </div>
      <div class="area">
        {[...new Set([0, Math.round(top / 2), top])].map((size) => (
          <div key={size} class="rule" style={{ bottom: percent(size / top) }}>
            <span>{whole(size)}</span>
          </div>
        ))}
        {week.timeline.map((span) => (
          <div key={span.from} class="span" style={across(span)} title={describeSpan(span)}>
            <span class="headroom" style={{ height: percent((span.max - span.min) / top) }} />
            <span class="floor" style={{ height: percent(span.min / top) }} />
          </div>
        ))}
        <div class="now" style={{ left: percent(x(now)) }}>
          <span>now</span>
        </div>
      </div>
      {schedules.map((name) => (
        <div key={name} class="lane">
          <small title={name}>{name}</small>
          {week.windows
            .filter(({ schedule }) => schedule === name)
            .map((window) => (
              <span key={window.from} style={across(window)} title={`${name}: ${effectOf(window)}`} />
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

function describeSpan({ from, min, max, schedule, nativeSchedule }: SizeSpan): string {
  const size = min === max ? min : `${min} to ${max}`;
  return `From ${dateAndTime(from)}: ${size} running (${schedule ?? nativeSchedule ?? "the manifest's own size"})`;
}

function effectOf({ size, min, max, standby, native }: PreviewWindow): string {
  const settings = Object.entries({ standby, size, min, max }).filter(([, value]) => value !== undefined);
  return settings.map((setting) => setting.join(" ")).join(", ") + (native ? " (the autoscaler's own)" : "");
}

const COLUMNS: Record<string, (window: PreviewWindow) => JSX.Element | string> = {
  Schedule: ({ schedule }) => <b>{schedule}</b>,
  "From (UTC)": ({ from }) => dateAndTime(from),
  "To (UTC)": ({ to }) => dateAndTime(to),
  Effect: effectOf,
  "Written in": ({ timeZone }) => <span class="muted">{timeZone}</span>,
};
