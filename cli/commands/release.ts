import { describePipeline, describeReleases } from "../../shared/decide/pipeline/describe.ts";
import { meantBy, type Steering } from "../../shared/decide/pipeline/steer.ts";
import { planRelease } from "../../shared/engine/pipelines/plan.ts";
import type { CommandOf } from "../../shared/model/commands.ts";
import type { Context } from "../context/context.ts";
import { CliError, EXIT, type ExitCode } from "../errors/errors.ts";
import { deadlineOf, EXIT_FOR, follow, receiptToFollow, type WaitOptions } from "../groups/follow.ts";
import { refuseInvalid, submit } from "../groups/submit.ts";
import { type ReleaseFlags, releasedBy } from "../input/release-flags.ts";
import { type FoundPipeline, findPipeline } from "../pipelines/find-pipeline.ts";
import { printableData } from "../terminal/printable.ts";
import { renderOutcome } from "../views/outcome.ts";
import { renderPipeline, renderReleases, renderStages } from "../views/release.ts";

export type ReleaseVerb = "promote" | "pause" | "resume" | "abort" | "undo";

interface StartOptions extends WaitOptions, ReleaseFlags {
  replace?: boolean;
  dryRun?: boolean;
}

export async function start(context: Context, typed: string, options: StartOptions): Promise<ExitCode> {
  const released = releasedBy(context, options);
  const found = await findPipeline(context, typed);
  const command = { type: "release.start", pipeline: found.pipeline, ...released, replace: options.replace } as const;
  return options.dryRun ? dryRun(context, found, command) : submit(context, [command], options, found.backend);
}

async function dryRun(
  { output }: Context,
  found: FoundPipeline,
  command: CommandOf<"release.start">,
): Promise<ExitCode> {
  const { backend, pipeline, record } = found;
  refuseInvalid(command);
  const plan = await planRelease(backend, record, command, await backend.now());
  if ("reason" in plan) throw new CliError(plan.reason, plan.message);
  output.result({ pipeline, dryRun: true, ...plan }, ({ message, stages }, style) =>
    [`pipeline/${pipeline}: ${message}`, renderStages(stages, style), "This was a dry run: nothing was sent."].join(
      "\n",
    ),
  );
  return EXIT.ok;
}

/** Names the release and the stage that the user saw, so that a late message cannot act on the next one. */
export async function steer(
  context: Context,
  verb: ReleaseVerb,
  typed: string,
  options: WaitOptions & { release?: number },
): Promise<ExitCode> {
  const { backend, pipeline, record } = await findPipeline(context, typed);
  const type = `release.${verb}` as const;
  const about = { pipeline, release: options.release ?? meantBy(record, type) };
  const stage = record.current?.stages[record.current.stage]?.name;
  const command: Steering = type === "release.promote" ? { type, ...about, stage } : { type, ...about };
  return submit(context, [command], options, backend);
}

export async function status(context: Context, typed: string, options: WaitOptions): Promise<ExitCode> {
  const { backend, pipeline, record } = await findPipeline(context, typed);
  const view = describePipeline(record);
  const { current, generation } = record;
  if (!options.wait || !current) {
    const { release, waiting, attention } = view.status;
    context.output.result({ pipeline, release, waiting, attention }, (_shown, style) =>
      renderPipeline(printableData(view), style),
    );
    return EXIT.ok;
  }

  const receipt = receiptToFollow("release.start", {
    pipeline,
    generation,
    revision: current.number,
    at: current.requestedAt,
  });
  const { outcomes, views } = await follow(context, [{ backend, key: pipeline, receipt }], deadlineOf(options));
  const [outcome, latest] = [outcomes.get(pipeline), views.get(pipeline)];
  const { release, waiting, attention } = (latest?.kind === "Pipeline" ? latest : view).status;
  context.output.result({ pipeline, release, waiting, attention, outcome }, (shown, style) =>
    shown.outcome ? renderOutcome(`pipeline/${pipeline}`, shown.outcome, style) : "",
  );
  return outcome ? EXIT_FOR[outcome.state] : EXIT.failed;
}

export async function list(context: Context, typed: string): Promise<ExitCode> {
  const { pipeline, record } = await findPipeline(context, typed);
  context.output.result({ pipeline, releases: describeReleases(record) }, ({ releases }, style) =>
    releases.length > 0 ? renderReleases(releases, style) : `pipeline/${pipeline} has had no release.`,
  );
  return EXIT.ok;
}
