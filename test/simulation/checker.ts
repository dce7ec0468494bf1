import type { Answer, VmChange } from "../../sandbox/compute/core/types.ts";
import { describeGroup } from "../../shared/decide/views/describe.ts";
import type { ApiRequest } from "../../shared/google/http/transport.ts";
import { nameOf } from "../../shared/manifest/links.ts";
import type { ManagedInstance, Operation } from "../../shared/model/compute.ts";
import type { CloudEvent } from "../../shared/model/events.ts";
import type { WebhookBody } from "../../shared/model/probes.ts";
import type { Receipt } from "../../shared/model/receipt.ts";
import type { GroupRecord } from "../../shared/model/record.ts";
import { MINUTE } from "../../shared/time/duration.ts";
import { isMutation } from "./faulty-ports.ts";
import { BudgetWatch } from "./invariants/budget.ts";
import { DestructionWatch } from "./invariants/destruction.ts";
import { DrainWatch } from "./invariants/drain.ts";
import { EventLedger } from "./invariants/events.ts";
import { ExposureWatch } from "./invariants/exposure.ts";
import { PauseWatch } from "./invariants/pause.ts";
import { RestartWatch } from "./invariants/restarts.ts";
import type { Order, Scene, Watch } from "./invariants/watch.ts";
import { InjectedError, type Invocation } from "./invocation.ts";
import type { Run } from "./run.ts";
import type { Subject } from "./subject.ts";
import { type Invariant, Violation } from "./violation.ts";

interface Watched {
  scene: Scene;
  orders: Map<string, Order>;
  watches: {
    restarts: RestartWatch;
    exposure: ExposureWatch;
    drain: DrainWatch;
    destruction: DestructionWatch;
  } & Record<string, Watch>;
  isDeleting?: boolean;
  lastMutation?: { call: string; operation: Operation & { selfLink: string } };
}

const isUp = ({ instanceStatus, currentAction, instanceHealth }: ManagedInstance): boolean =>
  instanceStatus === "RUNNING" &&
  ["NONE", "VERIFYING", "REFRESHING"].includes(currentAction ?? "") &&
  instanceHealth?.[0]?.detailedHealthState === "HEALTHY";

/** Sees all that crosses a port and all that happens to a VM, and holds them to the invariants as they happen. */
export class Checker {
  readonly events = new EventLedger((invariant, detail) => this.violate(invariant, detail));
  /** When Drover last sent a mutation, or anything happened to a VM. */
  lastChange = { at: 0, what: "" };

  private readonly run: Run;
  private readonly groups = new Map<string, Watched>();
  private violation: Violation | undefined;
  private readonly deletionsSeen = new Set<string>();
  private logged = 0;

  constructor(run: Run) {
    this.run = run;
  }

  watch(subject: Subject): void {
    const scene: Scene = {
      subject,
      vms: new Map(),
      deletedByHand: new Set(),
      violate: (invariant, detail) => this.violate(invariant, detail),
    };
    const watches = {
      budget: new BudgetWatch(scene),
      destruction: new DestructionWatch(scene),
      drain: new DrainWatch(scene),
      exposure: new ExposureWatch(scene),
      pause: new PauseWatch(scene),
      restarts: new RestartWatch(scene),
    };
    this.groups.set(subject.key, { scene, watches, orders: new Map() });
  }

  /** Throws the first violation. Listeners only note it, since a handler or the simulator might catch it. */
  review(): void {
    if (this.violation) throw this.violation;
  }

  vmChanged({ group, vm, state, time }: VmChange): void {
    this.readVmLog();
    const watched = this.groups.get(group);
    if (!watched) return;
    if (state?.healthy !== watched.scene.vms.get(vm)?.healthy) {
      this.run.trace(() => `  vm ${vm} is ${state ? `${state.healthy ? "up" : "down"} (${state.template})` : "gone"}`);
    }
    if (state?.status === "RUNNING" && watched.scene.vms.get(vm)?.status !== "RUNNING") {
      watched.scene.subject.bootedAt.set(vm, time);
    }
    if (state && !watched.scene.vms.has(vm)) watched.scene.deletedByHand.delete(vm);
    if (state) watched.scene.vms.set(vm, state);
    else watched.scene.vms.delete(vm);
    for (const watch of Object.values<Watch>(watched.watches)) watch.changed?.(vm, state, time);
    if (!state) this.checkDeletions();
  }

