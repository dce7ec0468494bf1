import { omit } from "../../../sandbox/compute/core/json.ts";
import { permits } from "../asked.ts";
import type { Call, Scene, Watch } from "./watch.ts";

/** All that a halt or a rollback may set. */
const STEERING = ["versions", "updatePolicy", "fingerprint"];
const FOR_SIZE = [
  "resize",
  "stopInstances",
  "suspendInstances",
  "startInstances",
  "resumeInstances",
  "deleteInstances",
];
const BOUNDS = ["mode", "minNumReplicas", "maxNumReplicas"];

/** A paused group, or one that Drover may not update, gets only what a halt, a rollback or an override needs. */
export class PauseWatch implements Watch {
  /** Setting up a group is part of creating it. */
  private createdAt: number | undefined;

  constructor(private readonly scene: Scene) {}

  called(call: Call): void {
    const { subject, violate } = this.scene;
    const { verb, asked, body } = call;
    const what = `${verb} ${JSON.stringify(body)} was called`;
    if (verb === "insert") this.createdAt = call.decidedAt;
    if (asked.ending === "orphan") return;
    if (asked.paused && !this.passesPause(call)) violate("a pause holds", what);
    const isCreating = this.createdAt !== undefined && (this.createdAt >= subject.rest.at || !subject.lately[0]?.spec);
    const creates =
      verb === "insert" ||
      (verb.endsWith("Template") && !this.scene.live.manager && !asked.ending && !permits(asked, "Update"));
    const isPermitted = creates ? permits(asked, "Create") : permits(asked, "Update") || isCreating || asked.ending;
    const isHalt = steers(call) && subject.lately.some((one) => permits(one, "Update"));
    if (!isPermitted && !isHalt) violate("the policies hold", what);
  }

  private passesPause(call: Call): boolean {
    const { verb, body } = call;
    const { latestCommands, lately, rest } = this.scene.subject;
    const hasAccepted = (pattern: RegExp): boolean => latestCommands.some(({ type }) => pattern.test(type));
    const policy = Object.keys(body.autoscalingPolicy ?? {});
    const setsBounds =
      verb === "patchAutoscaler" &&
      Object.keys(omit(body, ["name"])).length === 1 &&
      policy.every((key) => BOUNDS.includes(key));
    if (setsBounds || FOR_SIZE.includes(verb))
      return hasAccepted(/^schedule\./) || (lately[0]?.override?.until ?? 0) > rest.at;
    if (verb === "applyUpdatesToInstances") return hasAccepted(/abort|undo/);
    return steers(call);
  }
}

function steers({ verb, body }: Call): boolean {
  return verb === "patch" && Object.keys(body).every((field) => STEERING.includes(field));
}
