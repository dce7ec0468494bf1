import { isObject, mergePatch, valueAt } from "../../sandbox/compute/core/json.ts";
import type { Json } from "../../sandbox/compute/core/types.ts";
import { openWindow } from "../../shared/decide/schedules/windows.ts";
import { winningSchedule } from "../../shared/decide/schedules/winning-schedule.ts";
import type { InstanceSpec, Policy, RemovalMode, Spec, TemplateSpec } from "../../shared/manifest/types.ts";
import type { IntentCommand } from "../../shared/model/commands.ts";
import { sameJson } from "../../shared/model/digest.ts";
import { durationMs } from "../../shared/time/duration.ts";

// What has been asked of a group, worked out from the commands that were accepted and from the manual.

export interface Sent {
  command: IntentCommand & { id: string };
  /** When it was published. */
  at: number;
}

export interface Asked {
  /** When the command that made it so was accepted. */
  since: number;
  by?: Sent;
  /** Absent before the first apply. */
  spec?: Spec;
  instances: Record<string, InstanceSpec>;
  /** VMs whose configs were taken away. */
  removed: Record<string, RemovalMode>;
  /** Absent where that depends on how a release fares. */
  template?: string;
  templateAt: number;
  /** How many commands have asked Drover to make a template. */
  releases: number;
  /** What the last of them named, until another command takes that back or may have overtaken it. */
  values?: Partial<TemplateSpec>;
  paused: boolean;
  override?: { size?: number; min?: number; wake?: boolean; until: number };
  ending?: "delete" | "orphan";
  statements: Statement[];
}

/** What one command says of one named VM. They take effect in the order in which they were published. */
interface Statement {
  vm: string;
  at: number;
  /** `restate` is an apply that finds its entry as the last one left it: it only outranks an older removal. */
  kind: "put" | "restate" | "edit" | "remove";
  spec?: InstanceSpec;
  removal?: RemovalMode;
}

export const NOTHING_ASKED: Asked = {
  since: 0,
  instances: {},
  removed: {},
  templateAt: 0,
  releases: 0,
  paused: false,
  statements: [],
};

export function permits({ spec }: Asked, policy: Policy): boolean {
  return spec?.management?.policies?.includes(policy) ?? spec !== undefined;
}

export function isInitOnly({ spec }: Asked, path: string): boolean {
  return spec?.management?.initOnly?.some((parent) => `${path}.`.startsWith(`${parent}.`)) ?? false;
}

/** Drover may change the group, and nothing tells it to stand still or to let go. */
export function isInCharge(asked: Asked): boolean {
  return permits(asked, "Update") && !asked.paused && !asked.ending;
}

export function hasPolicy({ spec }: Asked): boolean {
  return Object.values(spec?.manager?.statefulPolicy?.preservedState ?? {}).some(
    (kept) => Object.keys(kept).length > 0,
  );
}

export function isStateful(asked: Asked): boolean {
  return hasPolicy(asked) || Object.keys(asked.instances).length > 0;
}

export function hasHealthCheck({ spec }: Asked): boolean {
  return (spec?.manager?.autoHealingPolicies?.length ?? 0) > 0;
}

export function isFrozen({ spec }: Asked, time: number): boolean {
  return spec?.rollout?.freeze?.some((freeze) => openWindow(freeze, time)) ?? false;
}

/** The size that the manifest keeps the group at, outside windows. */
export function fixedSize(asked: Asked): number | undefined {
  const isOthers = asked.spec?.autoscaler || isInitOnly(asked, "manager.targetSize");
  return isOthers ? undefined : asked.spec?.manager?.targetSize;
}

export interface Demand {
  by: "override" | "schedule";
  /** How many VMs run. Absent for bounds and for `--wake`. */
  size?: number;
  min?: number;
  max?: number;
  /** The rest sleep. */
  standby: boolean;
}

export function demandAt({ spec = {}, override }: Asked, time: number): Demand | undefined {
  const schedule = winningSchedule(spec, time)?.schedule;
  const standby = schedule?.standby !== undefined;
  if (override && time < override.until) return { by: "override", size: override.size, min: override.min, standby };
  if (!schedule) return undefined;
  return {
    by: "schedule",
    size: schedule.size ?? (standby ? 0 : undefined),
    min: schedule.min,
    max: schedule.max,
    standby,
  };
}

