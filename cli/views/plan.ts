import type { GroupKey } from "../../shared/manifest/group-id.ts";
import type { Cause } from "../../shared/model/cause.ts";
import type { PipelinePlan } from "../../shared/model/pipeline-view.ts";
import type { Change } from "../../shared/model/plan.ts";
import type { LayersView } from "../../shared/model/releases.ts";
import { layerLines } from "../../shared/model/template-changes.ts";
import { countOf, listOf } from "../../shared/model/wording.ts";
import type { Style, Tone } from "../terminal/style.ts";
import { indent, MAX_LISTED } from "../terminal/words.ts";
import { renderField } from "./fields.ts";

export interface PlanReport {
  changes: (Change & { group: GroupKey })[];
  refusals: (Cause & { group: GroupKey })[];
  warnings: { group: GroupKey; message: string }[];
  /** Of the groups whose templates Drover makes. */
  templates?: (LayersView & { group: GroupKey })[];
  pipelines?: PipelinePlan[];
}

const SIGNS: Record<Change["action"], [string, Tone]> = {
  create: ["+", "green"],
  update: ["~", "yellow"],
  delete: ["-", "red"],
};
const MAX_NAMES = 50;

/** A plan that only lacks `--allow-destroy` is a good plan: reading it is how one decides to add the flag. */
export function isHardRefusal({ reason }: Cause): boolean {
  return reason !== "NeedsAllowDestroy";
}

export function renderPlan(groups: GroupKey[], report: PlanReport, style: Style): string {
  const blocks = groups.flatMap((group) => {
    const own = <Item extends { group: GroupKey }>(items: Item[]) => items.filter((item) => item.group === group);
    const lines = [
      ...own(report.changes).map((change) => renderChange(change, style)),
      ...own(report.warnings).map(({ message }) => style.yellow(`warning: ${message}`)),
      ...own(report.refusals).map((refusal) => renderRefusal(refusal, style)),
    ];
    // Released values are not in the manifest, so they are shown even when nothing changes.
    const layers = own(report.templates ?? [])
      .filter(({ released }) => lines.length > 0 || Object.values(released).some(Boolean))
      .map((template) => style.dim(`template ${layerLines(template).join("\n    ")}`));
    const block = [...layers, ...lines];
    return block.length > 0 ? [`${style.bold(group)}\n${indent(block.join("\n"))}`] : [];
  });
  const { pipelines = [] } = report;
  const changed = pipelines.filter(({ action }) => action !== "none").length;
  const conclusions = [
    groups.length > 0 && conclusion(groups, report),
    pipelines.length > 0 && `${changed} of ${countOf(pipelines.length, "pipeline")} would change.`,
  ];
  return [
    ...blocks,
    ...pipelines.map((one) => renderPipelinePlan(one, style)),
    conclusions.filter(Boolean).join("\n"),
  ].join("\n\n");
}

/** A change to a group's labels moves it between stages, so the stages are shown even when the pipeline is the same. */
function renderPipelinePlan({ pipeline, action, fields, stages, warnings }: PipelinePlan, style: Style): string {
  const change = { action, summary: `${action} the pipeline`, fields: action === "update" ? fields : [] };
  const lines = [
    ...(action === "none" ? [] : [renderChange({ ...change, action }, style)]),
    ...stages.map(({ name, groups }) => style.dim(`stage ${name}: ${listOf(groups, MAX_LISTED) || "no group"}`)),
    ...warnings.map((message) => style.yellow(`warning: ${message}`)),
  ];
  return `${style.bold(`pipeline/${pipeline}`)}\n${indent(lines.join("\n"))}`;
}

function renderChange(
  { action, summary, fields = [], vms = [], keeps = [], loses = [] }: Omit<Change, "resource">,
  style: Style,
): string {
  const [sign, tone] = SIGNS[action];
  const effects = [...new Set(vms.map(({ effect }) => effect))].map((effect) => {
    const names = vms.filter((vm) => vm.effect === effect).map(({ name }) => name);
    return `${effect} ${countOf(names.length)}: ${listOf(names, MAX_NAMES)}`;
  });
  const details = [
    ...fields.map((field) => renderField(field, style)),
    ...effects,
    ...(keeps.length > 0 ? [style.green(`keeps ${listOf(keeps, MAX_NAMES)}`)] : []),
    // What is lost is never cut short.
    ...loses.map((lost) => style.red(`loses ${lost}`)),
  ];
  return [style[tone](`${sign} ${summary}`), ...details.map((detail) => indent(detail, "    "))].join("\n");
}

function renderRefusal(refusal: Cause, style: Style): string {
  return style.red(`${isHardRefusal(refusal) ? "refused" : "needs --allow-destroy"}: ${refusal.message}`);
}

function conclusion(groups: GroupKey[], { changes, refusals }: PlanReport): string {
  const groupsOf = (items: { group: GroupKey }[]): GroupKey[] => [...new Set(items.map(({ group }) => group))];
  const refused = groupsOf(refusals.filter(isHardRefusal));
  if (refused.length > 0) return `An apply would be refused for ${listOf(refused, MAX_LISTED)}.`;
  const total =
    changes.length === 0
      ? `No changes to ${countOf(groups.length, "group")}.`
      : `${countOf(changes.length, "change")} to ${groupsOf(changes).length} of ${countOf(groups.length, "group")}.`;
  return refusals.length === 0 ? total : `${total} Apply needs --allow-destroy ${groupsOf(refusals).join(" ")}`;
}
