import type { ApiRequest } from "../../../shared/google/http/transport.ts";
import { MINUTE } from "../../../shared/time/duration.ts";
import type { SentCommand } from "../subject.ts";
import type { Scene, Watch } from "./watch.ts";

/** A call that was decided just before the pause may still be on its way. */
const IN_FLIGHT_MS = MINUTE;
/** Calls that no rollback and no override needs. */
const HELD_BACK = /\/(setNamedPorts|createInstances|\w+PerInstanceConfigs)$/;

/** A paused group gets no new ports, named VMs or configs. */
export class PauseWatch implements Watch {
  private readonly scene: Scene;
  private pausedAt: number | undefined;

  constructor(scene: Scene) {
    this.scene = scene;
  }

  accepted({ command }: SentCommand, time: number): void {
    if (command.type === "group.pause") this.pausedAt ??= time;
    if (command.type === "group.resume") this.pausedAt = undefined;
  }

  called({ path }: ApiRequest, time: number): void {
    const { subject, violate } = this.scene;
    // A group that is made again after a delete starts unpaused.
    if (subject.hasAccepted("group.delete") || time < (this.pausedAt ?? Infinity) + IN_FLIGHT_MS) return;
    if (HELD_BACK.test(path)) violate("a pause holds", `${path} was called`);
  }
}
