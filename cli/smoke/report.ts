import { nameOf } from "../../shared/manifest/links.ts";
import { formatDuration, SECOND } from "../../shared/time/duration.ts";
import type { Style, Tone } from "../terminal/style.ts";
import { DATA_DISK_GB, MACHINE_TYPE, type Scratch, type VmSettings } from "./scratch.ts";

export interface StepResult {
  name: string;
  status: "ok" | "failed" | "skipped";
  /** Absent for a step that was skipped. */
  seconds?: number;
  reason?: string;
  message: string;
  fix?: string;
}

export interface SmokeReport {
  healthy: boolean;
  group: string;
  checks: StepResult[];
  leftovers: { resource: string; message: string; command: string }[];
}

const TONES: Record<StepResult["status"], Tone> = { ok: "green", failed: "red", skipped: "dim" };
const MARGIN = " ".repeat(28);

export function announcement({ id, vms, oldTemplate, newTemplate, disk }: Scratch, settings: VmSettings): string {
  return [
    `The test will create these in ${id.project}, and remove them when it ends, also after a failure or Ctrl-C:`,
    `  group      ${id.name}, in ${id.location}`,
    `  VMs        ${vms.join(", ")} (${MACHINE_TYPE}, no external IP, no service account)`,
    `  templates  ${nameOf(oldTemplate)}, ${nameOf(newTemplate)}`,
    `  disk       ${nameOf(disk)} (${DATA_DISK_GB} GB)`,
    `The VMs boot ${settings.image} in ${settings.subnet}.`,
  ].join("\n");
}

export function timeOf({ seconds }: StepResult): string {
  return seconds === undefined ? "" : formatDuration(seconds * SECOND);
}

export function renderReport({ checks, leftovers }: SmokeReport, style: Style): string {
  const lines = checks.flatMap((step) => [
    `${style[TONES[step.status]](step.status.padEnd(9))}${step.name.padEnd(11)}${timeOf(step).padEnd(8)}${step.message}`,
    ...(step.fix ? [`${MARGIN}${style.bold("Fix:")} ${step.fix}`] : []),
  ]);
  const commands = leftovers.flatMap(({ message, command }) => [style.dim(`# ${message}`), command]);
  return [...lines, ...(commands.length > 0 ? ["", ...commands] : [])].join("\n");
}