  /** Comes before the simulator sees the request, since VMs may go down while it answers. */
  arriving(invocation: Invocation, request: ApiRequest): void {
    if (!isMutation(request)) return;
    const watched = this.targetOf(request);
    // The group's own deletion takes every VM at once, and is no order by name.
    watched.isDeleting = request.method === "DELETE" && request.path.includes("/instanceGroupManagers/");
    for (const watch of Object.values<Watch>(watched.watches)) watch.called?.(request, this.run.scheduler.now);
    const down = invocation.sawDown.get(watched.scene.subject.key);
    const { instances = [] } = (request.body ?? {}) as { instances?: unknown[] };
    for (const name of instances.filter((link) => typeof link === "string").map(nameOf)) {
      if (down) watched.orders.set(name, { sawDown: (vm) => down.has(vm) });
      else this.violate("the disruption budget holds", `${name} was given an order without a look at the group`);
    }
  }

  answered(invocation: Invocation, request: ApiRequest, { status, body }: Answer): void {
    if (status === 200 && request.path.endsWith("/listManagedInstances")) {
      const { managedInstances = [] } = body as { managedInstances?: ManagedInstance[] };
      // A VM that warms up for the standby pool was never serving.
      const serving = managedInstances.filter(({ targetStatus }) => targetStatus !== "STOPPED");
      const down = serving.filter((vm) => !isUp(vm)).map(({ instance }) => nameOf(instance));
      const { subject, deletedByHand } = this.targetOf(request).scene;
      const listed = managedInstances.map(({ instance }) => nameOf(instance));
      const missing = [...deletedByHand].filter((name) => !listed.includes(name));
      invocation.sawDown.set(subject.key, new Set([...down, ...missing]));
    }
    if (!isMutation(request)) return;

    const { requestId = "", ...query } = request.query ?? {};
    const resource = request.path.split("/").slice(7).join("/");
    const call = `${request.method} ${resource} ${JSON.stringify([query, request.body])}`;
    const operation = status === 200 ? (body as Operation & { selfLink: string }) : undefined;
    this.noteChange(call);
    this.run.count("mutation");
    this.run.trace(() => `${invocation.name} CALLS ${call} ${requestId} -> ${operation?.name ?? JSON.stringify(body)}`);
    if (operation) this.checkNotRepeated(this.targetOf(request), call, operation);
  }

  saved(invocation: Invocation, record: GroupRecord, receipt: Receipt | undefined): void {
    this.events.saved(record);
    const watched = this.groups.get(record.group);
    if (watched) watched.scene.subject.record = record;
    if (watched && receipt?.accepted) this.noteAccepted(watched, receipt);
    if (receipt)
      this.run.trace(() => `${invocation.name} commits ${receipt.id}: ${receipt.reason}, ${receipt.message}`);
    this.run.trace(() => {
      const { live, calls, status } = record;
      const { rollout } = describeGroup(record).status;
      const stages = Object.entries(live.disrupted).map(([vm, { purpose, stage }]) => `${vm}:${purpose}:${stage}`);
      const rolling = rollout && `${rollout.template} ${rollout.phase} step ${rollout.step} ${rollout.reason}`;
      const parts = [status.activity, status.conditions[1]?.reason, rolling, stages.join(" "), calls.action?.summary];
      return `${invocation.name} saves ${nameOf(record.group)}: ${parts.filter(Boolean).join("; ")}`;
    });
  }

  published(events: CloudEvent[]): void {
    for (const event of events) {
      if (!this.events.arrived(event, this.groups.get(event.subject)?.scene.subject)) continue;
      this.run.count(event.type);
      this.run.trace(() => `EVENT ${event.id} ${event.type} ${event.data.reason}: ${event.data.message}`);
    }
  }

