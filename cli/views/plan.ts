import type { Cause } from "../../shared/model/cause.ts";
import type { Change } from "../../shared/model/plan.ts";
import { layerLines } from "../../shared/model/template-changes.ts";
import { countOf, listOf } from "../../shared/model/wording.ts";
import type { Style, Tone } from "../terminal/style.ts";
import { indent, MAX_LISTED } from "../terminal/words.ts";
import { renderField } from "./fields.ts";
import { bySubject, changesIn, isHardRefusal, type PlanReport, subjectOf } from "./plan-report.ts";

const SIGNS: Record<Change["action"], [string, Tone]> = {
  create: ["+", "green"],
  update: ["~", "yellow"],
  delete: ["-", "red"],
};
const MAX_NAMES = 50;

export function renderPlan(subjects: string[], report: PlanReport, style: Style): string {
  const blocks = bySubject(subjects, report).flatMap(([subject, own]) => {
    const lines = linesOf(own, style);
    return lines.length > 0 ? [`${style.bold(subject)}\n${indent(lines.join("\n"))}`] : [];
  });
  const unlisted = unlistedLines(report).map(style.yellow).join("\n");
  return [...blocks, ...(unlisted ? [unlisted] : []), conclusion(subjects, report)].join("\n\n");
}

/** All that there is to say of one subject's share of the report. */
export function linesOf(own: PlanReport, style: Style): string[] {
  const settings = own.settings.map((setting) => indent(renderField(setting, style), "    "));
  const lines = [
    ...own.changes.map((change) => renderChange(change, style)),
    ...(settings.length > 0 ? [style.yellow("~ change Drover's settings"), ...settings] : []),
    ...own.forecasts.map(({ message }) => style.cyan(message)),
    ...own.warnings.map(({ message }) => style.yellow(`warning: ${message}`)),
    ...own.refusals.map((refusal) => renderRefusal(refusal, style)),
  ];
  // Released values are not in the manifest, so they are shown even when nothing changes.
  const layers = (own.templates ?? [])
    .filter(({ released }) => lines.length > 0 || Object.values(released).some(Boolean))
    .map((template) => style.dim(`template ${layerLines(template).join("\n    ")}`));
  // A change to a group's labels moves it between stages, so they are shown even when the pipeline is the same.
  const stages = (own.pipelines ?? [])
    .flatMap((pipeline) => pipeline.stages)
    .map(({ name, groups }) => style.dim(`stage ${name}: ${listOf(groups, MAX_LISTED) || "no group"}`));
  return [...layers, ...stages, ...lines];
}

export function unlistedLines({ unlisted = [] }: PlanReport): string[] {
  if (unlisted.length === 0) return [];
  const heading = "Managed, but not in the input. An apply leaves these as they are; drover delete removes one:";
  return [heading, ...unlisted.map((row) => indent(subjectOf(row)))];
}

function renderChange(
  { action, summary, fields = [], vms = [], keeps = [], loses = [] }: Change,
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

export function conclusion(subjects: string[], report: PlanReport): string {
  const { refusals } = report;
  const changes = changesIn(report);
  const refused = new Set(refusals.filter(isHardRefusal).map(subjectOf));
  const changed = new Set(changes.map(subjectOf));
  if (refused.size > 0) return `An apply would be refused for ${listOf([...refused], MAX_LISTED)}.`;
  const pipelines = report.pipelines?.length ?? 0;
  const groups = subjects.length - pipelines;
  const changedGroups = new Set(changes.filter((change) => "group" in change).map(subjectOf)).size;
  const kinds = [
    { noun: "group", count: groups, changedCount: changedGroups },
    { noun: "pipeline", count: pipelines, changedCount: changed.size - changedGroups },
  ].filter(({ count }) => count > 0);
  const all = kinds.map(({ noun, count }) => countOf(count, noun)).join(" and ");
  const share = kinds
    .map(({ noun, count, changedCount }) => `${changedCount} of ${countOf(count, noun)}`)
    .join(" and ");
  const total =
    changes.length === 0
      ? `No changes to ${all}.`
      : `${countOf(changes.length, "change")} to ${share}${report.changes.length === 0 ? "; no changes in Compute" : ""}.`;
  const ungranted = [...new Set(refusals.map(subjectOf))];
  return refusals.length === 0 ? total : `${total} Apply needs --allow-destroy ${ungranted.join(" ")}`;
}
