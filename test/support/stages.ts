import { groupId } from "../../shared/manifest/group-id.ts";
import { fullUrl } from "../../shared/manifest/links.ts";
import { newRecord } from "../../shared/model/new-record.ts";
import { PROJECT, ZONE } from "./manifests.ts";

// Plain values for testing one stage of a pass. A situation says only how it differs from a group at rest: `web`,
// zonal, with three healthy VMs of v1.

export const NOW = Date.parse("2027-01-04T12:00:00Z");
export const KEY = `${PROJECT}/${ZONE}/web`;
export const [V1, V2] = ["v1", "v2"].map((name) => `projects/${PROJECT}/global/instanceTemplates/${name}`);
export const STEPS = [{ canary: 1 }, { bake: "5m" }, { approve: true }];
export const PAUSED = { pause: { at: 1, paused: true } };
export const DELETING = { deletion: { at: 1, orphan: false } };
export const ABORT = { kind: "abort", reason: "Aborted", message: "v2 was aborted" };

export function deepFreeze(value) {
  if (typeof value === "object" && value !== null) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}

// Rollouts. Each is revision 2, of v2.

export const cause = (reason) => ({ reason, message: `because of ${reason}` });
export const standing = (kind, reason = "Some") => ({ kind, ...cause(reason) });
export const clock = (fields = {}) => ({
  watchedAt: NOW - 10_000,
  stalledMs: 0,
  mostReady: 0,
  mostRunning: 0,
  ...fields,
});

function rollout(state, { steps = STEPS, step = 0, wanted = 1, checks = [], ...fields }) {
  const progress = { steps, step, counts: { size: 3, wanted, ready: 0 }, checks };
  return { state, revision: 2, template: V2, requestedAt: 1, progress, ...fields };
}

const stepped = { strategy: "proportional", controls: {}, standing: standing("moving"), deadline: clock() };

export const pending = (fields = {}) => rollout("pending", { controls: {}, ...fields });
export const direct = (fields = {}) => rollout("direct", { controls: {}, steps: [], ...fields });
export const forward = (fields = {}) =>
  rollout("forward", { ...stepped, wait: { kind: "none" }, canaries: {}, ...fields });
export const returning = (fields = {}) => rollout("returning", { ...stepped, rollback: ABORT, ...fields });
export const ended = (result = standing("success", "Succeeded")) =>
  rollout("ended", { strategy: "proportional", result });

// VMs and named instances.

export function vm(name, template = V1, fields = {}) {
  const running = { status: "RUNNING", action: "NONE", health: "HEALTHY", pool: "running", idle: true, ready: true };
  return {
    name,
    zone: ZONE,
    intended: template,
    versionName: "",
    template,
    inspected: true,
    boot: "first",
    ...running,
    ...fields,
  };
}

export const UNHEALTHY = { health: "UNHEALTHY", ready: false };
/** `web-0`, `web-1` and so on, each on its template. */
export const vmsOn = (...templates) => templates.map((template, index) => vm(`web-${index}`, template));

const roleState = (role) => ({ metadata: { role } });

/** An instance that should have the role `leader`. */
export const instance = (state, fields = {}) => ({
  state,
  at: NOW,
  spec: { preservedState: roleState("leader") },
  ...fields,
});

/** The usual VMs, of which `web-0` has a config with this role. */
export function withRole(role, status = "EFFECTIVE") {
  const config = { name: "web-0", preservedState: roleState(role), status };
  return [vm("web-0", V1, { config }), vm("web-1"), vm("web-2")];
}

/** A group whose VMs each keep a disk, so that deleting one needs a grant. */
export const STATEFUL = { statefulPolicy: { preservedState: { disks: { data: { autoDelete: "NEVER" } } } } };

export const version = (template, fixed?) => ({
  instanceTemplate: fullUrl(template),
  ...(fixed && { targetSize: { fixed } }),
});

// The record and the snapshot.

export function recordOf({ spec = {}, intent = {}, current, begun, stable = V1, live = {}, calls = {}, status = {} }) {
  const blank = newRecord(KEY);
  const manager = { instanceTemplate: "v1", targetSize: 3, ...spec.manager };
  const revisions = [{ revision: 1, template: stable, startedAt: 0, outcome: "Succeeded", ...cause("Succeeded") }];
  if (current) revisions.push({ ...revisions[0], revision: 2, template: current.template, outcome: "InProgress" });
  const record = {
    ...blank,
    generation: 1,
    intent: { ...blank.intent, spec: { ...spec, manager }, ...intent },
    calls: { ...blank.calls, ...calls },
    live: { ...blank.live, exists: true, ...live },
    rollouts: { stable: { revision: 1, template: stable }, current, begun, revisions },
    status: { ...blank.status, ...status },
  };
  // As a store gives it: with no part shared between two places.
  return deepFreeze(JSON.parse(JSON.stringify(record)));
}

/** `manager: null` is a group that is not there. */
export function snapshotOf({ manager = {}, vms = vmsOn(V1, V1, V1), templates = {}, answers = {} }) {
  if (!manager) return deepFreeze({ vms: [], templates, answers });
  const usual = {
    name: "web",
    selfLink: fullUrl(`projects/${PROJECT}/zones/${ZONE}/instanceGroupManagers/web`),
    targetSize: vms.filter(({ pool }) => pool === "running").length,
    versions: [version(V1)],
    updatePolicy: { type: "OPPORTUNISTIC" },
    autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 60 }],
  };
  return deepFreeze({ manager: { ...usual, ...manager }, vms, templates, answers });
}

/** What every stage after `advance` is given. */
export function factsOf(situation) {
  return deepFreeze({ ...snapshotOf(situation), record: recordOf(situation), group: groupId(KEY), now: NOW });
}
