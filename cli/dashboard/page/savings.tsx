import type { JSX } from "preact";
import { MINUTE } from "../../../shared/time/duration.ts";
import type { Reply, Savings } from "../replies.ts";
import { linkTo, param, setParams } from "./address.ts";
import { percent, whole } from "./format.ts";
import { Empty } from "./parts.tsx";
import { Shell } from "./shell.tsx";
import { type Columns, Table } from "./table.tsx";
import { timesFor } from "./times.ts";
import { useLive } from "./use-live.ts";

const RANGES = ["7", "30", "90"];
const QUARTER = 15 * MINUTE;

interface Day {
  at: number;
  vmHours: number;
}

export function SavingsPage(): JSX.Element {
  const days = RANGES.find((range) => range === param("days")) ?? "30";
  const live = useLive<Savings>(`api/savings/${days}`);
  return (
    <Shell title="Savings" live={live}>
      <div class="heading">
        <h1>Savings</h1>
        <div class="title">
          {RANGES.map((range) => (
            <button
              key={range}
              type="button"
              class="range"
              aria-pressed={range === days}
              onClick={() => setParams({ days: range })}
            >
              {range} days
            </button>
          ))}
        </div>
      </div>
      {live.reply && <SavingsView {...live.reply} />}
    </Shell>
  );
}

function SavingsView({ from, now, quarters, groups }: Reply & Savings): JSX.Element {
  if (groups.length === 0)
    return <Empty title="Nothing was saved in that time">A schedule can put a group to sleep at night.</Empty>;
  const times = timesFor();
  const midnights = times.midnights(from, Date.parse(now));
  const indexOf = (at: number): number => Math.max(0, (at - from) / QUARTER);
  const days = midnights.slice(0, -1).map((at, index): Day => {
    const own = quarters.slice(indexOf(at), indexOf(midnights[index + 1] ?? at));
    return { at, vmHours: own.reduce((sum, hours) => sum + hours, 0) };
  });
  const top = Math.max(...days.map(({ vmHours }) => vmHours));
  const dayColumns: Columns<Day> = {
    Day: ({ at }) => times.full(at).replace(/, [^,]*$/, ""),
    "VM-hours": ({ vmHours }) => whole(vmHours),
  };

  return (
    <>
      <section class="card stack">
        <div class="heading">
          <h2>VM-hours that did not run, by day</h2>
          <span>
            <b>{whole(groups.reduce((sum, { vmHours }) => sum + vmHours, 0))}</b> VM-hours saved
          </span>
        </div>
        <figure class="plot daily" aria-hidden="true">
          <div class="area">
            {[0, top].map((value) => (
              <div key={value} class="rule" style={{ bottom: percent(value / top) }}>
                <span>{whole(value)}</span>
              </div>
            ))}
            {days.map(({ at, vmHours }) => (
              <span key={at} class="floor column" style={{ height: percent(vmHours / top) }} />
            ))}
          </div>
          <figcaption>
            <span>{times.full(from)}</span>
            <span>{times.full(now)}</span>
          </figcaption>
        </figure>
        <small>Days are in {times.zone}. The first and the last are partial.</small>
      </section>
      <div class="grid">
        <Table label="Savings by group" rows={groups} columns={GROUP_COLUMNS} keyOf={({ group }) => group} />
        <Table label="Savings by day" name="day" rows={days.toReversed()} columns={dayColumns} keyOf={({ at }) => at} />
      </div>
    </>
  );
}

const GROUP_COLUMNS: Columns<Savings["groups"][number]> = {
  Group: ({ group }) => <a href={linkTo(`${group}/schedule`)}>{group}</a>,
  "VM-hours": ({ vmHours }) => whole(vmHours),
};
