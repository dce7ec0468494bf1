import type { UpdaterMove, VmLogEntry } from "../../../sandbox/compute/core/types.ts";
import { MINUTE, SECOND } from "../../../shared/time/duration.ts";
import { type Asked, isFrozen, permits } from "../asked.ts";
import { EDIT_LANDS_WITHIN_MS } from "../colleague.ts";
import { namedBy } from "./named-restarts.ts";
import { type Call, isOrder, type Scene, type Watch } from "./watch.ts";

const CLOCKS_DIFFER_BY_MS = 6 * SECOND;
/** For the timer, a call that is in flight, and the halt's own. */
const HALT_LANDS_WITHIN_MS = 5 * MINUTE;

export const hasRollout = (asked: Asked): boolean => !!asked.spec?.rollout && permits(asked, "Update") && !asked.ending;

const isFrozenAround = (asked: Asked, time: number): boolean =>
  [-1, 1].every((side) => isFrozen(asked, time + side * CLOCKS_DIFFER_BY_MS));

/** In a group with `rollout`, the updater replaces a VM only to change its template, and in a freeze only to go back. */
export class UpdaterWatch implements Watch {
  constructor(private readonly scene: Scene) {}

  /** Google gives it to every VM that is made or updated, so in a proactive group it is a release. */
  called({ verb, body, asked, decidedAt }: Call): void {
    const isProactive = asked.spec?.manager?.updatePolicy?.type === "PROACTIVE" && !asked.spec.management?.initOnly;
    const isGuarded = hasRollout(asked) && isProactive;
    if (verb === "patch" && body.allInstancesConfig && isGuarded && isFrozenAround(asked, decidedAt)) {
      this.scene.violate("a freeze holds", "the all-instances config was changed");
    }
  }

  moved({ vm, from, to, action }: UpdaterMove): void {
    const { run, subject, lastPatch, vms, violate } = this.scene;
    const disrupts = (action === "RESTART" || action === "REPLACE") && vms.get(vm)?.pool === "running";
    if (!disrupts || !lastPatch || !subject.lately.every(hasRollout) || subject.wasEditedLately("template", "config"))
      return;
    // Drover patched a group with no VMs, just as a colleague's resize was making some.
    const wasEmpty = lastPatch.look?.vms.length === 0;
    if (wasEmpty && subject.wasEditedSince(lastPatch.decidedAt - EDIT_LANDS_WITHIN_MS, "resize")) return;
    if (from === to) {
      violate("the updater moves only what a step names", `it took ${vm} from ${from} to ${to}`);
      return;
    }

    const { now } = run.scheduler;
    const isLate = run.isCalm && subject.asked.since < now - HALT_LANDS_WITHIN_MS;
    const frozenThroughout = [now, now - HALT_LANDS_WITHIN_MS].every((time) => isFrozen(subject.asked, time));
    const canaries = [...vms.values()].filter(({ intendedTemplate }) => intendedTemplate === to).length;
    if (isLate && frozenThroughout && this.isRelease(to) && canaries > (this.mostOn.get(to) ?? 0)) {
      violate("a freeze holds", `the updater took ${vm} to ${to}`);
    }
  }

  /** The updater may put a canary back that was lost, so only a new high counts. */
  private readonly mostOn = new Map<string, number>();

  eachMinute(): void {
    const counts = new Map<string, number>();
    for (const { intendedTemplate } of this.scene.vms.values())
      counts.set(intendedTemplate, (counts.get(intendedTemplate) ?? 0) + 1);
    for (const [template, count] of counts) this.mostOn.set(template, Math.max(count, this.mostOn.get(template) ?? 0));
  }

  happened(entry: VmLogEntry, call: Call | undefined): void {
    const { vm, kind, template } = entry;
    const { subject, vms, violate } = this.scene;
    if (!isOrder(entry, call) || (kind !== "recreated" && kind !== "restarted")) return;
    if (!hasRollout(call.asked) || !isFrozenAround(call.asked, call.decidedAt)) return;
    // A config or a restart may go ahead in a freeze, and takes the group's template with it.
    const hasOtherWork = subject.timeline.some(
      ({ by, instances }) =>
        by?.command.type === "rollout.restart" ||
        namedBy(by, "instance.restart", "instance.replace").includes(vm) ||
        Object.keys(instances).length > 0,
    );
    const staysOn = vms.get(vm)?.template === template;
    const goesBack = subject.latestCommands.some(({ type }) => type === "rollout.abort" || type === "rollout.undo");
    if (staysOn ? !hasOtherWork && !goesBack && !this.ignoresFreeze() : this.isRelease(template)) {
      violate("a freeze holds", `${vm} was ${kind} on ${template}`);
    }
  }

  /** A group that rests without Update has not carried its hotfix out. */
  private ignoresFreeze(): boolean {
    const { timeline, rest } = this.scene.subject;
    const lastDone = timeline.findLastIndex((asked, index) => index <= rest.index && permits(asked, "Update"));
    const commands = timeline.slice(lastDone + 1).flatMap(({ by }) => by?.command ?? []);
    return commands.some((command) => "ignoreFreeze" in command && command.ignoreFreeze);
  }

  private isRelease(template: string): boolean {
    return !this.scene.approved.has(template) && !this.ignoresFreeze();
  }
}
