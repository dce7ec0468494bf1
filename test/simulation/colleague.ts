import { omit } from "../../sandbox/compute/core/json.ts";
import type { Json } from "../../sandbox/compute/core/types.ts";
import { locationPath, managerPath } from "../../shared/manifest/group-id.ts";
import type { ManagerSpec } from "../../shared/manifest/types.ts";
import { MINUTE } from "../../shared/time/duration.ts";
import type { Edit } from "./histories/history.ts";
import { Live } from "./live.ts";
import type { Run } from "./run.ts";
import type { Subject } from "./subject.ts";
import { COLLEAGUES_TEMPLATE, PROJECT } from "./templates.ts";

// Someone who uses Compute Engine directly.

/** Its own operation, and three that it may queue behind. */
export const EDIT_LANDS_WITHIN_MS = 5 * MINUTE;

interface Request {
  method: string;
  path: string;
  query?: Record<string, string>;
  body?: object;
}

const global = (collection: string, name: string): string => `projects/${PROJECT}/global/${collection}/${name}`;

function send(run: Run, request: Request): number {
  const path = `/compute/v1/${request.path}`;
  return run.simulator.request({ ...request, path, principal: "alice@example.com" }).status;
}

export function makeGroup(run: Run, subject: Subject, manager: ManagerSpec): void {
  const { id } = subject;
  const { instanceTemplate = "", versions = [{ instanceTemplate }], autoHealingPolicies = [] } = manager;
  const body = {
    ...omit(manager as Json, ["instanceTemplate", "targetPools", "resourcePolicies"]),
    name: id.name,
    versions: versions.map((one) => ({ ...one, instanceTemplate: global("instanceTemplates", one.instanceTemplate) })),
    autoHealingPolicies: autoHealingPolicies.map((one) => ({
      ...one,
      healthCheck: global("healthChecks", one.healthCheck),
    })),
  };
  const status = send(run, { method: "POST", path: `${locationPath(id)}/instanceGroupManagers`, body });
  run.trace(() => `A COLLEAGUE makes the group: ${JSON.stringify(manager)} -> ${status}`);
  subject.wasAdopted = status === 200;
  if (status === 200) run.count("adopted group");
}

export function editGroup(run: Run, subject: Subject, edit: Edit): void {
  subject.edits.push({ ...edit, at: run.scheduler.now });
  run.checker.edited(subject, edit);
  const status = send(run, requestFor(run, subject, edit));
  run.noteFault("outside edit", `${JSON.stringify(edit)} -> ${status}`);
}

function requestFor({ simulator }: Run, { id, key }: Subject, edit: Edit): Request {
  const path = managerPath(id);
  const autoscalers = `${locationPath(id)}/autoscalers`;
  const autoscaler = new Live(simulator, id).autoscaler?.name ?? id.name;
  switch (edit.kind) {
    case "ports":
      return {
        method: "POST",
        path: `${locationPath(id)}/instanceGroups/${id.name}/setNamedPorts`,
        body: { namedPorts: [] },
      };
    case "autohealing": {
      const autoHealingPolicies = [{ healthCheck: global("healthChecks", "alive"), initialDelaySec: 600 }];
      return { method: "PATCH", path, body: { autoHealingPolicies } };
    }
    case "template": {
      const instanceTemplate = global("instanceTemplates", COLLEAGUES_TEMPLATE);
      return { method: "PATCH", path, body: { versions: [{ instanceTemplate }] } };
    }
    case "resize":
      return { method: "POST", path: `${path}/resize`, query: { size: String(edit.size) } };
    case "deleteAutoscaler":
      return { method: "DELETE", path: `${autoscalers}/${autoscaler}` };
    case "autoscalerOn":
      return { method: "PATCH", path: autoscalers, query: { autoscaler }, body: { autoscalingPolicy: { mode: "ON" } } };
    case "config": {
      const perInstanceConfigs = [{ name: edit.vm, preservedState: { metadata: { setting: "meddled" } } }];
      return { method: "POST", path: `${path}/patchPerInstanceConfigs`, body: { perInstanceConfigs } };
    }
    case "deleteVm":
    case "start": {
      const { zone, pool } = simulator.vmsOf(key).find(({ name }) => name === edit.vm) ?? {};
      const verb = edit.kind === "deleteVm" ? "delete" : pool === "suspended" ? "resume" : "start";
      return {
        method: "POST",
        path: `${path}/${verb}Instances`,
        body: { instances: [`zones/${zone}/instances/${edit.vm}`] },
      };
    }
  }
}
