import { seededUuid } from "../../sandbox/uuid.ts";
import { enterStep } from "../../shared/decide/rollout/transitions.ts";
import { GATE_RULES } from "../../shared/decide/stages/gate.ts";
import type { Ports } from "../../shared/engine/ports.ts";
import type { Answer } from "../../shared/model/probes.ts";
import type { GroupRecord } from "../../shared/model/record.ts";
import { namesOf } from "../../shared/model/wording.ts";
import type { Plant, Run } from "./run.ts";

// Each bug is planted from outside, at a port or in the gate's table, so that production code holds no switch for it.

/** Every save wins, whatever was written since its record was loaded. */
function noCompareAndSwap(ports: Ports, run: Run): Ports {
  const save: Ports["store"]["save"] = async (record, _expected, ...rest) =>
    ports.store.save(record, (await run.store.load(record.group))?.version, ...rest);
  return { ...ports, store: { ...ports.store, save } };
}

const idsSent = new WeakMap<Run, Set<string>>();

/** A call that is sent again takes a new id, so Compute cannot tell that it is a repeat. */
function freshRequestId(ports: Ports, run: Run): Ports {
  const sent = idsSent.get(run) ?? new Set();
  idsSent.set(run, sent);
  const send: Ports["compute"]["send"] = (group, call, requestId) => {
    const isRetry = sent.has(requestId);
    sent.add(requestId);
    return ports.compute.send(group, call, isRetry ? seededUuid(run.dice) : requestId);
  };
  return { ...ports, compute: { ...ports.compute, send } };
}

/** Once the group says `isReached`, every VM is taken to be up. */
function trustingIsReached(ports: Ports): Ports {
  const listManagedInstances: Ports["compute"]["listManagedInstances"] = async (group) => {
    const manager = await ports.compute.getManager(group);
    const vms = await ports.compute.listManagedInstances(group);
    if (!manager?.status?.versionTarget?.isReached) return vms;
    const up = { currentAction: "NONE", instanceHealth: [{ detailedHealthState: "HEALTHY" }] };
    return vms.map((vm) => (vm.instanceStatus === "RUNNING" ? { ...vm, ...up } : vm));
  };
  return { ...ports, compute: { ...ports.compute, listManagedInstances } };
}

/** Once it has saved an action, a handler never looks at the clock again, so it sends however late it is. */
function noSendBy(ports: Ports): Ports {
  let stoppedAt: number | undefined;
  const save: Ports["store"]["save"] = (record, expected, ...rest) => {
    stoppedAt = record.calls.action && !record.calls.action.operation ? ports.now() : undefined;
    return ports.store.save(record, expected, ...rest);
  };
  return { ...ports, store: { ...ports.store, save }, now: () => stoppedAt ?? ports.now() };
}

/** Each record is changed on its way to the store. */
export function savingWrongly(spoil: (record: GroupRecord) => void): (ports: Ports) => Ports {
  return (ports) => {
    const save: Ports["store"]["save"] = (record, expected, ...rest) => {
      spoil(record);
      return ports.store.save(record, expected, ...rest);
    };
    return { ...ports, store: { ...ports.store, save } };
  };
}

/** The entries are written in a call of their own, after the commit. */
function journalApart(ports: Ports, run: Run): Ports {
  const save: Ports["store"]["save"] = async (record, expected, receipt, entries = []) => {
    const version = await ports.store.save(record, expected, receipt);
    const filler = {
      topic: "drover-groups",
      id: seededUuid(run.dice),
      accepted: true,
      reason: "",
      message: "",
      at: 0,
    } as const;
    if (version && entries.length > 0)
      await ports.store.getHeartbeat().then(() => run.database.addReceipt(filler, entries));
    return version;
  };
  return { ...ports, store: { ...ports.store, save } };
}

const firstRoles = new WeakMap<Run, Map<string, Answer>>();

/** Each VM is taken to have the role that it first gave. */
function rememberingRoles(ports: Ports, run: Run): Ports {
  const roles = firstRoles.get(run) ?? new Map();
  firstRoles.set(run, roles);
  const ask: Ports["prober"]["ask"] = async (probe) => {
    const answer = await ports.prober.ask(probe);
    if (!("body" in probe) || probe.body.phase !== "leader" || answer.kind === "noData") return answer;
    if (!roles.has(probe.body.id)) roles.set(probe.body.id, answer);
    return roles.get(probe.body.id);
  };
  return { ...ports, prober: { ask } };
}

const AT_PORTS = {
  "remembering-roles": rememberingRoles,
  "ignoring-the-leader": savingWrongly(({ intent }) => delete intent.spec.disruption?.leader),
  "journal-apart": journalApart,
  "no-compare-and-swap": noCompareAndSwap,
  "fresh-request-id": freshRequestId,
  "trusting-is-reached": trustingIsReached,
  "no-send-by": noSendBy,
  "forgetting-restarts": savingWrongly((record) => delete record.intent.restart),
  "forgetting-named-restarts": savingWrongly((record) => delete record.intent.namedRestarts),
  "restarting-by-replacing": savingWrongly(({ intent }) => {
    for (const request of intent.namedRestarts ?? []) request.action = "replace";
  }),
  "restarting-bystanders": savingWrongly(({ intent, status }) => {
    for (const request of intent.namedRestarts ?? []) if (!request.begun) request.pending = namesOf(status.instances);
  }),
  "forgetting-pauses": savingWrongly(({ intent }) => delete intent.pause),
  "deleting-recent-templates": savingWrongly(({ rollouts }) => {
    // A short history would leave room for the older copies, so the last but one fills it.
    const [previous, last] = rollouts.revisions.slice(-2);
    if (previous && last) rollouts.revisions = [...Array.from({ length: 9 }, () => previous), last];
  }),
  "forgetting-templates": savingWrongly(({ copies = {}, rollouts: { current, stable } }) => {
    for (const path of Object.keys(copies))
      if (path !== current?.template && path !== stable?.template) delete copies[path];
  }),
  "opening-gates": savingWrongly(({ rollouts: { current } }) => {
    if (current?.state === "forward" && current.wait.kind === "approval") enterStep(current, current.progress.step + 1);
  }),
};

/** One of the gate's rules lets every call go. */
function switchingOff(rule: string): Plant {
  const rules: Record<string, unknown> = GATE_RULES;
  const install = () => {
    const kept = rules[rule];
    rules[rule] = () => undefined;
    return () => {
      rules[rule] = kept;
    };
  };
  return { install };
}

export const PLANTED_BUGS: Record<string, Plant> = Object.fromEntries([
  ...Object.entries(AT_PORTS).map(([name, ports]) => [name, { ports }]),
  ...Object.keys(GATE_RULES).map((rule) => [`gate-without-${rule}`, switchingOff(rule)]),
]);
