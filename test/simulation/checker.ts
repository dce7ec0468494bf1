import { omit, valueAt } from "../../sandbox/compute/core/json.ts";
import type { Answer, UpdaterMove, VmChange, VmLogEntry } from "../../sandbox/compute/core/types.ts";
import { describeGroup } from "../../shared/decide/views/describe.ts";
import type { ApiRequest } from "../../shared/google/http/transport.ts";
import { nameOf } from "../../shared/manifest/links.ts";
import type { ManagedInstance, Operation } from "../../shared/model/compute.ts";
import type { CloudEvent } from "../../shared/model/events.ts";
import type { WebhookBody } from "../../shared/model/probes.ts";
import type { Receipt } from "../../shared/model/receipt.ts";
import type { GroupRecord } from "../../shared/model/record.ts";
import { Elections, type Upset } from "../support/elections.ts";
import { isMutation } from "./faulty-ports.ts";
import type { Edit } from "./histories/history.ts";
import { leavesOfCommand } from "./histories/schema.ts";
import { BackoffWatch } from "./invariants/backoff.ts";
import { BudgetWatch } from "./invariants/budget.ts";
import { DestructionWatch } from "./invariants/destruction.ts";
import { DrainWatch } from "./invariants/drain.ts";
import { mayFailIfGood } from "./invariants/events.ts";
import { ExposureWatch } from "./invariants/exposure.ts";
import { HaltWatch } from "./invariants/halt.ts";
import { LeaderWatch } from "./invariants/leader.ts";
import { NamedRestartWatch } from "./invariants/named-restarts.ts";
import { OutcomeWatch } from "./invariants/outcomes.ts";
import { PauseWatch } from "./invariants/pause.ts";
import { PreservationWatch } from "./invariants/preservation.ts";
import { RemovalWatch } from "./invariants/removal.ts";
import { RestartWatch } from "./invariants/restarts.ts";
import { StatusWatch } from "./invariants/status.ts";
import { TemplateWatch } from "./invariants/templates.ts";
import { UpdaterWatch } from "./invariants/updater.ts";
import type { Call, Look, Scene, Watch } from "./invariants/watch.ts";
import { WindowWatch } from "./invariants/windows.ts";
import type { Invocation } from "./invocation.ts";
import { Live } from "./live.ts";
import { Referee } from "./referee.ts";
import type { Subject } from "./subject.ts";
import { COLLEAGUES_TEMPLATE, stemOf } from "./templates.ts";

const WATCHES = [
  BackoffWatch,
  BudgetWatch,
  DestructionWatch,
  DrainWatch,
  ExposureWatch,
  HaltWatch,
  LeaderWatch,
  NamedRestartWatch,
  OutcomeWatch,
  PauseWatch,
  PreservationWatch,
  RemovalWatch,
  RestartWatch,
  StatusWatch,
  TemplateWatch,
  UpdaterWatch,
  WindowWatch,
];

interface Watched {
  scene: Scene;
  watches: Watch[];
  /** The last call that Compute took from Drover: for each VM that one named, for the size, and to delete the group. */
  orders: Map<string, Call>;
  /** For each VM that the updater has taken up or made, the call that set it going. It may delete the VM at any time before the next rest. */
  updates: Map<string, Call | undefined>;
  /** For each VM, the last patch when it joined the group. Its instance is made some seconds later. */
  joinedAfter: Map<string, Call | undefined>;
  resize?: Call;
  deletion?: Call;
  /** The call that Compute is answering at this moment. */
  arriving?: Call;
  lastMutation?: { call: string; operation: Operation & { selfLink: string } };
}

const isUp = ({ instanceStatus, currentAction, instanceHealth }: ManagedInstance): boolean =>
  instanceStatus === "RUNNING" &&
  ["NONE", "VERIFYING", "REFRESHING"].includes(currentAction ?? "") &&
  (instanceHealth?.[0]?.detailedHealthState ?? "HEALTHY") === "HEALTHY";

/** The name of the template that it makes or deletes. */
function templateOf({ method, path, body }: ApiRequest): string | undefined {
  if (!path.includes("/instanceTemplates")) return undefined;
  return method === "POST" ? (body as { name: string }).name : nameOf(path);
}

