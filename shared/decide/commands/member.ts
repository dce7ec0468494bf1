import { sameResource } from "../../manifest/links.ts";
import type { Cause } from "../../model/cause.ts";
import type { CommandOf } from "../../model/commands.ts";
import type { MemberCommand } from "../../model/member-commands.ts";
import type { Claim, Membership } from "../../model/membership.ts";
import type { GroupRecord } from "../../model/record.ts";
import { hasSucceeded, isActive } from "../../model/rollout-state.ts";
import { accept, refuse, superseded, type Times, type Verdict } from "../../model/verdict.ts";
import type { Snapshot } from "../group/observed.ts";
import { claimedByAnother, otherWork } from "../member/obstacles.ts";
import { supersede } from "../rollout/history.ts";
import { advance } from "../stages/advance.ts";
import { templateSetAt } from "../templates/request.ts";
import { haltMove, liftHalt, sendBack } from "./member-return.ts";
import { startRollout } from "./rollouts.ts";

/** A pipeline's commands are ordered by their serials. Against a person's, each counts as published on arrival. */
export function obeyPipeline(record: GroupRecord, command: MemberCommand, { now }: Times): Verdict {
  const { pipeline, serial, release } = command;
  const membership = { ...record.pipelines?.[pipeline], serial };
  if (serial <= (record.pipelines?.[pipeline]?.serial ?? 0)) return superseded(`a later command of ${pipeline}`);
  record.pipelines = { ...record.pipelines, [pipeline]: membership };
  const claim = membership.claim?.release === release ? membership.claim : undefined;
  const unclaimed = refuse("NotClaimed", `release ${release} of pipeline ${pipeline} has no claim on the group`);
  switch (command.type) {
    case "member.claim":
      return takeClaim(record, membership, command);
    case "member.start":
      return claim ? start(record, claim, command, now) : unclaimed;
    case "member.soak":
      if (!claim?.watch) return unclaimed;
      claim.watch.soak ??= { for: command.for, soakedMs: 0 };
      if (claim.watch.standing?.kind !== "failed") delete claim.watch.standing;
      return accept(`it soaks for ${command.for}`);
    case "member.free":
      delete membership.claim;
      haltMove(record, membership, `release ${release} of pipeline ${pipeline} has stopped`);
      return accept("the claim is given up");
    case "member.return":
      delete membership.claim;
      return sendBack(record, membership, command, now);
  }
}

function takeClaim(record: GroupRecord, membership: Membership, command: CommandOf<"member.claim">): Verdict {
  const { pipeline, release, paused, wakeUntil, savedAt } = command;
  const taken = claimedByAnother(record, pipeline);
  if (taken) return refuse(taken.reason, taken.message);
  const kept = membership.claim?.release === release ? membership.claim : undefined;
  // A group that was deleted and made again has forgotten the serials, so it cannot tell that a claim was withdrawn.
  if (!kept && savedAt < record.intent.at) return superseded("a newer apply");
  if (kept && paused && !kept.paused)
    haltMove(record, membership, `release ${release} of pipeline ${pipeline} is paused`);
  if (kept?.watch && !paused) liftHalt(record, membership);
  membership.claim = { ...kept, release, paused };
  membership.wakeUntil = wakeUntil;
  return accept(`release ${release} of pipeline ${pipeline} has the group`);
}

function start(record: GroupRecord, claim: Claim, command: CommandOf<"member.start">, now: number): Verdict {
  const { intent, rollouts, group } = record;
  const { pipeline, release, values, ignoreFreeze } = command;
  const busy = otherWork(record, pipeline);
  if (busy) return refuse(busy.reason, busy.message);
  // A release builds on the last finished revision, and tries again a template that was rolled back.
  if (!hasSucceeded(rollouts.current)) {
    supersede(rollouts, now, `replaced by release ${release} of pipeline ${pipeline}`);
    delete rollouts.current;
  }
  claim.watch = { ignoreFreeze, canaries: {}, checks: [] };
  const at = Math.max(now, templateSetAt(intent) ?? now);
  return startRollout(record, { type: "rollout.start", group, ...values, ignoreFreeze }, { at, now });
}

/** Notes where a start takes the group, and its way back. `record` has the revision that the start's review began. */
export function withMove(
  record: GroupRecord,
  { pipeline, release, since }: CommandOf<"member.start">,
  snapshot: Snapshot,
  now: number,
): GroupRecord | Cause {
  const { current } = record.rollouts;
  const membership = record.pipelines?.[pipeline];
  // The next pass may take what the group runs as its rollback target.
  const { stable } = advance(record, snapshot, now).record.rollouts;
  if (!membership || !current || !stable || !snapshot.manager) {
    return { reason: "NoRollbackTarget", message: "the group does not exist yet, so it has no way back" };
  }
  const earlier = membership.move;
  const isStillThere = [earlier?.template, earlier?.over].some((one) => sameResource(one, stable.template));
  const hasItAlready = earlier?.release === release && !isActive(current);
  const keepsWayBack = earlier && earlier.release >= since && (isStillThere || hasItAlready);
  const move = {
    release,
    revision: current.revision,
    template: current.template,
    over: stable.template,
    wayBack: keepsWayBack ? earlier.wayBack : { revision: stable.revision, template: stable.template },
  };
  return { ...record, pipelines: { ...record.pipelines, [pipeline]: { ...membership, move } } };
}