/** `answer` is what the receipt said. */
export function afterCommand(before: Asked, sent: Sent, answer: string, now: number): Asked {
  const changes = { ...changesBy(before, sent, answer), ...releasedBy(before, sent, answer) };
  const asked = { ...before, ...changes, since: now, by: sent };
  return changes.statements ? { ...asked, ...foldStatements(changes.statements) } : asked;
}

/** Only a receipt can name a template that Drover makes, so `values` are there to hold that template to. */
function releasedBy(before: Asked, { command, at }: Sent, answer: string): Partial<Asked> {
  const template = /revision \d+ (?:rolls out|already has) ([-\w]+)/.exec(answer)?.[1];
  const release = (values: Asked["values"]): Partial<Asked> => ({
    template,
    templateAt: Math.max(at, before.templateAt),
    releases: before.releases + 1,
    values: at >= before.templateAt ? values : undefined,
  });
  if (command.type === "rollout.start" && command.template === undefined) {
    const { image, machineType, metadata } = command;
    const asked = release({ image, machineType, metadata });
    return /the newest image of family/.test(answer)
      ? { ...asked, template: before.template, values: before.values }
      : asked;
  }
  if (command.type === "group.apply") {
    const [last, named] = [before.spec, command.manifest.spec].map((spec) => spec?.template);
    if (named && sameJson(last, named)) return { template: before.template, templateAt: before.templateAt };
    if (named) return release(changedIn(named as unknown as Json, last));
    const isSame = sameJson(before.spec?.manager?.instanceTemplate, command.manifest.spec.manager?.instanceTemplate);
    const isKept = !last && isSame && !isInitOnly(before, "manager.instanceTemplate");
    return isKept ? {} : { values: undefined };
  }
  if (!/^rollout\.(start|abort|undo|retry)$/.test(command.type)) return {};
  return answer.includes("release was called off") ? { template: undefined, values: undefined } : { values: undefined };
}

function changedIn(named: Json, last: unknown): Json {
  const changed = Object.entries(named).filter(([key, value]) => !sameJson(value, valueAt(last, key)));
  return Object.fromEntries(
    changed.map(([key, value]) => [key, isObject(value) ? changedIn(value, valueAt(last, key)) : value]),
  );
}

function changesBy(before: Asked, { command, at }: Sent, answer: string): Partial<Asked> {
  const stating = (more: Omit<Statement, "at">[]): Partial<Asked> => ({
    statements: withStatements(
      before.statements,
      more.map((one) => ({ ...one, at })),
    ),
  });
  const each = (kind: Statement["kind"], specs: object): Partial<Asked> =>
    stating(Object.entries(specs).map(([vm, spec]) => ({ vm, kind, spec })));
  switch (command.type) {
    case "group.apply":
      return applied(before, withManager(command.manifest.spec), at, command.sequence !== undefined);
    case "group.delete":
      return { ending: command.orphan || !permits(before, "Delete") ? "orphan" : "delete" };
    case "group.pause":
    case "group.resume":
      return { paused: command.type === "group.pause" };
    case "instance.put":
      return each("put", command.instances);
    case "instance.edit":
      return each("edit", command.instances);
    case "instance.remove":
      return stating(command.names.map((vm) => ({ vm, kind: "remove", removal: command.onRemove })));
    case "rollout.start":
      return { template: command.template, templateAt: Math.max(at, before.templateAt) };
    case "rollout.abort":
    case "rollout.undo": {
      const template = /^(?:going back to|the group already runs) ([-\w]+)/.exec(answer)?.[1];
      return template ? { template, templateAt: Math.max(at, before.templateAt) } : {};
    }
    case "rollout.retry":
      return { template: /tries (\S+) again/.exec(answer)?.[1] };
    case "schedule.override": {
      const { size, min, wake } = command;
      return { override: { size, min, wake, until: at + durationMs(command.for) } };
    }
    case "schedule.clear":
      return { override: undefined };
    default:
      return {};
  }
}

/** A group whose template Drover makes is Drover's. */
const withManager = (spec: Spec): Spec => (spec.template ? { manager: {}, ...spec } : spec);