function verbOf({ method, path }: ApiRequest): string {
  if (path.includes("/instanceTemplates")) return method === "POST" ? "insertTemplate" : "deleteTemplate";
  const [collection, , custom] = path.split("/").slice(7);
  const verb = custom ?? { POST: "insert", PATCH: "patch", DELETE: "delete" }[method as string] ?? method;
  return collection === "autoscalers" ? `${verb}Autoscaler` : verb;
}

/** Sees all that crosses a port and all that happens to a VM, and holds them to the invariants as they happen. */
export class Checker extends Referee {
  /** When Drover last sent a mutation, or anything happened to a VM. */
  lastChange = { at: 0, what: "" };

  private readonly groups = new Map<string, Watched>();
  private readonly deletionsSeen = new Set<string>();
  private logged = 0;

  watch(subject: Subject): void {
    const scene: Scene = {
      run: this.run,
      subject,
      live: new Live(this.run.simulator, subject.id),
      vms: new Map(),
      cluster: new Elections({
        vms: () => [...scene.vms.values()],
        now: () => this.run.scheduler.now,
        pick: (names) => this.run.dice.pick(names),
      }),
      deletedByHand: new Set(),
      approved: new Set([COLLEAGUES_TEMPLATE]),
      failed: new Set(),
      violate: (invariant, detail) => this.violate(invariant, detail),
    };
    this.groups.set(subject.key, {
      scene,
      watches: WATCHES.map((Kind) => new Kind(scene)),
      orders: new Map(),
      updates: new Map(),
      joinedAfter: new Map(),
    });
  }

  get scenes(): Scene[] {
    return [...this.groups.values()].map(({ scene }) => scene);
  }

  vmChanged({ group, vm, state }: VmChange): void {
    this.readVmLog();
    const watched = this.groups.get(group);
    if (!watched) return;
    const { scene, watches } = watched;
    if (state?.healthy !== scene.vms.get(vm)?.healthy) {
      this.run.trace(() => `  vm ${vm} is ${state ? `${state.healthy ? "up" : "down"} (${state.template})` : "gone"}`);
    }
    if (state && !scene.vms.has(vm)) {
      scene.deletedByHand.delete(vm);
      watched.joinedAfter.set(vm, latestPatch(watched));
    }
    if (state && !scene.subject.asked.spec) scene.approved.add(state.intendedTemplate);
    if (state) scene.vms.set(vm, state);
    else scene.vms.delete(vm);
    if (scene.cluster.leaders.includes(vm) || !state?.healthy) scene.cluster.noteLosses();
    for (const watch of watches) watch.changed?.(vm, state);
    if (!state || state.status === "STAGING") this.checkDeletions();
  }

  updaterMoved(move: UpdaterMove): void {
    this.run.trace(() => `  the updater takes ${move.vm} from ${move.from} to ${move.to} by ${move.action}`);
    const watched = this.groups.get(move.group);
    watched?.updates.set(move.vm, latestPatch(watched));
    for (const watch of watched?.watches ?? []) watch.moved?.(move);
  }

  eachMinute(): void {
    for (const { watches } of this.groups.values()) for (const watch of watches) watch.eachMinute?.();
  }

  /** Comes before the simulator sees the request, since VMs may go down while it answers. */
  arriving(invocation: Invocation, request: ApiRequest): void {
    if (!isMutation(request)) return;
    const watched = this.targetOf(request);
    const { subject } = watched.scene;
    const body = (request.body ?? {}) as Call["body"];
    const links = Array.isArray(body.instances) ? body.instances.filter((link) => typeof link === "string") : [];
    const decision = invocation.decisions.get(subject.key) ?? {
      asked: subject.asked,
      decidedAt: this.run.scheduler.now,
    };
    const size = request.query?.size === undefined ? undefined : Number(request.query.size);
    const call = {
      ...decision,
      verb: verbOf(request),
      body,
      size,
      names: links.map(nameOf),
      template: templateOf(request),
    };
    for (const watch of watched.watches) watch.called?.(call);
    for (const name of call.names) watched.orders.set(name, call);
    if (call.verb === "resize") watched.resize = call;
    if (call.verb === "delete") watched.deletion = call;
    if (call.verb === "insert") watched.deletion = undefined;
    watched.arriving = call;
  }

