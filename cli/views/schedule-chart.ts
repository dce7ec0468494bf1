import type { PreviewWindow, SchedulePreview, SizeSpan } from "../../shared/decide/schedules/preview.ts";
import { countOf } from "../../shared/model/wording.ts";
import { DAY, formatDuration, HOUR } from "../../shared/time/duration.ts";
import { instantOf, type Zone, zoneNamed } from "../../shared/time/time-zone.ts";
import { printableData } from "../terminal/printable.ts";
import { type Style, styleOf, type Tone } from "../terminal/style.ts";
import { figure } from "../terminal/words.ts";
import { wrap } from "../terminal/wrap.ts";

export interface ChartOptions {
  columns: number;
  color: boolean;
  /** The default is the zone that all the windows share, or else UTC. */
  timeZone?: string;
}

interface Span {
  from: number;
  to: number;
  min: number;
  /** The schedules in force, as the legend names them. The first sets the bar's height. */
  labels: string[];
}

interface Canvas {
  zone: Zone;
  cellsPerHour: number;
  /** The size that fills a bar. */
  peak: number;
  style: Style;
  paint(label: string | undefined, text: string): string;
}

const BARS = "▁▂▃▄▅▆▇█";
const EMPTY = "·";
const TONES: Tone[] = ["cyan", "yellow", "green", "red"];
const MAX_DAYS = 14;
/** Room for a date on the left, and for the day's sizes on the right. */
const MARGIN = " ".repeat("Mon 22 Nov  ".length);
const SIZES_WIDTH = "  1000–4000".length;

/** A row of bars for each day, with the schedules' names beneath, then a legend and the VM-hours saved. */
export function renderScheduleChart(preview: SchedulePreview, options: ChartOptions): string {
  const timeZone = options.timeZone ?? sharedZone(preview.windows);
  const zone = zoneNamed(timeZone);
  const style = styleOf(options.color);
  const spans = preview.timeline.map(spanOf);
  const windowsByLabel = groupWindows(preview.windows);
  const labels = [...windowsByLabel.keys()];
  const canvas: Canvas = {
    zone,
    style,
    cellsPerHour: Math.max(1, Math.min(4, Math.floor((options.columns - MARGIN.length - SIZES_WIDTH) / 24))),
    peak: spans.reduce((peak, { min }) => Math.max(peak, min), 1),
    paint: (label, text) => (label ? style[TONES[labels.indexOf(label) % TONES.length] ?? "cyan"](text) : text),
  };

  const wallOf = (instant: number): number => instant + zone(instant);
  const from = wallOf(Date.parse(preview.from));
  const to = wallOf(Date.parse(preview.to));
  const firstDay = Math.floor(from / DAY);
  const days = Math.max(1, Math.ceil(to / DAY) - firstDay);
  const midnights = Array.from({ length: Math.min(days, MAX_DAYS) }, (_, index) => (firstDay + index) * DAY);
  const lines = (text: string): string[] => wrap(text, options.columns).split("\n");
  const note = (text: string): string[] => lines(text).map(style.dim);
  return [
    style.bold(printableData(preview.group)),
    ...note(`${dateAndTime(from)} to ${dateAndTime(to)}, ${printableData(timeZone)}`),
    "",
    style.dim(hourAxis(canvas)),
    ...midnights.flatMap((midnight) => dayRows(canvas, spans, midnight)),
    ...(days > MAX_DAYS ? note(`These are the first ${MAX_DAYS} of ${days} days; the totals cover them all.`) : []),
    "",
    ...note(`Bars show the fewest VMs running: ${EMPTY} is none and ${BARS.at(-1)} is ${canvas.peak}.`),
    ...legend(canvas, windowsByLabel, spans),
    "",
    ...(preview.vmHours ? lines(savings(preview.vmHours)).map(style.bold) : []),
    ...note(preview.assumption),
  ].join("\n");
}

function sharedZone(windows: PreviewWindow[]): string {
  const [first = "UTC", ...others] = new Set(windows.map(({ timeZone }) => timeZone));
  return others.length === 0 ? first : "UTC";
}

function labelOf(name: string, native: boolean): string {
  return printableData(native ? `${name} (native)` : name);
}

function spanOf({ from, to, min, schedule, nativeSchedule }: SizeSpan): Span {
  const labels: string[] = [];
  if (nativeSchedule !== undefined) labels.push(labelOf(nativeSchedule, true));
  if (schedule !== undefined) labels.push(labelOf(schedule, false));
  return { from: Date.parse(from), to: Date.parse(to), min, labels };
}

function groupWindows(windows: PreviewWindow[]): Map<string, PreviewWindow[]> {
  const groups = new Map<string, PreviewWindow[]>();
  for (const window of windows) {
    const label = labelOf(window.schedule, window.native === true);
    const group = groups.get(label) ?? [];
    group.push(window);
    groups.set(label, group);
  }
  return groups;
}

