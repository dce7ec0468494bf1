import type { UpdaterMove, VmLogEntry, VmTruth } from "../../../sandbox/compute/core/types.ts";
import { canonicalJson, sameJson } from "../../../shared/model/digest.ts";
import { MINUTE } from "../../../shared/time/duration.ts";
import type { Asked } from "../asked.ts";
import type { Edit } from "../histories/history.ts";
import { awake } from "../live.ts";
import type { Subject } from "../subject.ts";
import { COLLEAGUES_TEMPLATE, TEMPLATE_NAME } from "../templates.ts";
import { namedBy } from "./named-restarts.ts";
import { type Call, isOrder, type Scene, type Watch } from "./watch.ts";

/** Its own operation, and one of Drover's that it may wait for. */
const OVERTAKES_WITHIN_MS = 3 * MINUTE;

interface History {
  /** The VM as it last booted. */
  booted?: VmTruth;
  goingDownFor?: "drover" | "other";
  /** The template and all-instances config that it went down for. Either may be taken back before the VM boots. */
  boundFor?: string;
  /** Restarts that Drover ordered and that changed nothing. */
  idleRestarts: number;
  /** Those of them that made a new machine. */
  idleReplacements: number;
  goingDownAs?: VmLogEntry["kind"];
  /** Each template that Drover has moved it to. */
  movedTo: string[];
  /** Changes that someone else made to it, which can leave an order empty or undo one. */
  excuses: number;
  /** Templates on trial that it was taken back from when only canaries were left. It goes to each a second time. */
  spared: Set<string>;
}

const shown = (vm: VmTruth | undefined): unknown => [vm?.template, vm?.metadata, vm?.labels, vm?.disks];

/**
 * One release, one more for each retry or undo, and one rollback from each other template that was asked for. A template
 * that the group was found with is there to go back to before any command names it.
 */
function reasonsToRun(template: string, timeline: Asked[], wasFound: boolean): number {
  const texts = timeline.map(({ by }) => JSON.stringify(by?.command ?? {}));
  const firstNamed = texts.findIndex((text) => text.includes(`"${template}"`));
  const since = texts.slice(wasFound ? 0 : Math.max(0, firstNamed));
  const named = since.flatMap((text) => text.match(TEMPLATE_NAME) ?? []);
  const changes = named.filter((name, index) => name !== template && name !== named[index - 1]).length;
  const releases = timeline.filter(
    (asked, index) => index >= texts.length - since.length && asked.releases > (timeline[index - 1]?.releases ?? 0),
  ).length;
  return 1 + changes + releases + since.filter((text) => /rollout\.(retry|undo)|group\.delete/.test(text)).length;
}

/** Changes that are a reason to restart a VM, and that its template, metadata, labels and disks do not show. */
function unseenChanges(vm: string, { timeline, wasAdopted }: Subject): number {
  const states = timeline.map(({ instances, spec }) =>
    canonicalJson([
      { ...instances[vm]?.preservedState, metadata: undefined },
      spec?.manager?.allInstancesConfig?.properties?.exposeHostTopology,
    ]),
  );
  return states.filter((state, index) => index > (wasAdopted ? 0 : 1) && state !== states[index - 1]).length;
}

/**
 * A restart that Drover orders must give the VM something new, or answer a command for all VMs or for that one.
 * A VM moves to a template no more often than the commands call for.
 */
export class RestartWatch implements Watch {
  private readonly histories = new Map<string, History>();
  private readonly foundWith = new Set<string>();

  constructor(private readonly scene: Scene) {}

  edited(edit: Edit): void {
    if (edit.kind === "config") this.historyOf(edit.vm).excuses += 1;
  }

  moved({ vm, from, to, action }: UpdaterMove): void {
    // A change with no boot, which `changed` does not see.
    if (from !== to && (action === "REFRESH" || action === "NONE")) this.historyOf(vm).excuses += 1;
  }

