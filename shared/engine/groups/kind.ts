import { attentionOf } from "../../decide/attention/attention.ts";
import { changeIntent } from "../../decide/commands/change-intent.ts";
import { deploymentRefusal } from "../../decide/commands/deployment.ts";
import { withMove } from "../../decide/commands/member.ts";
import { caveatOn, needsReview, objection } from "../../decide/commands/objections.ts";
import { withOwnRelease } from "../../decide/commands/releases.ts";
import { groupChanges } from "../../decide/journal/changes.ts";
import { endedSaving } from "../../decide/journal/savings.ts";
import { groupWarning } from "../../decide/journal/warnings.ts";
import { lacksBase } from "../../decide/templates/recipe.ts";
import { type Cause, causeOf } from "../../model/cause.ts";
import { groupOf, type IntentCommand } from "../../model/commands.ts";
import { ComputeError } from "../../model/compute.ts";
import { toCloudEvent } from "../../model/events.ts";
import { isTombstone } from "../../model/intent.ts";
import type { GroupRecord } from "../../model/record.ts";
import { isActive } from "../../model/rollout-state.ts";
import type { OutsideChange } from "../../model/status.ts";
import { summarize } from "../../model/summary.ts";
import type { CommandHandling, Kind, Passed } from "../loop/kind.ts";
import type { Ports } from "../ports.ts";
import { unreachableNetwork } from "./network.ts";
import { readGroup } from "./observe.ts";
import { groupPass } from "./pass.ts";
import { sizeRefusal } from "./record-size.ts";
import { projectScans } from "./scan.ts";

export const GROUPS: Kind<GroupRecord, OutsideChange> & CommandHandling<GroupRecord, IntentCommand> = {
  records: ({ store }) => store,
  keyOf: ({ group }) => group,
  subject: (group) => ({ group }),
  summarize,
  attention: attentionOf,
  isWorking: isTryingAgain,
  lookCommand: (record) => {
    const verb = isTombstone(record) ? "log" : isActive(record.rollouts.current) ? "rollout status" : "get";
    return `drover ${verb} ${record.group}`;
  },
  entries: endedSaving,
  drift: ({ status: { drift } }) => ({ by: drift?.change?.by, fields: drift?.fields ?? [] }),
  toCloudEvent: (group, event) => toCloudEvent({ group }, event),
  pass: groupPass,

  due: async ({ store }, by) => (await store.due(by)).map((summary) => ({ ...summary, key: summary.group })),
  wakeup: (group, cause) => ({ type: "wake", group, cause }),
  scans: projectScans,

  targetOf: groupOf,
  refusal: deploymentRefusal,
  change: changeIntent,
  review,
  changes: groupChanges,
  warning: groupWarning,
};

/** A bake is work too, but with every VM ready and no call out it hides nothing. */
function isTryingAgain({ status, generation, calls }: GroupRecord): boolean {
  const isReady = status.conditions.some((one) => one.type === "Ready" && one.status === "True");
  return status.generation < generation || (status.activity === "working" && (!isReady || calls.action !== undefined));
}

/** When Compute cannot be read the command is accepted, and the passes that follow review it. */
async function review(
  { compute, store, messenger, settings, now }: Ports,
  command: IntentCommand,
  { previous, next }: { previous?: GroupRecord; next: GroupRecord },
): Promise<Cause | Passed<GroupRecord> | undefined> {
  const tooLarge = sizeRefusal(store, previous?.intent, next.intent);
  if (tooLarge) return tooLarge;
  if (!needsReview(previous, command)) return undefined;
  try {
    const snapshot = await readGroup(compute, next, true);
    const { record, verdict } = withOwnRelease(command, next, snapshot, now());
    const unreachable =
      command.type === "group.apply" && (await unreachableNetwork({ compute, settings }, record, snapshot));
    if (unreachable) return unreachable;
    const refusal =
      verdict?.accepted === false ? causeOf(verdict) : objection(command, { previous, next: record }, snapshot, now());
    // A refusal saves nothing, so it takes a pass to raise attention for a base that is gone.
    if (refusal && previous && lacksBase(previous, snapshot)) await messenger.wake([GROUPS.wakeup(next.group, "scan")]);
    const reviewed = refusal ?? (command.type === "member.start" ? withMove(record, command, snapshot, now()) : record);
    if ("reason" in reviewed) return reviewed;
    const answer = verdict?.accepted ? verdict : undefined;
    return { record: reviewed, answer, caveat: caveatOn(command, record, snapshot, now()) };
  } catch (error) {
    if (!(error instanceof ComputeError)) throw error;
    // A start's way back is saved with it, and the pipeline sends another.
    if (command.type === "member.start")
      return { reason: "CannotRead", message: `could not read the group: ${error.message}` };
    if (command.type !== "group.resume") return { record: { ...next, intent: { ...next.intent, unreviewed: true } } };
    const message = `could not look for outside changes: ${error.message}; try again, or use --revert`;
    return { reason: "CannotRead", message };
  }
}