function hourAxis({ cellsPerHour }: Canvas): string {
  const every = cellsPerHour === 1 ? 6 : 3;
  const hours = Array.from({ length: 24 / every }, (_, index) => String(index * every).padStart(2, "0"));
  return `${MARGIN}${hours.map((hour) => hour.padEnd(every * cellsPerHour)).join("")}  VMs`;
}

function dayRows(canvas: Canvas, allSpans: Span[], midnight: number): string[] {
  const { zone, cellsPerHour, paint } = canvas;
  const spans = within(allSpans, instantOf(zone, midnight), instantOf(zone, midnight + DAY));
  const cellMs = HOUR / cellsPerHour;
  const runs: { label?: string; bars: string }[] = [];
  for (let wall = midnight; wall < midnight + DAY; wall += cellMs) {
    const from = instantOf(zone, wall);
    const skippedByClockChange = from + zone(from) !== wall;
    const span = skippedByClockChange ? undefined : spanToShow(spans, from, instantOf(zone, wall + cellMs));
    const bar = span ? barOf(span.min, canvas.peak) : " ";
    const run = runs.at(-1);
    if (run && run.label === span?.labels[0]) run.bars += bar;
    else runs.push({ label: span?.labels[0], bars: bar });
  }

  const date = new Date(midnight).toUTCString().slice(0, 11).replace(",", "");
  const bars = runs.map(({ label, bars }) => paint(label, bars)).join("");
  const names = runs.map(({ label, bars }) => (label ? paint(label, bracket(label, bars.length)) : blank(bars)));
  const sizes = spans.map(({ min }) => min);
  const range = sizes.length === 0 ? "" : [...new Set([Math.min(...sizes), Math.max(...sizes)])].join("–");
  return [`${date}  ${bars}  ${range}`.trimEnd(), `${MARGIN}${names.join("")}`.trimEnd()];
}

function within(spans: Span[], from: number, to: number): Span[] {
  return spans.filter((span) => span.from < to && span.to > from);
}

/** What holds in the middle of a cell, unless that would hide a schedule shorter than the cell. */
function spanToShow(spans: Span[], from: number, to: number): Span | undefined {
  const middle = (from + to) / 2;
  const brief = within(spans, from, to).find((span) => span.labels.length > 0 && span.to - span.from < to - from);
  return brief ?? spans.find((span) => span.from <= middle && middle < span.to);
}

function barOf(size: number, peak: number): string {
  return size === 0 ? EMPTY : BARS.charAt(Math.ceil((size / peak) * BARS.length) - 1);
}

function blank(text: string): string {
  return " ".repeat(text.length);
}

/** Such as `└ nights ───┘`, down to the name's first letter. */
function bracket(label: string, width: number): string {
  if (width >= label.length + 4) return `${`└ ${label} `.padEnd(width - 1, "─")}┘`;
  const [name = label] = label.split(" ");
  if (width >= name.length) return name.padEnd(width, "─");
  return width === 1 ? name.charAt(0) : `${name.slice(0, width - 1)}…`;
}

function legend({ paint, style }: Canvas, windowsByLabel: Map<string, PreviewWindow[]>, spans: Span[]): string[] {
  if (windowsByLabel.size === 0) return ["No schedule is open in this range."];
  const heldMs = new Map<string, number>();
  for (const { labels, from, to } of spans) {
    for (const label of labels) heldMs.set(label, (heldMs.get(label) ?? 0) + to - from);
  }
  const rows = [...windowsByLabel].map(([label, windows]) => {
    const held = heldMs.get(label);
    const use = `${countOf(windows.length, "window")}, ${held ? `holds ${formatDuration(held)}` : "no effect"}`;
    return { label, sets: describeSetting(windows[0]), use };
  });
  const labelWidth = Math.max(...rows.map(({ label }) => label.length));
  const setsWidth = Math.max(...rows.map(({ sets }) => sets.length));
  return rows.map(
    ({ label, sets, use }) =>
      `${paint(label, `■ ${label.padEnd(labelWidth)}`)}  ${sets.padEnd(setsWidth)}  ${style.dim(use)}`,
  );
}

function describeSetting({ size, min, max, standby }: Partial<PreviewWindow> = {}): string {
  if (standby)
    return `${size ? `all but ${countOf(size)}` : "all VMs"} ${standby === "stop" ? "stopped" : "suspended"}`;
  if (size !== undefined) return countOf(size);
  if (max === undefined) return `at least ${countOf(min ?? 0)}`;
  return min === undefined ? `at most ${countOf(max)}` : `${min} to ${countOf(max)}`;
}

function savings({ baseline, scheduled, saved }: NonNullable<SchedulePreview["vmHours"]>): string {
  const share = baseline > 0 ? ` (${Math.round((Math.abs(saved) / baseline) * 100)}%)` : "";
  const change = `${figure(Math.abs(saved))} VM-hours ${saved < 0 ? "added" : "saved"}${share}`;
  return `${change}: ${figure(scheduled)} in place of ${figure(baseline)}.`;
}

function dateAndTime(wall: number): string {
  return new Date(wall).toISOString().slice(0, 16).replace("T", " ");
}