  happened(entry: VmLogEntry, call: Call | undefined): void {
    const { vm, kind, template } = entry;
    const history = this.historyOf(vm);
    // A refresh gives a VM something new with no boot, so a later restart is judged against that.
    if (kind === "refreshed") history.booted = undefined;
    if (kind !== "restarted" && kind !== "recreated") return;
    history.goingDownAs = kind;
    history.booted ??= this.scene.vms.get(vm);
    if (isOrder(entry, call) && this.wasOvertaken(call, template)) history.excuses += 1;
    const from = this.scene.vms.get(vm)?.template;
    if (from && this.restoresApproved(template, call)) history.spared.add(from);
    Object.assign(history, {
      goingDownFor: isOrder(entry, call) ? "drover" : "other",
      boundFor: this.target(template),
    });
  }

  changed(name: string, vm: VmTruth | undefined): void {
    if (!vm) this.histories.delete(name);
    else if (!this.scene.subject.asked.spec) this.foundWith.add(vm.intendedTemplate);
    if (vm?.status !== "STAGING") return;
    const history = this.historyOf(name);
    const { booted, goingDownFor, boundFor } = history;
    Object.assign(history, { booted: vm, goingDownFor: undefined });
    const isSame = sameJson(shown(vm), shown(booted));
    if (goingDownFor === "other" && !isSame) history.excuses += 1;
    if (goingDownFor !== "drover") return;
    const isIdle = isSame && boundFor === this.target(vm.template);
    if (isIdle) history.idleRestarts += 1;
    if (isIdle && history.goingDownAs === "recreated") history.idleReplacements += 1;
    if (vm.template !== booted?.template) history.movedTo.push(vm.template);

    const { subject, violate } = this.scene;
    const { timeline } = subject;
    const asked = timeline.filter(({ by }) => by?.command.type === "rollout.restart").length;
    // A stale read can show the group with a template that it has just given up.
    const misled = Number(this.scene.run.hasStaleReads);
    const reasons = asked + misled + history.excuses + unseenChanges(name, subject);
    const named = (type: Parameters<typeof namedBy>[1]): number =>
      timeline.filter(({ by }) => namedBy(by, type).includes(name)).length;
    if (history.idleRestarts > reasons + named("instance.restart") + named("instance.replace")) {
      violate("no VM restarts twice for one change", `${name} booted again on ${vm.template}, with nothing new`);
    }
    if (history.idleReplacements > reasons + named("instance.replace")) {
      violate("no VM restarts twice for one change", `${name} was replaced on ${vm.template}, with nothing new`);
    }
    const moves = history.movedTo.filter((template) => template === vm.template).length;
    const calledFor = reasonsToRun(vm.template, timeline, this.foundWith.has(vm.template));
    if (moves > calledFor + history.excuses + history.spared.size) {
      violate("no VM restarts twice for one change", `${name} was moved to ${vm.template} ${moves} times`);
    }
  }

  private target(template: string): string {
    return canonicalJson([template, this.scene.live.manager?.allInstancesConfig?.properties]);
  }

  /** An order cannot name a template, and a colleague's reached the group after Drover had read it. */
  private wasOvertaken({ look }: Call, template: string): boolean {
    const since = (look?.at ?? Infinity) - OVERTAKES_WITHIN_MS;
    return template === COLLEAGUES_TEMPLATE && this.scene.subject.wasEditedSince(since, "template");
  }

  /** While another template is asked for, no approved VM runs or ran when the call was decided, and this template makes one. */
  private restoresApproved(template: string, call: Call | undefined): boolean {
    const { approved, vms, subject } = this.scene;
    const isReleasing = subject.asked.template !== template;
    const lacksApproved = (some: Iterable<VmTruth>): boolean => !awake(some).some((vm) => approved.has(vm.template));
    return (
      isReleasing &&
      approved.has(template) &&
      [vms.values(), call?.look?.vms].some((some) => some && lacksApproved(some))
    );
  }

  private historyOf(name: string): History {
    const history = this.histories.get(name) ?? {
      idleRestarts: 0,
      idleReplacements: 0,
      movedTo: [],
      excuses: 0,
      spared: new Set(),
    };
    this.histories.set(name, history);
    return history;
  }
}
