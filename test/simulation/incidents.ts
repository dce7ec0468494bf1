import type { Fault } from "../../sandbox/compute/core/faults.ts";
import { groupId, locationPath, managerPath } from "../../shared/manifest/group-id.ts";
import type { Run } from "./run.ts";
import { COLLEAGUES_TEMPLATE, type Subject } from "./subject.ts";

/** Something goes wrong inside Compute Engine. */
export function breakSomething(run: Run, subject: Subject): void {
  const { dice, simulator } = run;
  const group = subject.key;
  const vms = simulator.vmsOf(group).map(({ name }) => name);
  const vm = dice.pick(vms);
  const ifVms = (weight: number): number => (vms.length > 0 ? weight : 0);
  const count = dice.between(1, 3);
  const fault = dice.weighted<Fault>([
    [ifVms(4), { type: "crash-vm", group, vm, heal: dice.pick(["autohealing", "restart"] as const) }],
    [ifVms(2), { type: "vm-health", group, vm, healthy: false }],
    [ifVms(1), { type: "silence-metrics", vm }],
    [
      ifVms(run.deployment.isUpgraded ? 4 : 0),
      { type: "health-signal-loss", group, seconds: dice.pick([30, 360, 1500]) },
    ],
    [2, { type: "operation-error", count }],
    [2, { type: "operation-vanishes", count, takesEffect: dice.chance(0.5) }],
    [1, { type: "no-effect", count }],
    [2, { type: "stale-read", group, count }],
    [1, { type: "rate-quota", perMinute: dice.between(0, 30) }],
    [1, { type: "operation-quota", limit: 0 }],
    [1, { type: "vm-quota", limit: dice.between(2, 6) }],
    [2, { type: "stock-out", zone: dice.pick(["us-central1-a", "us-central1-b", undefined]) }],
    [1, { type: "odd-answers", betaLinks: true, projectNumbers: dice.chance(0.5), reorderZones: true }],
    [5, { type: "clear" }],
  ]);
  if (fault.type === "crash-vm" || fault.type === "vm-health") subject.hadIllHealth = true;
  run.noteFault(fault.type, JSON.stringify(fault));
  simulator.addFault(fault);
}

/** In some seeds, Compute is slow to begin monitoring new VMs. That excuses no verdict on a good release. */
export function delayHealth(run: Run): void {
  const seconds = run.dice.pick([0, 0, 120, 300, 600]);
  if (seconds === 0) return;
  run.noteFault("health-delay", `${seconds}s`);
  run.simulator.addFault({ type: "health-delay", seconds });
}

/** A colleague changes the group behind Drover's back, in a way that Drover should undo. */
export function editFromOutside(run: Run, subject: Subject): void {
  const { dice, simulator } = run;
  const { name, stateful, autoscaled } = subject.shape;
  const id = groupId(subject.key);
  const manager = managerPath(id);
  const vm = `${name}-${dice.between(0, 1)}`;
  const config = { name: vm, preservedState: { metadata: { setting: "meddled" } } };
  const instanceTemplate = `projects/${id.project}/global/instanceTemplates/${COLLEAGUES_TEMPLATE}`;
  const member = subject.record?.status.instances.find((one) => one.name === vm);
  const doomed = member && `zones/${member.zone}/instances/${vm}`;
  const edit = dice.weighted<{ method: string; path: string; query?: Record<string, string>; body?: object }>([
    [2, { method: "POST", path: `${locationPath(id)}/instanceGroups/${name}/setNamedPorts`, body: { namedPorts: [] } }],
    [
      2,
      {
        method: "PATCH",
        path: manager,
        body: {
          autoHealingPolicies: [
            { healthCheck: `projects/${id.project}/global/healthChecks/alive`, initialDelaySec: 600 },
          ],
        },
      },
    ],
    [
      stateful || autoscaled ? 0 : 2,
      { method: "POST", path: `${manager}/resize`, query: { size: String(dice.between(2, 8)) } },
    ],
    // What a group runs when Drover first sees it is adopted, and is no drift.
    [
      subject.record?.rollouts.stable ? 2 : 0,
      { method: "PATCH", path: manager, body: { versions: [{ instanceTemplate }] } },
    ],
    [doomed ? 2 : 0, { method: "POST", path: `${manager}/deleteInstances`, body: { instances: [doomed] } }],
    [autoscaled ? 2 : 0, { method: "DELETE", path: `${locationPath(id)}/autoscalers/${name}` }],
    [
      stateful ? 2 : 0,
      { method: "POST", path: `${manager}/patchPerInstanceConfigs`, body: { perInstanceConfigs: [config] } },
    ],
  ]);
  if (edit.path.endsWith("Configs")) run.checker.configEditedFromOutside(subject, vm);
  if (edit.path.endsWith("deleteInstances")) run.checker.deletedFromOutside(subject, vm);
  if (edit.path.endsWith("resize")) run.checker.resizedFromOutside(subject);
  const { status } = simulator.request({ ...edit, path: `/compute/v1/${edit.path}`, principal: "alice@example.com" });
  run.noteFault("outside edit", `${JSON.stringify(edit)} -> ${status}`);
}

export function shiftLoad(run: Run, subject: Subject): void {
  subject.load = run.dice.between(0, 8);
  run.trace(() => `the load on ${subject.shape.name} now needs ${subject.load} VMs`);
  run.simulator.setLoad(subject.key, subject.load);
}
