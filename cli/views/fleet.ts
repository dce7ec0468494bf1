import { groupKey } from "../../shared/manifest/group-id.ts";
import { groupStateOf } from "../../shared/model/states.ts";
import type { GroupView } from "../../shared/model/view.ts";
import { countOf } from "../../shared/model/wording.ts";
import type { LiveView } from "../terminal/live.ts";
import { type Style, styleOf } from "../terminal/style.ts";
import { table } from "../terminal/table.ts";
import { attentionLines, renderAttention } from "./attention.ts";
import { isUnderWay } from "./rollout.ts";
import { toned } from "./tones.ts";

const HEAD = ["GROUP", "STATE", "READY", "TEMPLATES", "ROLLOUT", "SIZE BY", "NOTE"];

export const FLEET: LiveView<GroupView[]> = {
  frame: renderFleet,
  lines: (views) =>
    views.flatMap((view) => [
      row(view, styleOf(false)).join("  ").trimEnd(),
      ...attentionLines(view.status.attention).map((line) => `${groupKey(view.metadata)}  ${line}`),
    ]),
};

export function renderFleet(views: GroupView[], style: Style): string {
  if (views.length === 0) return "No groups found.";
  const rows = views.map((view) => row(view, style));
  const causes = views.flatMap(({ metadata, status: { attention } }) =>
    attention ? [renderAttention(groupKey(metadata), attention, style)] : [],
  );
  return [table(HEAD, rows, style), ...causes].join("\n\n");
}

function row({ metadata, status }: GroupView, style: Style): string[] {
  const { instances, templatesInUse, rollout, size, conditions, drift, warnings, attention } = status;
  const templates = Object.entries(templatesInUse);
  const stepping = isUnderWay(rollout) && rollout.phase !== "RollingBack";
  const step = stepping ? ` ${rollout.step}/${rollout.steps.length}` : "";
  const notes = [
    ...(attention ? [attention.reason] : []),
    ...conditions.filter((condition) => condition.status !== "True").map((condition) => condition.reason),
    ...(drift && !drift.repairedAt ? ["Drifted"] : []),
    ...(warnings.length > 0 ? [countOf(warnings.length, "warning")] : []),
  ];
  return [
    groupKey(metadata),
    toned(groupStateOf(status), style),
    `${instances.filter((vm) => vm.ready).length}/${instances.length}`,
    templates.map(([name, vms]) => (templates.length > 1 ? `${name}:${vms}` : name)).join(",") || "-",
    rollout ? toned(rollout.phase, style) + step : "-",
    size?.schedule ? `${size.owner} ${size.schedule}` : (size?.owner ?? "-"),
    [...new Set(notes)].filter((note) => note !== rollout?.phase).join(", "),
  ];
}
