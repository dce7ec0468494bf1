import type { Json } from "../../sandbox/compute/core/types.ts";
import { type GroupId, groupId } from "../../shared/manifest/group-id.ts";
import type { IntentCommand } from "../../shared/model/commands.ts";
import { isTombstone } from "../../shared/model/intent.ts";
import type { Receipt } from "../../shared/model/receipt.ts";
import type { GroupRecord } from "../../shared/model/record.ts";
import { isActive } from "../../shared/model/rollout-state.ts";
import { type Asked, afterCommand, NOTHING_ASKED, type Sent } from "./asked.ts";
import { EDIT_LANDS_WITHIN_MS } from "./colleague.ts";
import type { Edit } from "./histories/history.ts";

/** It has been let go or is being handed over, or its delete has been sent. Its templates may be still to go. */
function isOver(record: GroupRecord): boolean {
  const { intent, calls, copies, status } = record;
  const wasSent = calls.action?.method === "delete" || (!!copies && !status.manager);
  return isTombstone(record) || !!intent.handover || (!!intent.deletion && wasSent);
}

/** A group under test, and all that people have done to it. */
export class Subject {
  readonly key: string;
  readonly id: GroupId;
  readonly sent: Sent[] = [];
  /** By command id, refusals included. */
  readonly receipts = new Map<string, Receipt>();
  /** One entry for each accepted command, in the order in which Drover accepted them. */
  readonly timeline: Asked[] = [NOTHING_ASKED];
  readonly edits: (Edit & { at: number })[] = [];
  /** The `spec` of the last apply that was sent. */
  draft: Json = {};
  /** Drover's record as last saved. It steers the author and the operator, and never makes an invariant pass. */
  record: GroupRecord | undefined;
  /** The last time at which nothing was moving, and how much of the timeline had been carried out by then. */
  rest = { at: 0, index: 0 };
  /** A VM of this group was made to fail, or a hook said no, so even a good release may be turned back. */
  hadIllHealth = false;
  /** A colleague made it. */
  wasAdopted = false;

  constructor(key: string) {
    this.key = key;
    this.id = groupId(key);
  }

  get asked(): Asked {
    return this.timeline.at(-1) ?? NOTHING_ASKED;
  }

  get isManaged(): boolean {
    return this.asked.spec !== undefined && !this.asked.ending;
  }

  /** What was asked at the last rest, and since. Any of it may still be in effect in Compute. */
  get lately(): Asked[] {
    return this.timeline.slice(this.rest.index);
  }

  /** The commands that were accepted since the last rest. */
  get latestCommands(): IntentCommand[] {
    return this.lately.slice(1).flatMap(({ by }) => by?.command ?? []);
  }

  hasAccepted(type: IntentCommand["type"]): boolean {
    return this.timeline.some(({ by }) => by?.command.type === type);
  }

  /** A colleague's config for the VM may have landed after this time. */
  wasConfiguredAfter(time: number, vm: string): boolean {
    return this.edits.some((edit) => edit.kind === "config" && edit.vm === vm && edit.at + EDIT_LANDS_WITHIN_MS > time);
  }

  wasEditedSince(time: number, ...kinds: Edit["kind"][]): boolean {
    return this.edits.some(({ at, kind }) => at >= time && (kinds.length === 0 || kinds.includes(kind)));
  }

  /** An edit may still have been on its way at the last rest. */
  wasEditedLately(...kinds: Edit["kind"][]): boolean {
    return this.wasEditedSince(this.rest.at - EDIT_LANDS_WITHIN_MS, ...kinds);
  }

  /** The manifest that people work from: the last that was not refused. */
  standingSpec(): Json | undefined {
    const { command } =
      this.sent.findLast(
        (one) => one.command.type === "group.apply" && this.receipts.get(one.command.id)?.accepted !== false,
      ) ?? {};
    return command?.type === "group.apply" ? (command.manifest.spec as Json) : undefined;
  }

  /** Call before `record` is replaced. An apply calls off a delete that has not been sent, and else starts afresh. */
  accept(sent: Sent, answer: string, now: number): void {
    const { record } = this;
    const before = sent.command.type === "group.apply" && record && isOver(record) ? NOTHING_ASKED : this.asked;
    const asked = afterCommand(before, sent, answer, now);
    // An abort is for the rollout that it finds, so a release that was published before it, and comes late, still goes.
    const aborts = /^rollout\.(abort|undo)$/.test(sent.command.type) && isActive(record?.rollouts.current);
    if (!aborts || "toRevision" in sent.command) {
      this.timeline.push(asked);
      return;
    }
    // So does one that was published after it, and is still waiting for Compute to be read.
    const { template, values } = record?.intent.releases?.request && sent.at < before.templateAt ? before : asked;
    this.timeline.push({ ...asked, template, values, templateAt: before.templateAt });
  }
}
