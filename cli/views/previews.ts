import type { SchedulePreview } from "../../shared/decide/schedules/preview.ts";
import { countOf, listOf } from "../../shared/model/wording.ts";
import { printableData } from "../terminal/printable.ts";
import type { Style } from "../terminal/style.ts";
import { table } from "../terminal/table.ts";
import { figure, MAX_LISTED } from "../terminal/words.ts";
import { wrap } from "../terminal/wrap.ts";
import { renderScheduleChart } from "./schedule-chart.ts";

type VmHours = NonNullable<SchedulePreview["vmHours"]>;

/** Of the groups whose manifests set a size. */
export function totalOf(previews: Pick<SchedulePreview, "vmHours">[]): VmHours {
  const sum = (part: keyof VmHours): number =>
    Math.round(previews.reduce((total, { vmHours }) => total + (vmHours?.[part] ?? 0), 0) * 100) / 100;
  return { baseline: sum("baseline"), scheduled: sum("scheduled"), saved: sum("saved") };
}

/** Many groups lead with a line each and a total, and those that look alike share one chart. */
export function renderPreviews(previews: SchedulePreview[], total: VmHours, style: Style, columns: number): string {
  const alike = new Map<string, { preview: SchedulePreview; others: string[] }>();
  for (const preview of previews) {
    const looks = JSON.stringify({ ...preview, group: undefined });
    if (alike.has(looks)) alike.get(looks)?.others.push(preview.group);
    else alike.set(looks, { preview, others: [] });
  }
  const charts = [...alike.values()].map(({ preview, others }) => {
    const chart = renderScheduleChart(preview, { color: style.colour, columns });
    return others.length > 0 ? `${chart}\n${wrap(`The same goes for ${listOf(others, MAX_LISTED)}.`, columns)}` : chart;
  });
  return [...(previews.length > 1 ? [summary(previews, total, style)] : []), ...charts].join("\n\n");
}

function summary(previews: SchedulePreview[], total: VmHours, style: Style): string {
  const hours = (vmHours?: VmHours): string[] => {
    if (!vmHours) return ["-", "-", "-"];
    const { baseline, scheduled, saved } = vmHours;
    return [
      figure(baseline),
      figure(scheduled),
      `${figure(saved)}${baseline > 0 ? ` (${Math.round((100 * saved) / baseline)}%)` : ""}`,
    ];
  };
  const rows = previews.map(({ group, windows, vmHours }) => {
    const names = printableData([...new Set(windows.map(({ schedule }) => schedule))]);
    return [group, listOf(names, 3) || "-", ...hours(vmHours)];
  });
  const last = [`Total of ${countOf(previews.length, "group")}`, "", ...hours(total)].map(
    (cell) => cell && style.bold(cell),
  );
  return table(["GROUP", "SCHEDULES", "USUAL VM-HOURS", "SCHEDULED", "SAVED"], [...rows, last], style);
}
