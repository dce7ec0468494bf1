import { nameOf } from "../../manifest/links.ts";
import type { Happening } from "../../model/events.ts";
import { own } from "../../model/own.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { OutsideChange, Status, VmStatus } from "../../model/status.ts";
import { attentionOf, reportNotices } from "../attention/attention.ts";
import { listingDigest, tidyManager } from "../fleet/listing.ts";
import { earliest, type Facts } from "../group/facts.ts";
import type { Findings, Proposal } from "../group/findings.ts";
import { roleOf } from "../group/roles.ts";
import { attachedAutoscaler } from "../group/traits.ts";
import { nextGlanceAt, planGlances } from "../rollout/glance.ts";
import { reportActivity } from "../status/activity.ts";
import { reportDrift } from "../status/drift.ts";
import { withRest } from "../status/rests.ts";
import { savingNow } from "../status/saving.ts";
import { reportSize } from "../status/size.ts";
import { standingWarnings } from "../status/warnings.ts";
import type { Wanted } from "./want.ts";

const MAX_VMS_IN_EVENT = 100;

export interface Report {
  status: DeepReadonly<Status>;
  events: Happening[];
  /** The next look. */
  dueAt?: number;
}

/** What this pass decided, beside what it found. */
export interface Decided {
  wanted: Wanted;
  findings: Findings;
  /** The proposal that is now the record's action. */
  sent?: Proposal;
  outsideChange?: OutsideChange;
}

/** What people are told, and how soon to look again. */
export function report(facts: Facts, { wanted, findings, sent, outsideChange }: Decided): Report {
  const { record, manager, now } = facts;
  const size = wanted.kind === "group" ? reportSize(facts, wanted.size.goal) : undefined;
  const drift = reportDrift(facts, findings.drift, outsideChange);
  const { events, lookAgainAt, pollAt, ...activity } = reportActivity(facts, findings);
  const autoscaler = attachedAutoscaler(facts);
  const instances = vmStatuses(facts, findings);
  const templatesInUse = new Map<string, number>();
  for (const { template } of instances) templatesInUse.set(template, (templatesInUse.get(template) ?? 0) + 1);
  const missingTemplates = Object.keys(facts.templates).filter((path) => facts.templates[path] === null);
  const dueAt = earliest(now, [record.dueAt, ...findings.lookAgainAt, size?.status.next?.at, ...lookAgainAt]);
  const glance = planGlances(facts, dueAt);

  const status = {
    generation: record.generation,
    observedAt: facts.readAt ?? now,
    ...activity,
    rests: withRest(record, activity),
    notices: record.status.notices,
    templatesInUse: Object.fromEntries(templatesInUse),
    missingTemplates: missingTemplates.length > 0 ? missingTemplates : undefined,
    size: size?.status ?? record.status.size,
    saving: wanted.kind === "group" ? savingNow(facts, wanted.size.goal) : undefined,
    drift: drift.status,
    warnings: [...findings.warnings, ...standingWarnings(facts)],
    manager: manager && tidyManager(manager),
    autoscaler,
    instances,
    seen: listingDigest(manager, autoscaler),
    glance,
  };
  const seen = { ...record, status };
  const noticed = reportNotices(seen);
  return {
    status: { ...status, attention: attentionOf(seen), notices: noticed.notices },
    events: [...(size?.events ?? []), ...waveEvents(facts, sent), ...drift.events, ...events, ...noticed.events],
    dueAt: earliest(now, [dueAt, glance ? nextGlanceAt(glance, now) : pollAt]),
  };
}

/** An order is announced once, however often it is tried. */
function waveEvents({ record: { calls } }: Facts, sent: Proposal | undefined): Happening[] {
  if (!sent?.orders || (calls.action && calls.attempts[calls.action.digest])) return [];
  const instances = sent.orders.slice(0, MAX_VMS_IN_EVENT);
  return [{ type: "instances.ordered", reason: "Wave", message: sent.summary, instances }];
}

function vmStatuses(facts: Facts, findings: Findings): VmStatus[] {
  const { vms, record } = facts;
  const waitingFor = new Map(findings.waitingFor);
  const places = new Map([...new Set(findings.queue)].map((name, index) => [name, index + 1]));
  return vms.map((vm) => ({
    name: vm.name,
    zone: vm.zone,
    template: nameOf(vm.template),
    status: vm.status,
    currentAction: vm.action,
    health: vm.health,
    ready: vm.ready,
    role: roleOf(facts, vm),
    config: vm.config?.status,
    waitingFor: waitingFor.get(vm.name) ?? (vm.error && `Compute to get past ${vm.error.code}`),
    place: own(record.live.disrupted, vm.name) ? 0 : places.get(vm.name),
  }));
}
