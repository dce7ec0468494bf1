import type { UpdaterMove, VmLogEntry, VmTruth } from "../../../sandbox/compute/core/types.ts";
import type { WebhookBody } from "../../../shared/model/probes.ts";
import { type Asked, isStateful } from "../asked.ts";
import { hasRollout } from "./updater.ts";
import { type Call, isDisruption, type Look, type Scene, type Watch } from "./watch.ts";

/** Judges each order that takes a serving VM down by the cluster as it was, if that has not changed since the sender looked. */
export class LeaderWatch implements Watch {
  /** When each VM was last made or started again. */
  private readonly bootedAt = new Map<string, number>();
  /** For each VM that was named for a restart or given one, the looks that have asked for its role since. */
  private readonly askedSinceRestart = new Map<string, Look[]>();

  constructor(private readonly scene: Scene) {}

  accepted({ by, spec }: Asked): void {
    const { command } = by ?? {};
    if (!spec?.disruption?.leader || (command?.type !== "instance.restart" && command?.type !== "instance.replace"))
      return;
    for (const name of command.names) this.askedSinceRestart.set(name, []);
  }

  hookCalled({ phase, instances: [vm = ""] }: WebhookBody, look: Look | undefined): void {
    const { cluster, violate } = this.scene;
    if (phase === "leader" && look) this.askedSinceRestart.get(vm)?.push(look);
    if (phase !== "stepDown" || cluster.leaders.includes(vm) || (look && cluster.since >= look.at)) return;
    violate("the leader goes last", `${vm} was told to step down, and did not lead`);
  }

  /** Google's updater asks nobody, so a release is never left to it. */
  moved({ vm, from, to }: UpdaterMove): void {
    const { subject, vms, lastPatch, violate } = this.scene;
    const goesByName = (asked: Asked): boolean => hasRollout(asked) && !!asked.spec?.disruption?.leader;
    if (from === to || !lastPatch || vms.get(vm)?.pool !== "running" || !subject.lately.every(goesByName)) return;
    if (!subject.wasEditedLately()) violate("the leader goes last", `the updater took ${vm} to ${to}`);
  }

  happened(entry: VmLogEntry, call: Call | undefined): void {
    const fault = isDisruption(entry, call) && this.faultOf(entry, call);
    if (fault) this.scene.violate("the leader goes last", `${entry.vm} was ${entry.kind} ${fault}`);
    if (isDisruption(entry, call) && call.verb === "applyUpdatesToInstances" && call.asked.spec?.disruption?.leader)
      this.askedSinceRestart.set(entry.vm, []);
    this.bootedAt.set(entry.vm, entry.time);
  }

  private faultOf(entry: VmLogEntry, call: Call): string | undefined {
    const { cluster, vms } = this.scene;
    const { look, asked, verb } = call;
    const { leader } = asked.spec?.disruption ?? {};
    if (!leader || !look || cluster.since >= look.at) return undefined;
    const isUp = ({ name, pool, healthy, currentAction }: VmTruth): boolean =>
      pool === "running" && healthy && currentAction === "NONE" && !look.down.has(name);
    const up = look.vms.filter((vm) => isUp(vm) && vms.get(vm.name)?.healthy);
    const vm = up.find(({ name }) => name === entry.vm);
    const others = up.filter((other) => other !== vm);
    if (!vm || others.length === 0) return undefined;

    const isUpdate = verb === "applyUpdatesToInstances";
    if (cluster.leaders.length > 1) {
      // A second leader whose answer was lost cannot be told from a follower that hangs, which may be mended.
      const known = cluster.leaders.filter((name) => !(look.unheard.has(name) && call.names.includes(name)));
      return known.length === 1 && known[0] !== vm.name ? undefined : `while ${cluster.leaders.join(" and ")} led`;
    }
    // A cluster that goes to sleep or shrinks to nothing loses its leader on the way.
    if (cluster.leaders.length === 0) return isUpdate ? "while nobody led" : undefined;
    if (cluster.leaders[0] !== vm.name) return undefined;
    if (leader.stepDown && isUpdate) return `as the leader, though ${others[0]?.name} could have taken over`;
    if (!isUpdate && this.countsAsDown(vm.name, look)) return undefined;
    const skipped = others.find((other) => this.awaitsSameChange(other, vm, entry, call));
    return skipped && `as the leader, before ${skipped.name}`;
  }

  /** It has not answered since it was named for a restart, or since Drover gave it one. */
  private countsAsDown(name: string, look: Look): boolean {
    const asked = this.askedSinceRestart.get(name);
    return asked !== undefined && [...asked, look].every(({ unheard }) => unheard.has(name));
  }

  /** Only where nothing sets the two VMs apart. */
  private awaitsSameChange(other: VmTruth, vm: VmTruth, entry: VmLogEntry, { verb, asked }: Call): boolean {
    const { latestCommands, timeline } = this.scene.subject;
    if (other.template !== vm.template) return false;
    // Which stateful VMs are deleted is a matter of their names and their data.
    if (verb !== "applyUpdatesToInstances")
      return verb !== "deleteInstances" || !(timeline.some(isStateful) || this.scene.live.isStateful);
    if (latestCommands.some(({ type }) => !type.startsWith("rollout."))) return false;
    if (entry.template !== vm.template) return asked.spec?.rollout !== undefined;
    const restart = timeline.findLast(({ by }) => by?.command.type === "rollout.restart");
    return (
      (this.bootedAt.get(other.name) ?? 0) < (restart?.since ?? 0) &&
      this.scene.subject.lately.includes(restart ?? asked)
    );
  }
}