  replied(invocation: Invocation, request: ApiRequest, { status, body }: Answer): void {
    if (status === 200 && request.path.endsWith("/listManagedInstances")) {
      const { scene } = this.targetOf(request);
      invocation.looks.set(scene.subject.key, this.lookAt(scene, body as { managedInstances?: ManagedInstance[] }));
    }
    if (!isMutation(request)) return;

    const { requestId = "", ...query } = request.query ?? {};
    const resource = request.path
      .split("/")
      .slice(request.path.includes("/global/") ? 6 : 7)
      .join("/");
    const call = `${request.method} ${resource} ${JSON.stringify([query, request.body])}`;
    const operation = status === 200 ? (body as Operation & { selfLink: string }) : undefined;
    this.noteChange(call);
    this.run.count("mutation");
    this.run.trace(() => `${invocation.name} CALLS ${call} ${requestId.slice(0, 8)} -> ${status}`);
    const watched = this.targetOf(request);
    if (operation) {
      this.checkNotRepeated(watched, call, operation);
      this.noteTaken(watched);
    }
    watched.arriving = undefined;
  }

  saved(invocation: Invocation, record: GroupRecord, receipt: Receipt | undefined): void {
    this.events.saved(record);
    const watched = this.groups.get(record.group);
    if (!watched) return;
    const { subject } = watched.scene;
    const look = receipt ? undefined : invocation.looks.get(subject.key);
    invocation.looks.delete(subject.key);
    if (receipt) this.receiptWritten(invocation, receipt);
    if (look) invocation.decisions.set(subject.key, { asked: subject.asked, decidedAt: this.run.scheduler.now, look });
    else invocation.decisions.delete(subject.key);
    if (this.run.isTraced && (!subject.record || describeRecord(subject.record) !== describeRecord(record))) {
      this.run.trace(() => `${invocation.name} saves ${nameOf(record.group)}: ${describeRecord(record)}`);
    }
    this.noteVerdicts(watched.scene, record);
    subject.record = record;
    for (const watch of watched.watches) watch.saved?.(record, look);
    if (look) this.noteRest(watched, record);
  }

  receiptWritten(invocation: Invocation, receipt: Receipt): void {
    this.run.trace(() => `${invocation.name} answers ${receipt.id}: ${receipt.reason}, ${receipt.message}`);
    for (const { scene, watches } of this.groups.values()) {
      const { subject } = scene;
      const sent = subject.sent.find(({ command }) => command.id === receipt.id);
      if (!sent || (receipt.group ?? subject.key) !== subject.key) continue;
      subject.receipts.set(receipt.id, receipt);
      this.run.count(receipt.accepted ? "command accepted" : `refused as ${receipt.reason}`);
      if (!receipt.accepted) continue;
      for (const leaf of leavesOfCommand(sent.command)) this.run.played.add(leaf);
      if (!subject.isManaged) for (const template of scene.live.templates) scene.approved.add(template);
      subject.accept(sent, receipt.message, this.run.scheduler.now);
      for (const watch of watches) watch.accepted?.(subject.asked);
    }
  }

  published(events: CloudEvent[]): void {
    for (const event of events) {
      const watched = this.groups.get(event.subject);
      if (!this.events.arrived(event, !!watched && mayFailIfGood(watched.scene, event))) continue;
      this.run.count(event.type);
      this.run.trace(() => `EVENT ${event.id} ${event.type} ${event.data.reason}: ${event.data.message}`);
      for (const watch of watched?.watches ?? []) watch.published?.(event);
    }
  }

  /** The cluster's own answer to a question about its leader. Throws where a VM would not answer. */
  askCluster(invocation: Invocation, question: WebhookBody): number {
    const watched = this.groups.get(question.group);
    if (!watched) throw new Error(`Drover asked about ${question.group}, which is none of its groups`);
    watched.scene.cluster.update();
    for (const watch of watched.watches) watch.hookCalled?.(question, invocation.looks.get(question.group));
    return watched.scene.cluster.answer(question);
  }

