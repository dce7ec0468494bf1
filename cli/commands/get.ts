import { describePipeline } from "../../shared/decide/pipeline/describe.ts";
import { describeGroup } from "../../shared/decide/views/describe.ts";
import type { Labels } from "../../shared/manifest/selector.ts";
import { byUrgency } from "../../shared/model/attention.ts";
import type { PipelineView } from "../../shared/model/pipeline-view.ts";
import type { GroupView } from "../../shared/model/view.ts";
import { pauseFor, poll } from "../backend/poll.ts";
import { RepeatedReads } from "../backend/repeated-reads.ts";
import type { Context } from "../context/context.ts";
import { EXIT, type ExitCode, InputError } from "../errors/errors.ts";
import { findGroup, loadFleet, loadRecord } from "../groups/find-group.ts";
import { parseSelector } from "../input/selector.ts";
import { findPipeline, loadPipeline, loadPipelines, namesPipeline } from "../pipelines/find-pipeline.ts";
import { Live, type LiveView } from "../terminal/live.ts";
import { FLEET, renderFleet } from "../views/fleet.ts";
import { GROUP, renderGroup } from "../views/group.ts";
import type { View } from "../views/progress.ts";
import { PIPELINE, renderPipeline, renderPipelines } from "../views/release.ts";

interface GetOptions {
  selector?: string;
  attention?: boolean;
  watch?: boolean;
}

export async function get(context: Context, typed: string | undefined, options: GetOptions): Promise<ExitCode> {
  if (typed === undefined) await getFleet(context, options);
  else if (options.selector !== undefined) throw new InputError("give either a GROUP or --selector");
  else if (options.attention) throw new InputError("give either a GROUP or --attention");
  else await (namesPipeline(typed) ? getPipeline : getGroup)(context, typed, options);
  return EXIT.ok;
}

async function getGroup(context: Context, typed: string, options: GetOptions): Promise<void> {
  const { backend, group, record } = await findGroup(context, typed);
  if (!options.watch) return context.output.result(describeGroup(record), renderGroup);
  await watchOne(context, group, GROUP, describeGroup(record), async () => {
    const latest = await loadRecord(backend, group);
    return latest && describeGroup(latest);
  });
}

async function getPipeline(context: Context, typed: string, options: GetOptions): Promise<void> {
  const { backend, pipeline, record } = await findPipeline(context, typed);
  if (!options.watch) return context.output.result(describePipeline(record), renderPipeline);
  await watchOne(context, `pipeline/${pipeline}`, PIPELINE, describePipeline(record), async () => {
    const latest = await loadPipeline(backend, pipeline);
    return latest && describePipeline(latest);
  });
}

async function watchOne<Data>(
  context: Context,
  name: string,
  view: LiveView<Data>,
  first: Data,
  read: () => Promise<Data | undefined>,
): Promise<void> {
  let deleted = false;
  const last = await watch(context, view, first, pauseFor(1), async () => {
    const latest = await read();
    deleted = !latest;
    return latest;
  });
  if (deleted) context.output.note(`Drover no longer manages ${name}.`);
  context.output.result(last, () => "");
}

interface Fleet {
  groups: GroupView[];
  pipelines?: PipelineView[];
}

async function getFleet(context: Context, options: GetOptions): Promise<void> {
  const selects = options.selector === undefined ? () => true : parseSelector(options.selector);
  const { project, location } = context.options;
  const backend = await context.backend();
  let fleetSize = 0;
  const isSelected = ({ intent }: { intent: { labels?: Labels } }): boolean => selects(intent.labels ?? {});
  const mostUrgentFirst = <Shown extends View>(views: Shown[]): Shown[] =>
    views
      .filter(({ status }) => !options.attention || status.attention)
      .sort((a, b) => byUrgency(a.status.attention?.level, b.status.attention?.level));
  const read = async (): Promise<Fleet> => {
    // A pipeline has no location.
    const [records, ofPipelines] = await Promise.all([
      loadFleet(backend, context.options),
      location ? [] : loadPipelines(backend, project),
    ]);
    const groups = records.filter(isSelected).map(describeGroup);
    const pipelines = mostUrgentFirst(ofPipelines.filter(isSelected).map(describePipeline));
    fleetSize = groups.length;
    return { groups: mostUrgentFirst(groups), ...(pipelines.length > 0 && { pipelines }) };
  };
  const frame: LiveView<Fleet>["frame"] = ({ groups, pipelines }, style) => {
    // A selector that matches nothing must not pass for a healthy fleet.
    const ofGroups = groups.length === 0 && fleetSize > 0 ? "No group needs attention." : renderFleet(groups, style);
    return pipelines ? `${ofGroups}\n\n${renderPipelines(pipelines, style)}` : ofGroups;
  };
  const lines = ({ groups, pipelines = [] }: Fleet): string[] => [
    ...FLEET.lines(groups),
    ...pipelines.flatMap(PIPELINE.lines),
  ];
  const first = await read();
  if (!options.watch) return context.output.result(first, frame);
  context.output.result(await watch(context, { frame, lines }, first, pauseFor(fleetSize), read), () => "");
}

/** Shows what `read` gives until it gives nothing or the user interrupts. Gives the last that it showed. */
async function watch<Data>(
  { io, output }: Context,
  view: LiveView<Data>,
  first: Data,
  pauseMs: number,
  read: () => Promise<Data | undefined>,
): Promise<Data> {
  // With -o json, standard output is kept for the one value at the end.
  const live = new Live(output.format === "text" ? io.stdout : io.stderr, io.env, view);
  const stop = new AbortController();
  void io.interrupted().then(() => stop.abort());
  const reads = new RepeatedReads((text) => live.above(() => output.note(text, "yellow")));
  let last = first;
  const look = async (): Promise<boolean> => {
    const latest = await reads.attempt("view", read);
    last = latest?.value ?? last;
    live.show(last);
    return latest !== undefined && latest.value === undefined;
  };
  await poll(look, pauseMs, stop.signal).finally(() => live.end());
  return last;
}
