import type { VmLogEntry, VmTruth } from "../../../sandbox/compute/types.ts";
import type { Order, Scene, Watch } from "./watch.ts";

interface History {
  /** The template and setting with which the VM last booted. */
  bootedWith?: string;
  goingDownFor?: "drover" | "other";
  /** Restarts that Drover ordered and that changed nothing. */
  idleRestarts: number;
  /** Changes that Drover could not know were empty: someone else made them first, or undid them. */
  excuses: number;
}

/** A restart that Drover orders must give the VM a new template or setting, or answer a `rollout.restart`. */
export class RestartWatch implements Watch {
  private readonly scene: Scene;
  private readonly histories = new Map<string, History>();

  constructor(scene: Scene) {
    this.scene = scene;
  }

  excuse(name: string): void {
    this.historyOf(name).excuses += 1;
  }

  happened({ vm, kind }: VmLogEntry, order: Order | undefined): void {
    if (kind === "restarted" || kind === "recreated") this.historyOf(vm).goingDownFor = order ? "drover" : "other";
  }

  changed(name: string, vm: VmTruth | undefined): void {
    if (!vm) this.histories.delete(name);
    if (vm?.status !== "STAGING") return;
    const history = this.historyOf(name);
    const bootedWith = `${vm.template} and setting ${vm.metadata.setting}`;
    const isSame = bootedWith === history.bootedWith;
    if (history.goingDownFor === "other" && !isSame) history.excuses += 1;
    if (history.goingDownFor === "drover" && isSame) history.idleRestarts += 1;
    Object.assign(history, { bootedWith, goingDownFor: undefined });

    const asked = this.scene.subject.sent.filter(({ command }) => command.type === "rollout.restart").length;
    if (history.idleRestarts > asked + history.excuses) {
      this.scene.violate("no VM restarts twice for one change", `${name} booted again with ${bootedWith}`);
    }
  }

  private historyOf(name: string): History {
    const history = this.histories.get(name) ?? { idleRestarts: 0, excuses: 0 };
    this.histories.set(name, history);
    return history;
  }
}
