import { describeGroup } from "../../shared/decide/views/describe.ts";
import type { RolloutCommand } from "../../shared/model/commands.ts";
import type { GroupRecord } from "../../shared/model/record.ts";
import { isRestarting } from "../../shared/model/restarts.ts";
import { isActive } from "../../shared/model/rollout-state.ts";
import type { Context } from "../context/context.ts";
import { EXIT, type ExitCode, InputError } from "../errors/errors.ts";
import { findGroup } from "../groups/find-group.ts";
import { deadlineOf, EXIT_FOR, follow, receiptToFollow, type WaitOptions } from "../groups/follow.ts";
import { submit } from "../groups/submit.ts";
import { findTargets, sendToEach, type TargetOptions } from "../groups/targets.ts";
import { undoFrom } from "../groups/undo-from.ts";
import { type ReleaseFlags, releasedBy } from "../input/release-flags.ts";
import { renderOutcome } from "../views/outcome.ts";
import { renderRollout } from "../views/rollout.ts";

export type SteeringVerb = "promote" | "pause" | "resume" | "abort" | "retry" | "undo";

interface SteerOptions extends TargetOptions {
  rollout?: number;
  full?: boolean;
  toRevision?: number;
  from?: string;
}

export async function start(context: Context, typed: string, options: WaitOptions & ReleaseFlags): Promise<ExitCode> {
  const released = releasedBy(context, options);
  const { backend, group } = await findGroup(context, typed);
  return submit(context, [{ type: "rollout.start", group, ...released }], options, backend);
}

export async function restart(context: Context, typed: string, options: WaitOptions): Promise<ExitCode> {
  const { backend, group } = await findGroup(context, typed);
  return submit(context, [{ type: "rollout.restart", group }], options, backend);
}

export async function steer(
  context: Context,
  verb: SteeringVerb,
  typed: string | undefined,
  options: SteerOptions,
): Promise<ExitCode> {
  const { selector, from } = options;
  if (verb === "undo" && selector !== undefined && from === undefined) {
    throw new InputError(
      "With --selector, undo needs --from TEMPLATE_OR_IMAGE, so that it moves no group off a good release.",
    );
  }
  const targets = await findTargets(context, typed, options);
  return sendToEach(context, targets, options, (record) => {
    if (from !== undefined) return undoFrom(targets.backend, record, from);
    const { intent, rollouts } = record;
    const isIdle =
      !isActive(rollouts.current) && !intent.releases?.request && !(verb === "abort" && isRestarting(intent));
    return selector !== undefined && isIdle
      ? { skip: "no rollout is under way" }
      : steeringCommand(verb, record, options);
  });
}

/** Names the rollout and gate that the user saw, so that a late message cannot act on the next one. */
function steeringCommand(verb: SteeringVerb, record: GroupRecord, options: SteerOptions): RolloutCommand {
  // An adopted group is at revision 0 until its first rollout.
  const { revision = 0, step = 1 } = describeGroup(record).status.rollout ?? {};
  const about = { group: record.group, rollout: options.rollout ?? revision };
  if (verb === "undo") return { type: "rollout.undo", ...about, toRevision: options.toRevision };
  if (verb !== "promote") return { type: `rollout.${verb}`, ...about };
  return { type: "rollout.promote", ...about, ...(options.full ? { full: true } : { step }) };
}

export async function status(context: Context, typed: string, options: WaitOptions): Promise<ExitCode> {
  const { backend, group, record } = await findGroup(context, typed);
  const { current } = record.rollouts;
  if (!options.wait || !current) {
    context.output.result({ group, rollout: describeGroup(record).status.rollout }, ({ rollout }, style) =>
      rollout ? `${style.bold(group)}\n${renderRollout(rollout, style)}` : `${group} has had no rollout.`,
    );
    return EXIT.ok;
  }

  const { revision, requestedAt: at } = current;
  const receipt = receiptToFollow("rollout.start", { group, generation: record.generation, revision, at });
  const { outcomes, views } = await follow(context, [{ backend, key: group, receipt }], deadlineOf(options));
  const outcome = outcomes.get(group);
  const latest = views.has(group) ? views.get(group) : describeGroup(record);
  const rollout = latest?.kind === "Group" ? latest.status.rollout : undefined;
  context.output.result({ group, rollout, outcome }, (shown, style) =>
    shown.outcome ? renderOutcome(group, shown.outcome, style) : "",
  );
  return outcome ? EXIT_FOR[outcome.state] : EXIT.failed;
}