/** An apply moves the template, and each named VM, only where it differs from the last manifest. */
function applied(before: Asked, spec: Spec, publishedAt: number, isNumbered: boolean): Partial<Asked> {
  const asked = { ...before, spec };
  const lastApplyAt = Math.max(0, ...before.statements.filter(({ vm }) => vm === "").map((one) => one.at));
  // A later build counts as published after the apply that it overrules.
  const at = Math.max(publishedAt, lastApplyAt);
  const wasOwn = permits(before, "Update");
  const [last, named] = [before.spec?.instances ?? {}, spec.instances ?? {}];
  const kept = wasOwn ? before.statements : before.statements.filter(({ vm }) => !last[vm] && !before.removed[vm]);
  const isRestated = (vm: string): boolean => wasOwn && vm in before.instances && sameJson(last[vm], named[vm]);
  const statements = withStatements(kept, [
    { vm: "", at, kind: "remove" },
    ...Object.entries(named).map(
      ([vm, one]): Statement => ({ vm, at, kind: isRestated(vm) ? "restate" : "put", spec: one }),
    ),
    ...Object.keys(wasOwn ? last : {}).flatMap((vm): Statement[] => (named[vm] ? [] : [{ vm, at, kind: "remove" }])),
  ]);
  const [from, to] = [before, asked].map((one) =>
    isInitOnly(one, "manager.instanceTemplate") ? undefined : one.spec?.manager?.instanceTemplate,
  );
  const base = { spec, statements, ending: undefined };
  if (from === to && to) return base;
  // Beside a newer rollout command, it wins only as a later build.
  if (publishedAt < before.templateAt) return isNumbered || !to ? { ...base, template: undefined } : base;
  return { ...base, template: to, templateAt: to ? publishedAt : before.templateAt };
}

/** A removal that arrives after a newer put or edit of its VM is dropped whole. */
function withStatements(known: Statement[], more: Statement[]): Statement[] {
  const isOutranked = ({ vm, at }: Statement): boolean =>
    known.some(
      (one) => one.vm === vm && one.at > at && (one.kind === "put" || (one.kind === "edit" && !hasOnlyNulls(one.spec))),
    );
  return [...known, ...more.filter((one) => one.kind !== "remove" || !isOutranked(one))];
}

function foldStatements(statements: Statement[]): Pick<Asked, "instances" | "removed"> {
  const instances: Asked["instances"] = {};
  const removed: Asked["removed"] = {};
  for (const { vm, kind, spec = {}, removal } of statements.toSorted((a, b) => a.at - b.at)) {
    if (vm === "" || (kind === "restate" && instances[vm])) continue;
    if (kind === "remove") {
      removed[vm] = removal ?? instances[vm]?.onRemove ?? removed[vm] ?? "removeStateLater";
      delete instances[vm];
      continue;
    }
    if (kind === "edit" && !instances[vm] && hasOnlyNulls(spec)) continue;
    instances[vm] =
      kind === "edit" ? mergePatch(instances[vm], withoutIdleRemovals(spec as Json, instances[vm])) : spec;
    delete removed[vm];
  }
  return { instances, removed };
}

/** Such an edit has nothing to say to a VM without a config. An empty map says nothing, but an empty entry in one does. */
function hasOnlyNulls(patch: unknown): boolean {
  const valuesOf = (value: unknown, depth: number): unknown[] =>
    isObject(value) && (depth <= 2 || Object.keys(value).length > 0)
      ? Object.values(value).flatMap((inner) => valuesOf(inner, depth + 1))
      : [value];
  const values = valuesOf(patch, 0);
  return values.length > 0 && values.every((value) => value === null);
}

/** Removing a key from a block that is not there does not make the block. */
function withoutIdleRemovals(patch: Json, config: unknown): Json {
  const kept = Object.entries(patch).flatMap(([key, value]) => {
    const held = isObject(config) ? config[key] : undefined;
    if (!isObject(value) || Object.keys(value).length === 0)
      return value === null && held === undefined ? [] : [[key, value]];
    const rest = withoutIdleRemovals(value, held);
    return Object.keys(rest).length > 0 ? [[key, rest]] : [];
  });
  return Object.fromEntries(kept);
}