  upsetCluster(subject: Subject, upset: Upset, ms: number): void {
    const { key } = subject;
    subject.hadIllHealth ||= upset === "silent";
    this.run.noteFault(`cluster: ${upset}`, `${key} for ${ms / 1000}s`);
    this.groups.get(key)?.scene.cluster.disturb(upset, ms);
  }

  hookAnswered(question: WebhookBody, status: number): void {
    const watched = this.groups.get(question.group);
    if (watched && status === 409) watched.scene.subject.hadIllHealth = true;
    if (status === 200) for (const watch of watched?.watches ?? []) watch.hookPassed?.(question);
  }

  edited({ key }: Subject, edit: Edit): void {
    const watched = this.groups.get(key);
    if (!watched) return;
    if (edit.kind === "deleteVm") watched.scene.deletedByHand.add(edit.vm);
    if (edit.kind === "resize") watched.resize = undefined;
    if (edit.kind === "template" || edit.kind === "config") watched.scene.lastPatch = undefined;
    for (const watch of watched.watches) watch.edited?.(edit);
  }

  private lookAt(
    { vms, live, deletedByHand }: Scene,
    { managedInstances = [] }: { managedInstances?: ManagedInstance[] },
  ): Look {
    // A VM that warms up for the standby pool was never serving.
    const serving = managedInstances.filter(
      ({ targetStatus }) => targetStatus !== "STOPPED" && targetStatus !== "SUSPENDED",
    );
    const down = serving.filter((vm) => !isUp(vm)).map(({ instance }) => nameOf(instance));
    const listed = new Set(managedInstances.map(({ instance }) => nameOf(instance)));
    const missing = [...deletedByHand].filter((name) => !listed.has(name));
    const targetSize = live.manager?.targetSize ?? 0;
    const at = this.run.scheduler.now;
    return { at, vms: [...vms.values()], targetSize, down: new Set([...down, ...missing]), unheard: new Set() };
  }

  private targetOf(request: ApiRequest): Watched {
    const { path, query, body } = request;
    const names = [
      ...path.split("/"),
      stemOf(templateOf(request) ?? ""),
      query?.autoscaler,
      (body as { name?: string } | undefined)?.name,
    ];
    const watched = [...this.groups.values()].find(({ scene: { subject } }) =>
      names.some((name) => name === subject.id.name || name === `${subject.id.name}-scaler`),
    );
    if (!watched) throw new Error(`Drover called ${path}, which is none of its groups`);
    return watched;
  }

  /** A template that the group is made with, or given with no steps to take, needs no approval. */
  private noteTaken({ scene, arriving: call }: Watched): void {
    if (call?.verb !== "patch" && call?.verb !== "insert") return;
    if (call.verb === "patch" && !onlyHalts(call)) scene.lastPatch = call;
    if (call.verb === "patch" && call.asked.spec?.rollout) return;
    const versions = (call.body.versions ?? []) as { instanceTemplate: string }[];
    if (call.verb === "patch" && scene.subject.lately.some(({ spec }) => spec?.rollout) && versions.length > 1) return;
    for (const { instanceTemplate } of versions) scene.approved.add(nameOf(instanceTemplate));
  }

  /** The invariants hold each of these verdicts to the VMs as it is saved. */
  private noteVerdicts({ approved, failed }: Scene, { outbox, rollouts: { stable } }: GroupRecord): void {
    for (const { type, template = "", reason } of outbox.events) {
      if (type === "rollout.succeeded") approved.add(template);
      if (type === "rollout.failed" && reason !== "RollbackStalled") failed.add(template);
    }
    if (stable?.revision === 0) approved.add(nameOf(stable.template));
  }

  private noteRest(
    { scene: { subject, live }, lastMutation, updates }: Watched,
    { status, generation, calls }: GroupRecord,
  ): void {
    const isSettled = status.activity === "settled" && status.generation === generation && !calls.action;
    if (!isSettled || !live.manager?.status?.isStable || (lastMutation && this.isRunning(lastMutation.operation)))
      return;
    subject.rest = { at: status.observedAt ?? this.run.scheduler.now, index: subject.timeline.length - 1 };
    updates.clear();
    this.run.deployment.noteRest();
  }

  private noteChange(what: string): void {
    this.lastChange = { at: this.run.scheduler.now, what };
  }

