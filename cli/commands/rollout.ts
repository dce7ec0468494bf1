import { describeGroup } from "../../shared/decide/views/describe.ts";
import type { ReleasableValues } from "../../shared/manifest/types.ts";
import type { RolloutCommand, Sequenced } from "../../shared/model/commands.ts";
import { TOPICS } from "../../shared/model/commands.ts";
import type { Receipt } from "../../shared/model/receipt.ts";
import type { Context } from "../context/context.ts";
import { EXIT, type ExitCode, InputError } from "../errors/errors.ts";
import { type FoundGroup, findGroup } from "../groups/find-group.ts";
import { deadlineOf, EXIT_FOR, follow, type WaitOptions } from "../groups/follow.ts";
import { submit } from "../groups/submit.ts";
import { commaWarnings, splitPair } from "../input/instance-flags.ts";
import { renderOutcome } from "../views/outcome.ts";
import { renderRollout } from "../views/rollout.ts";

export type SteeringVerb = "promote" | "pause" | "resume" | "abort" | "retry" | "undo";

interface StartOptions extends WaitOptions, Sequenced {
  template?: string;
  image?: string;
  machineType?: string;
  metadata?: string[];
  ignoreFreeze?: boolean;
}

interface SteerOptions extends WaitOptions {
  rollout?: number;
  full?: boolean;
  toRevision?: number;
}

export async function start(context: Context, typed: string, options: StartOptions): Promise<ExitCode> {
  const { sequence, sequenceName, resetSequence, ignoreFreeze } = options;
  const release = { ...releasedBy(options), sequence, sequenceName, resetSequence, ignoreFreeze };
  for (const warning of commaWarnings(options.metadata)) context.output.note(warning, "yellow");
  const { backend, group } = await findGroup(context, typed);
  return submit(context, [{ type: "rollout.start", group, ...release }], options, backend);
}

function releasedBy({
  template,
  image,
  machineType,
  metadata,
}: StartOptions): ReleasableValues & { template?: string } {
  const hasValues = [image, machineType, metadata].some((value) => value !== undefined);
  if (template === undefined && !hasValues) {
    throw new InputError("Say what to release, with --image, --metadata, --machine-type or --template.");
  }
  if (template !== undefined && hasValues) {
    const fix = "To change a copy of that template, name it in spec.template.from.";
    throw new InputError(`--template cannot go with --image, --metadata or --machine-type. ${fix}`);
  }
  const items = metadata?.map((text) => splitPair("--metadata", text));
  return { template, image, machineType, metadata: items && Object.fromEntries(items) };
}

export async function restart(context: Context, typed: string, options: WaitOptions): Promise<ExitCode> {
  const { backend, group } = await findGroup(context, typed);
  return submit(context, [{ type: "rollout.restart", group }], options, backend);
}

export async function steer(
  context: Context,
  verb: SteeringVerb,
  typed: string,
  options: SteerOptions,
): Promise<ExitCode> {
  const found = await findGroup(context, typed);
  return submit(context, [steeringCommand(verb, found, options)], options, found.backend);
}

/** Names the rollout and gate that the user saw, so that a late message cannot act on the next one. */
function steeringCommand(verb: SteeringVerb, { group, record }: FoundGroup, options: SteerOptions): RolloutCommand {
  // An adopted group is at revision 0 until its first rollout.
  const { revision = 0, step = 1 } = describeGroup(record).status.rollout ?? {};
  const about = { group, rollout: options.rollout ?? revision };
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

  // To wait for a rollout is to wait as the command that started it would.
  const receipt: Receipt = {
    topic: TOPICS.rollouts,
    id: "status",
    type: "rollout.start",
    accepted: true,
    reason: "Accepted",
    message: "",
    at: current.requestedAt,
    group,
    generation: record.generation,
    revision: current.revision,
  };
  const { outcomes, views } = await follow(context, [{ backend, group, receipt }], deadlineOf(options));
  const outcome = outcomes.get(group);
  const latest = views.has(group) ? views.get(group) : describeGroup(record);
  context.output.result({ group, rollout: latest?.status.rollout, outcome }, (shown, style) =>
    shown.outcome ? renderOutcome(group, shown.outcome, style) : "",
  );
  return outcome ? EXIT_FOR[outcome.state] : EXIT.failed;
}
