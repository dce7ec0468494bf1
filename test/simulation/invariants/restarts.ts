import type { VmLogEntry, VmTruth } from "../../../sandbox/compute/core/types.ts";
import { type SentCommand, templateIn } from "../subject.ts";
import type { Order, Scene, Watch } from "./watch.ts";

interface History {
  /** The VM as it last booted. */
  booted?: VmTruth;
  goingDownFor?: "drover" | "other";
  /** The template that it went down for. A rollback may overtake that before the VM boots. */
  boundFor?: string;
  /** Restarts that Drover ordered and that changed nothing. */
  idleRestarts: number;
  /** Each template that Drover has moved it to. */
  movedTo: string[];
  /** Changes that someone else made to it, which can leave an order empty or undo one. */
  excuses: number;
}

/** One release, one more for each retry or undo, and one rollback from each other template that was asked for. */
function reasonsToRun(template: string, sent: SentCommand[]): number {
  const since = sent.slice(sent.findIndex((one) => templateIn(one) === template));
  const others = new Set(since.map(templateIn).filter((other) => other && other !== template));
  return 1 + others.size + since.filter(({ command }) => /retry|undo|delete/.test(command.type)).length;
}

/**
 * A restart that Drover orders must give the VM a new template or setting, or answer a `rollout.restart`.
 * A VM moves to a template no more often than the commands call for.
 */
export class RestartWatch implements Watch {
  private readonly scene: Scene;
  private readonly histories = new Map<string, History>();

  constructor(scene: Scene) {
    this.scene = scene;
  }

  excuse(name: string): void {
    this.historyOf(name).excuses += 1;
  }

  happened({ vm, kind, template }: VmLogEntry, order: Order | undefined): void {
    if (kind !== "restarted" && kind !== "recreated") return;
    Object.assign(this.historyOf(vm), { goingDownFor: order ? "drover" : "other", boundFor: template });
  }

  changed(name: string, vm: VmTruth | undefined): void {
    if (!vm) this.histories.delete(name);
    if (vm?.status !== "STAGING") return;
    const history = this.historyOf(name);
    const { booted, goingDownFor, boundFor } = history;
    Object.assign(history, { booted: vm, goingDownFor: undefined });
    const hasMoved = vm.template !== booted?.template;
    const isSame = !hasMoved && vm.metadata.setting === booted?.metadata.setting;
    if (goingDownFor === "other" && !isSame) history.excuses += 1;
    if (goingDownFor !== "drover") return;
    if (isSame && boundFor === vm.template) history.idleRestarts += 1;
    if (hasMoved) history.movedTo.push(vm.template);

    const { subject, violate } = this.scene;
    const asked = subject.sent.filter(({ command }) => command.type === "rollout.restart").length;
    if (history.idleRestarts > asked + history.excuses) {
      violate("no VM restarts twice for one change", `${name} booted again, on ${vm.template} with the same setting`);
    }
    const moves = history.movedTo.filter((template) => template === vm.template).length;
    if (moves > reasonsToRun(vm.template, subject.sent) + history.excuses) {
      violate("no VM restarts twice for one change", `${name} was moved to ${vm.template} ${moves} times`);
    }
  }

  private historyOf(name: string): History {
    const history = this.histories.get(name) ?? { idleRestarts: 0, movedTo: [], excuses: 0 };
    this.histories.set(name, history);
    return history;
  }
}
