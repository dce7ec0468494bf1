import { describeGroup } from "../../shared/decide/views/describe.ts";
import { byUrgency } from "../../shared/model/attention.ts";
import type { GroupView } from "../../shared/model/view.ts";
import { pauseFor, poll } from "../backend/poll.ts";
import { RepeatedReads } from "../backend/repeated-reads.ts";
import type { Context } from "../context/context.ts";
import { EXIT, type ExitCode, InputError } from "../errors/errors.ts";
import { findGroup, loadFleet, loadRecord } from "../groups/find-group.ts";
import { parseSelector } from "../input/selector.ts";
import { Live, type LiveView } from "../terminal/live.ts";
import { FLEET, renderFleet } from "../views/fleet.ts";
import { GROUP, renderGroup } from "../views/group.ts";

interface GetOptions {
  selector?: string;
  attention?: boolean;
  watch?: boolean;
}

export async function get(context: Context, typed: string | undefined, options: GetOptions): Promise<ExitCode> {
  if (typed === undefined) await getFleet(context, options);
  else if (options.selector !== undefined) throw new InputError("give either a GROUP or --selector");
  else if (options.attention) throw new InputError("give either a GROUP or --attention");
  else await getGroup(context, typed, options);
  return EXIT.ok;
}

async function getGroup(context: Context, typed: string, options: GetOptions): Promise<void> {
  const { backend, group, record } = await findGroup(context, typed);
  const first = describeGroup(record);
  if (!options.watch) return context.output.result(first, renderGroup);

  let deleted = false;
  const last = await watch(context, GROUP, first, pauseFor(1), async () => {
    const latest = await loadRecord(backend, group);
    deleted = !latest;
    return latest && describeGroup(latest);
  });
  if (deleted) context.output.note(`Drover no longer manages ${group}.`);
  context.output.result(last, () => "");
}

async function getFleet(context: Context, options: GetOptions): Promise<void> {
  const selects = options.selector === undefined ? () => true : parseSelector(options.selector);
  const backend = await context.backend();
  let fleetSize = 0;
  const read = async (): Promise<GroupView[]> => {
    const records = await loadFleet(backend, context.options);
    const views = records.filter((record) => selects(record.intent.labels ?? {})).map(describeGroup);
    fleetSize = views.length;
    return views
      .filter(({ status }) => !options.attention || status.attention)
      .sort((a, b) => byUrgency(a.status.attention?.level, b.status.attention?.level));
  };
  // A selector that matches nothing must not pass for a healthy fleet.
  const frame: LiveView<GroupView[]>["frame"] = (views, style) =>
    views.length === 0 && fleetSize > 0 ? "No group needs attention." : renderFleet(views, style);
  const first = await read();
  if (!options.watch) return context.output.result({ groups: first }, ({ groups }, style) => frame(groups, style));
  const last = await watch(context, { ...FLEET, frame }, first, pauseFor(fleetSize), read);
  context.output.result({ groups: last }, () => "");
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
