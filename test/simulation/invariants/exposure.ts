import type { VmLogEntry, VmTruth } from "../../../sandbox/compute/core/types.ts";
import type { ApiRequest } from "../../../shared/google/http/transport.ts";
import { nameOf } from "../../../shared/manifest/links.ts";
import type { Manager } from "../../../shared/model/compute.ts";
import { COLLEAGUES_TEMPLATE, isBad, templateIn } from "../subject.ts";
import type { Scene, Watch } from "./watch.ts";

/**
 * A bad template never passes the first step, nor a good one an unapproved gate, so it may be on no more VMs than that
 * step names. A VM that Google repairs or adds takes the group's template of that moment, which is not Drover's order.
 */
export class ExposureWatch implements Watch {
  /** Until then, a new VM may be the work of a colleague's resize. */
  outsideResizeUntil = 0;
  private readonly scene: Scene;
  /** The held template that Drover or its updater put on each VM. */
  private readonly exposed = new Map<string, string>();

  /** Members that a colleague's resize added, until they are created. */
  private readonly addedFromOutside = new Set<string>();
  /** Templates that no release brought. */
  private readonly trusted = new Set([COLLEAGUES_TEMPLATE]);
  private readonly members = new Set<string>();

  constructor(scene: Scene) {
    this.scene = scene;
  }

  happened({ vm, kind, template, cause }: VmLogEntry): void {
    if (kind === "deleted" || this.exposed.get(vm) !== template) this.exposed.delete(vm);
    const isOutside = cause === "autohealing" || cause === "autoscaler" || this.addedFromOutside.delete(vm);
    const isNewTemplate = kind === "created" || this.scene.vms.get(vm)?.template !== template;
    if (!this.isHeld(template) || kind === "deleted" || isOutside || !isNewTemplate) return;
    this.exposed.set(vm, template);
    const reached = [...this.exposed].filter(([, other]) => other === template).map(([name]) => name);
    if (reached.length > this.scene.subject.shape.canary) {
      const invariant = isBad(template) ? "a bad template stays within its step" : "a gate holds";
      this.scene.violate(invariant, `${template} is on ${reached.join(", ")}`);
    }
  }

  changed(name: string, vm: VmTruth | undefined, time: number): void {
    if (!this.members.has(name) && time < this.outsideResizeUntil) this.addedFromOutside.add(name);
    this.members.add(name);
    if (!vm) this.exposed.delete(name);
  }

  called({ method, path, body }: ApiRequest): void {
    if (method !== "POST" || !path.endsWith("/instanceGroupManagers")) return;
    for (const { instanceTemplate } of (body as Manager).versions ?? []) this.trusted.add(nameOf(instanceTemplate));
  }

  private isHeld(template: string): boolean {
    const { subject } = this.scene;
    if (isBad(template)) return true;
    const isGated = subject.shape.rollout.steps?.some((step) => "approve" in step);
    if (!isGated || this.trusted.has(template) || subject.hasAccepted("group.delete")) return false;
    const askedAt = subject.accepted.findIndex((sent) => templateIn(sent) === template);
    return !subject.accepted.slice(askedAt).some(({ command }) => command.type === "rollout.promote");
  }
}