  private readVmLog(): void {
    const { vmLog } = this.run.simulator;
    while (this.logged < vmLog.length) {
      const entry = vmLog[this.logged++] as VmLogEntry;
      const what = `${entry.vm} ${entry.kind} (${entry.template}) by ${entry.cause}`;
      const watched = this.groups.get(entry.group);
      if (entry.cause !== "autohealing" || watched?.scene.subject.isManaged) this.noteChange(what);
      this.run.trace(() => `  vm ${what}`);
      if (entry.cause === "updater" && entry.kind === "created")
        watched?.updates.set(entry.vm, watched.joinedAfter.get(entry.vm));
      for (const watch of watched?.watches ?? []) watch.happened?.(entry, watched && callBehind(watched, entry));
    }
  }

  private isRunning({ selfLink }: { selfLink: string }): boolean {
    const { status, body } = this.run.simulator.peek({ method: "GET", path: new URL(selfLink).pathname });
    return status === 200 && (body as Operation).status !== "DONE";
  }

  /** A repeat with the same `requestId` returns the first operation, so it is not a second change. */
  private checkNotRepeated(watched: Watched, call: string, operation: Operation & { selfLink: string }): void {
    const last = watched.lastMutation;
    watched.lastMutation = { call, operation };
    if (last?.call === call && last.operation.name !== operation.name && this.isRunning(last.operation)) {
      this.violate("no change is sent twice", `${call} began a second operation while the first was running`);
    }
  }

  private checkDeletions(): void {
    const { deletedDisks, deletedAddresses } = this.run.simulator;
    for (const deleted of [...deletedDisks, ...deletedAddresses]) {
      const key = `${deleted.name} ${deleted.time}`;
      if (this.deletionsSeen.has(key)) continue;
      this.deletionsSeen.add(key);
      for (const { watches } of this.groups.values()) for (const watch of watches) watch.stateDeleted?.(deleted.name);
    }
  }
}

function latestPatch({ arriving, scene }: Watched): Call | undefined {
  return arriving?.verb === "patch" ? arriving : scene.lastPatch;
}

/** It sets nothing going, so what the updater does next is still the work of the patch before. */
function onlyHalts({ body }: Call): boolean {
  const others = omit(body, ["fingerprint", "versions", "updatePolicy"]);
  return Object.keys(others).length === 0 && valueAt(body, "updatePolicy.type") === "OPPORTUNISTIC";
}

/** The updater carries out a colleague's template, and this patch neither turned it on nor gave it work. */
function isBesideColleaguesUpdate({ body }: Call, { live }: Scene): boolean {
  const setsGoing =
    valueAt(body, "updatePolicy.type") === "PROACTIVE" || "versions" in body || "allInstancesConfig" in body;
  return !setsGoing && live.templates.includes(COLLEAGUES_TEMPLATE);
}

function callBehind(
  { scene, orders, updates, resize, deletion }: Watched,
  { vm, kind, cause }: VmLogEntry,
): Call | undefined {
  if (cause === "updater") {
    const patch = kind === "deleted" && updates.has(vm) ? updates.get(vm) : scene.lastPatch;
    return patch && isBesideColleaguesUpdate(patch, scene) ? undefined : patch;
  }
  if (cause === "resize") return scene.vms.get(vm)?.pool === "running" ? resize : scene.lastPatch;
  if (cause !== "api" || (kind === "deleted" && scene.deletedByHand.has(vm))) return undefined;
  return kind === "deleted" && !scene.live.manager?.targetSize && deletion ? deletion : orders.get(vm);
}

function describeRecord(record: GroupRecord): string {
  const { live, calls, status } = record;
  const { rollout } = describeGroup(record).status;
  const stages = Object.entries(live.disrupted).map(([vm, { purpose, stage }]) => `${vm}:${purpose}:${stage}`);
  const rolling = rollout && `${rollout.template} ${rollout.phase} step ${rollout.step} ${rollout.reason}`;
  const [, synced] = status.conditions;
  const parts = [
    status.activity,
    `${synced?.reason} (${synced?.message})`,
    rolling,
    stages.join(" "),
    calls.action?.summary,
  ];
  return parts.filter(Boolean).join("; ");
}
