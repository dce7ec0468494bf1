import { groupId } from "../../manifest/group-id.ts";
import { nameOf } from "../../manifest/links.ts";
import type { Spec } from "../../manifest/types.ts";
import type { CommandOf, IntentCommand, RolloutCommand } from "../../model/commands.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { Revision } from "../../model/rollout.ts";
import { isActive, PAUSED_BY_USER } from "../../model/rollout-state.ts";
import { describeKey, withChange } from "../../model/template-changes.ts";
import { accept, refuse, superseded, type Times, type Verdict } from "../../model/verdict.ts";
import { listOf } from "../../model/wording.ts";
import { baseInManifest, copyAt, namesOneTemplate } from "../group/copies.ts";
import type { Snapshot } from "../group/observed.ts";
import { cannotJoin, cannotOvertake, hotfixReplacesRequest } from "../templates/overtaking.ts";
import { releasedValues } from "../templates/recipe.ts";
import { REVISIONS_WITH_TEMPLATES } from "../templates/removal.ts";
import { claimKeys, closeRequest, joinRequest } from "../templates/request.ts";
import { withReleaseStarted } from "../templates/start.ts";
import { differingKeys, releasedIn, valuesIn, valuesWhere } from "../templates/values.ts";

// What commands do to the request for a template of Drover's. `templates/start.ts` makes a rollout of it.

/** An older command loses only the keys that a newer one set. */
export function releaseValues(
  record: GroupRecord,
  command: CommandOf<"rollout.start">,
  rank: number,
  at: number,
): Verdict {
  const values = valuesIn(command, groupId(record.group).project);
  const won = claimKeys(record.intent, Object.keys(values), rank, at);
  if (won.length === 0) return superseded("a newer release");
  const barred = command.ignoreFreeze ? undefined : cannotJoin(record);
  if (barred) return refuse(barred.reason, barred.message);
  const request = joinRequest(record, at, command.ignoreFreeze && hotfixReplacesRequest(record));
  request.values = { ...request.values, ...valuesWhere(values, (key) => won.includes(key)) };
  request.ignoreFreeze = command.ignoreFreeze;
  return accept(`the release of ${listOf(won.map(describeKey))} starts once Compute can be read`);
}

/** Only a change to `spec.template` asks for a release, so that released values survive an apply. */
export function releaseManifest(
  record: GroupRecord,
  previous: Spec,
  { rank, at, ignoreFreeze }: { rank: number; at: number; ignoreFreeze?: boolean },
): undefined {
  const { intent, rollouts } = record;
  const { project } = groupId(record.group);
  const [before = {}, after = {}] = [previous, intent.spec].map((spec) => ({
    from: baseInManifest({ ...record, intent: { ...intent, spec } }),
    ...valuesIn(spec.template, project),
  }));
  const changed = differingKeys(before, after);
  if (changed.length === 0) return;
  if (changed.includes("image")) delete intent.releases?.pinnedImage;
  const won = claimKeys(intent, changed, rank, at);
  if (won.length === 0 && rollouts.current) return;
  // In every copy, so that a rollback to one does not bring back a value that the manifest has overruled.
  for (const copy of Object.values(record.copies ?? {})) {
    copy.released = copy.released.filter((key) => !won.includes(key));
  }
  // A release that may not overtake the rollout under way does not get past it by sharing the apply's request.
  const barred = intent.releases?.request && cannotOvertake(record, intent.releases.request);
  if (barred) closeRequest(record, refuse(barred.reason, barred.message));
  const request = joinRequest(record, at, ignoreFreeze && hotfixReplacesRequest(record));
  request.ignoreFreeze ||= ignoreFreeze;
  delete intent.releases?.manifestTemplate;
  request.values = valuesWhere(request.values, (key) => !won.includes(key));
  request.manifestKeys = [...new Set([...(request.manifestKeys ?? []), ...won])];
}

/** The manifest no longer has `spec.template`. */
export function forgetManifestTemplate(record: GroupRecord): void {
  const { releases } = record.intent;
  delete releases?.pinnedImage;
  delete releases?.manifestTemplate;
  const isMoot = releases?.request?.manifestKeys || !namesOneTemplate(record.intent.spec);
  if (isMoot) closeRequest(record, superseded("a newer apply"));
}

/**
 * Steers a release that has no revision yet. Undefined when the command goes on to the current rollout, as it does
 * when that is under way: the release would have taken its VMs over.
 */
export function steerRequest(
  record: GroupRecord,
  command: RolloutCommand & { rollout?: number },
  { at }: Times,
): Verdict | undefined {
  const { intent, rollouts, generation, status } = record;
  const request = intent.releases?.request;
  if (!request || at < request.at) return undefined;
  // The command line names the latest revision that it could see.
  const latest = rollouts.current?.revision ?? 0;
  const isMeant = (command.rollout ?? latest) === latest;
  const alone = (message: string): Verdict | undefined => (isActive(rollouts.current) ? undefined : accept(message));
  const goesBack = command.type === "rollout.abort" || command.type === "rollout.undo";
  // A group that is still to be made has nothing else to run.
  const isOnlyTemplate = !rollouts.current && !status.manager;
  if (goesBack && isMeant && !isOnlyTemplate) {
    closeRequest(record, refuse("Aborted", "the release was called off before it began"));
    return "toRevision" in command && command.toRevision !== undefined
      ? undefined
      : alone("the release was called off");
  }
  if (isMeant && command.type === "rollout.retry") {
    closeRequest(record, superseded("a newer rollout command"));
  } else if (isMeant && (command.type === "rollout.pause" || command.type === "rollout.resume")) {
    request.hold = command.type === "rollout.pause" ? PAUSED_BY_USER : undefined;
    request.generations.push(generation);
    return alone(`the release starts ${request.hold ? "paused" : "once Compute can be read"}`);
  }
  return undefined;
}

/**
 * The record with the release started that the command itself asks for. An apply is refused for it only where Drover
 * may write, which its review decides.
 */
export function withOwnRelease(
  command: IntentCommand,
  next: GroupRecord,
  snapshot: Snapshot,
  now: number,
): { record: GroupRecord; verdict?: Verdict } {
  if (!next.intent.releases?.request?.generations.includes(next.generation)) return { record: next };
  const { record, verdict } = withReleaseStarted(next, snapshot, now);
  if (command.type !== "group.apply") return { record, verdict };
  return verdict?.accepted
    ? { record, verdict: { ...verdict, message: `the manifest was applied; ${verdict.message}` } }
    : { record };
}

/** What the receipt adds when a template takes the place of released values. */
export function clearedNote(record: GroupRecord, template: string): string {
  const kept = releasedIn(copyAt(record, template));
  const cleared = Object.keys(releasedValues(record)).filter((key) => !(key in kept));
  return cleared.length > 0 ? `, which clears what releases had set (${listOf(cleared.map(describeKey))})` : "";
}

/** Why the group cannot go back to a revision whose template Drover made. */
export function removedTemplate(
  record: GroupRecord,
  { revision, template, changes }: DeepReadonly<Revision>,
): Verdict | undefined {
  const { method, template: going } = record.calls.action ?? {};
  const isKept = copyAt(record, template) && !(method === "deleteTemplate" && going === template);
  if (!changes || isKept) return undefined;
  const gone = `${withChange(nameOf(template), changes)} of revision ${revision} has been deleted`;
  const fix = "release its values again with drover rollout start";
  return refuse(
    "UnknownTemplate",
    `template ${gone}, as only the last ${REVISIONS_WITH_TEMPLATES} keep theirs; ${fix}`,
  );
}
