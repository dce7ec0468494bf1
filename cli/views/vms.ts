import { inQueueOrder, vmStateOf } from "../../shared/model/states.ts";
import type { VmStatus } from "../../shared/model/status.ts";
import { listOf } from "../../shared/model/wording.ts";
import type { Style } from "../terminal/style.ts";
import { table } from "../terminal/table.ts";
import { toned } from "./tones.ts";

const MAX_DOTS = 40;
const MAX_REASONS = 4;

function groupBy(vms: VmStatus[], keyOf: (vm: VmStatus) => string | undefined): [string, VmStatus[]][] {
  const groups = new Map<string, VmStatus[]>();
  for (const vm of vms) {
    const key = keyOf(vm);
    if (key === undefined) continue;
    const members = groups.get(key) ?? [];
    members.push(vm);
    groups.set(key, members);
  }
  return [...groups].sort(([first], [second]) => first.localeCompare(second));
}

/** A VM's state, with the detail that a terminal has no other place for. */
function stateOf(vm: VmStatus): string {
  const { currentAction, status } = vm;
  const state = vmStateOf(vm);
  if (state === "ready" || state === "unhealthy") return state;
  // A VM fails its health check while it boots, and that is no alarm.
  if (currentAction === "VERIFYING") return "not yet healthy";
  if (currentAction !== "NONE") return currentAction.toLowerCase();
  if (status === "TERMINATED") return "stopped";
  return status === "RUNNING" ? "not ready" : status.toLowerCase();
}

function tally(vms: VmStatus[]): string {
  return groupBy(vms, stateOf)
    .map(([state, members]) => `${members.length} ${state}`)
    .join(", ");
}

function dot(vm: VmStatus, style: Style): string {
  const state = stateOf(vm);
  if (state === "ready") return style.green("●");
  if (state === "unhealthy") return style.red("✗");
  return state === "stopped" || state === "suspended" ? style.dim("○") : style.yellow("◐");
}

const byTemplate = (vms: VmStatus[]) => groupBy(vms, (vm) => vm.template);

/** A row for each template, with a dot for each VM while they fit. */
export function renderTemplates(vms: VmStatus[], style: Style): string {
  if (vms.length === 0) return style.dim("none");
  const rows = byTemplate(vms).map(([template, members]) => {
    const dots = vms.length <= MAX_DOTS ? [members.map((vm) => dot(vm, style)).join("")] : [];
    return [template, ...dots, tally(members)];
  });
  return table([], rows, style);
}

export function templatesLine(vms: VmStatus[]): string {
  const parts = byTemplate(vms).map(([template, members]) => `${template} (${tally(members)})`);
  return parts.join(", ") || "none";
}

export function waitingLines(vms: VmStatus[]): string[] {
  return groupBy(vms, (vm) => vm.waitingFor)
    .sort(([, [a]], [, [b]]) => (a?.place ?? 0) - (b?.place ?? 0))
    .slice(0, MAX_REASONS)
    .map(([reason, members]) => {
      const names = members.map((vm) => vm.name);
      return `${listOf(names, 3)}: ${reason}`;
    });
}

export function renderVmTable(vms: VmStatus[], style: Style): string {
  const hasRoles = vms.some(({ role }) => role);
  const rows = inQueueOrder(vms).map((vm) => [
    vm.name,
    vm.zone,
    vm.template,
    vm.currentAction === "NONE" ? vm.status : vm.currentAction,
    toned(vm.health ?? "-", style),
    ...(hasRoles ? [vm.role ?? "-"] : []),
    vm.config ?? "-",
    vm.waitingFor ?? "-",
  ]);
  return table(
    ["NAME", "ZONE", "TEMPLATE", "STATUS", "HEALTH", ...(hasRoles ? ["ROLE"] : []), "CONFIG", "WAITING FOR"],
    rows,
    style,
  );
}
