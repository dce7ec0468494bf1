import type { VmTruth } from "../../../sandbox/compute/core/types.ts";
import { outcomeOf } from "../../../shared/decide/views/outcome.ts";
import type { GroupRecord } from "../../../shared/model/record.ts";
import type { Asked, Sent } from "../asked.ts";
import type { Scene, Watch } from "./watch.ts";

/** When each of these last happened under a VM's name. */
interface Life {
  last?: VmTruth;
  bootedAt: number;
  madeAt: number;
  leftAt: number;
  sleptAt: number;
}

/** The VMs that a command asks to restart or to replace. */
export function namedBy(sent: Sent | undefined, ...types: ("instance.restart" | "instance.replace")[]): string[] {
  const command = sent?.command;
  return command && "names" in command && types.some((type) => type === command.type) ? command.names : [];
}

/**
 * `instance restart` is done only once each VM that it names has booted, and `instance replace` once each is a new
 * machine. Either gives a VM up only for a true reason. `RestartWatch` sees that none goes twice, and that no other does.
 */
export class NamedRestartWatch implements Watch {
  private readonly lives = new Map<string, Life>();
  private readonly open = new Set<Sent>();

  constructor(private readonly scene: Scene) {}

  accepted({ by }: Asked): void {
    if (by && namedBy(by, "instance.restart", "instance.replace").length > 0) this.open.add(by);
  }

  changed(name: string, vm: VmTruth | undefined): void {
    const { now } = this.scene.run.scheduler;
    const life = this.lifeOf(name);
    const { last } = life;
    if (vm && vm.status !== "PENDING" && (last?.status ?? "PENDING") === "PENDING") life.madeAt = now;
    if (vm && vm.startCount > (last?.startCount ?? 0)) life.bootedAt = now;
    if ([last, vm].some((one) => !one || /^(DELETING|ABANDONING)$/.test(one.currentAction))) life.leftAt = now;
    if ([last, vm].some(isAsleep)) life.sleptAt = now;
    life.last = vm;
  }

  saved(record: GroupRecord): void {
    const { subject, violate } = this.scene;
    for (const sent of this.open) {
      const receipt = subject.receipts.get(sent.command.id);
      const { state, reason, message } = receipt ? outcomeOf(record, receipt) : NO_RECEIPT;
      const problem = state === "done" ? this.unmet(sent) : state === "failed" && this.untrue(sent, reason);
      if (problem) violate("a named VM starts again", `${sent.command.id} is ${state} (${message}), though ${problem}`);
      // A failure of other work may pass, and the command then goes on.
      if (state === "done" || state === "superseded" || (state === "failed" && GIVES_UP.test(reason))) {
        this.open.delete(sent);
      }
    }
  }

  private unmet(sent: Sent): string | undefined {
    const unbooted = namedBy(sent, "instance.restart").find(
      (name) => this.lifeOf(name).bootedAt <= sent.at && !this.wokeMeanwhile(name, sent),
    );
    const same = namedBy(sent, "instance.replace").find(
      (name) => this.lifeOf(name).madeAt <= sent.at && !this.wasAbsent(name, sent),
    );
    return unbooted ? `${unbooted} has not booted` : same && `${same} is the same machine`;
  }

  private untrue(sent: Sent, reason: string): string | undefined {
    const { subject, run } = this.scene;
    const names = namedBy(sent, "instance.restart", "instance.replace");
    if (reason === "Aborted") {
      const isAborted = subject.sent.some(({ command, at }) => command.type === "rollout.abort" && at >= sent.at);
      return isAborted ? undefined : "no abort followed it";
    }
    if (run.hasStaleReads) return undefined;
    if (reason === "UnknownVm") return names.some((name) => this.wasAbsent(name, sent)) ? undefined : "all are members";
    const slept = ({ last, sleptAt }: Life): boolean => isAsleep(last) || sleptAt >= sent.at;
    return reason === "Asleep" && !names.some((name) => slept(this.lifeOf(name))) ? "none has slept" : undefined;
  }

  /** Compute gives a resume the timestamp of a start, and the command was still on its way. */
  private wokeMeanwhile(name: string, sent: Sent): boolean {
    const { since = 0 } = this.scene.subject.timeline.find(({ by }) => by === sent) ?? {};
    const { sleptAt, last } = this.lifeOf(name);
    return !isAsleep(last) && sleptAt >= sent.at && sleptAt <= since;
  }

  private wasAbsent(name: string, { at }: Sent): boolean {
    const { last, leftAt } = this.lifeOf(name);
    return !last || /^(DELETING|ABANDONING)$/.test(last.currentAction) || leftAt >= at;
  }

  private lifeOf(name: string): Life {
    const life = this.lives.get(name) ?? { bootedAt: 0, madeAt: 0, leftAt: 0, sleptAt: 0 };
    this.lives.set(name, life);
    return life;
  }
}

const NO_RECEIPT = { state: "working", reason: "", message: "" };
const GIVES_UP = /^(Aborted|UnknownVm|Asleep|NotRunning|MoreThanRestart)$/;

function isAsleep(vm: VmTruth | undefined): boolean {
  return vm !== undefined && (vm.pool !== "running" || vm.currentAction === "RESUMING");
}
