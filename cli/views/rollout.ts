import type { CheckView, RolloutView, StepView } from "../../shared/model/view.ts";
import type { Style } from "../terminal/style.ts";
import { table } from "../terminal/table.ts";
import { toned } from "./tones.ts";

export function isUnderWay(rollout: RolloutView | undefined): rollout is RolloutView {
  return rollout !== undefined && rollout.phase !== "Succeeded" && rollout.phase !== "RolledBack";
}

export function bar(share: number, width: number, style: Style): string {
  const filled = Math.floor(Math.min(1, Math.max(0, share)) * width);
  return style.cyan("█".repeat(filled)) + style.dim("░".repeat(width - filled));
}

export function renderRollout(rollout: RolloutView, style: Style): string {
  const { revision, phase, template, strategy, message, steps, checks, vms, rollbackTarget } = rollout;
  const heading = `revision ${revision} to ${template}  ${toned(phase, style)}  ${style.dim(strategy ?? "")}`;
  const destination = phase === "RollingBack" || phase === "RolledBack" ? rollbackTarget : template;
  const progress = `${bar(vms.size ? vms.ready / vms.size : 0, 30, style)} ${vms.ready}/${vms.size} ready on ${destination}`;
  const checkRows = checks.map((check) => checkRow(check, style));
  const lines = [
    heading.trimEnd(),
    rollout.change,
    message,
    isUnderWay(rollout) && progress,
    ...steps.map((step) => renderStep(step, style)),
    checkRows.length > 0 && table([], checkRows, style),
    rollout.unverified && style.yellow("Unverified: with no health check and no checks, a bad release looks good."),
  ];
  return lines.filter(Boolean).join("\n");
}

function renderStep({ kind, state, label, progress }: StepView, style: Style): string {
  if (state === "done") return `${style.green("✓")} ${label}`;
  if (state === "merged") return style.dim(`= ${label}, merged with the step before`);
  if (state === "skipped") return style.yellow(`» ${label}, skipped`);
  if (state === "pending") return style.dim(`· ${label}`);
  const meter =
    progress === undefined || kind === "approve" ? "" : `  ${bar(progress, 10, style)} ${Math.floor(progress * 100)}%`;
  return `${style.cyan("▶")} ${style.bold(label)}${meter}`;
}

function checkRow(check: CheckView, style: Style): string[] {
  const latest = check.measurements.at(-1);
  const verdict = latest ? toned(latest.verdict, style, latest.verdict === "noData" ? "no data" : undefined) : "-";
  const remarks = [
    check.dryRun && "dry run",
    check.failures > 0 && `${check.failures} failed, ${check.failureLimit} allowed`,
  ].filter(Boolean);
  const remark = remarks.length > 0 ? ` (${remarks.join("; ")})` : "";
  return [`check ${check.name}`, verdict, `${latest?.message ?? "not measured yet"}${remark}`];
}

export function rolloutLines(rollout: RolloutView, style: Style): string[] {
  const { revision, template, change, phase, step, steps, message, checks } = rollout;
  const current = isUnderWay(rollout) ? steps.find(({ state }) => state === "current") : undefined;
  const where = current ? `, step ${step} of ${steps.length}, ${current.label}` : "";
  return [
    `revision ${revision} to ${template}${change ? ` (${change})` : ""} ${phase}${where}: ${message}`,
    ...checks.filter((check) => check.measurements.length > 0).map((check) => checkRow(check, style).join(" ")),
  ];
}