  hookAnswered(question: WebhookBody, status: number): void {
    const watched = this.groups.get(question.group);
    if (watched && status === 409) watched.scene.subject.hadIllHealth = true;
    if (status === 200) watched?.watches.drain.hookPassed(question);
  }

  threw(invocation: Invocation, error: unknown): void {
    this.run.trace(() => `${invocation.name} throws: ${error}`);
    const isFromPort = error instanceof InjectedError || /^(ComputeError|ContentionError)$/.test((error as Error).name);
    if (!isFromPort) this.violate("a handler throws only when a port fails", String((error as Error).stack));
  }

  configEditedFromOutside({ key }: Subject, vm: string): void {
    this.groups.get(key)?.watches.restarts.excuse(vm);
  }

  deletedFromOutside({ key }: Subject, vm: string): void {
    this.groups.get(key)?.scene.deletedByHand.add(vm);
  }

  resizedFromOutside({ key }: Subject): void {
    const watched = this.groups.get(key);
    if (watched) watched.watches.exposure.outsideResizeUntil = this.run.scheduler.now + 3 * MINUTE;
  }

  private targetOf({ path, query, body }: ApiRequest): Watched {
    const names = [...path.split("/"), query?.autoscaler, (body as { name?: string } | undefined)?.name];
    const watched = [...this.groups.values()].find(({ scene }) => names.includes(scene.subject.shape.name));
    if (!watched) throw new Error(`Drover called ${path}, which is none of its groups`);
    return watched;
  }

  private violate(invariant: Invariant, detail: string): void {
    this.run.trace(() => `VIOLATION ${invariant}: ${detail}`);
    this.violation ??= new Violation(invariant, detail);
  }

  private noteAccepted({ scene: { subject }, watches }: Watched, { id, message }: Receipt): void {
    const sent = subject.sent.find(({ command }) => command.id === id);
    if (!sent) return;
    subject.accepted.push({ ...sent, answer: message });
    for (const watch of Object.values<Watch>(watches)) watch.accepted?.(sent, this.run.scheduler.now);
  }

  private noteChange(what: string): void {
    this.lastChange = { at: this.run.scheduler.now, what };
  }

  private readVmLog(): void {
    for (const entry of this.run.simulator.vmLog.slice(this.logged)) {
      this.logged += 1;
      const what = `${entry.vm} ${entry.kind} (${entry.template}) by ${entry.cause}`;
      this.noteChange(what);
      this.run.trace(() => `  vm ${what}`);
      const watched = this.groups.get(entry.group);
      const wasNotOrdered =
        entry.kind === "deleted" && (watched?.isDeleting || watched?.scene.deletedByHand.has(entry.vm));
      const order = entry.cause === "api" && !wasNotOrdered ? watched?.orders.get(entry.vm) : undefined;
      for (const watch of Object.values(watched?.watches ?? {})) watch.happened?.(entry, order);
    }
  }

  /** A repeat with the same `requestId` returns the first operation, so it is not a second change. */
  private checkNotRepeated(watched: Watched, call: string, operation: Operation & { selfLink: string }): void {
    const last = watched.lastMutation;
    watched.lastMutation = { call, operation };
    if (last?.call !== call || last.operation.name === operation.name) return;
    const { status, body } = this.run.simulator.peek({
      method: "GET",
      path: new URL(last.operation.selfLink).pathname,
    });
    if (status === 200 && (body as Operation).status !== "DONE") {
      this.violate("no change is sent twice", `${call} began a second operation while the first was running`);
    }
  }

  private checkDeletions(): void {
    const { deletedDisks, deletedAddresses } = this.run.simulator;
    for (const deleted of [...deletedDisks, ...deletedAddresses]) {
      const key = `${deleted.name} ${deleted.time}`;
      if (this.deletionsSeen.has(key)) continue;
      this.deletionsSeen.add(key);
      for (const { watches } of this.groups.values()) watches.destruction.stateDeleted(deleted.name);
    }
  }
}
