import { pipelineAttention } from "../../../shared/decide/pipeline/describe.ts";
import type { PipelineRecord } from "../../../shared/model/pipeline-record.ts";
import { HOUR, MINUTE } from "../../../shared/time/duration.ts";
import { NO_FAULTS } from "../fault-rates.ts";
import type { PipelineChecker } from "./checker.ts";
import type { PipelinePlayer } from "./player.ts";

const ATTEND_EVERY_MS = 5 * MINUTE;
/** Longer than any window, override, soak or late message. */
const QUIET_MS = 50 * MINUTE;
const BOUND_MS = 12 * HOUR;
/** By then every window of the day has closed. */
const WINDOWS_END = Date.parse("2027-01-04T14:30:00Z");
const ENDS_OR_SAYS = "a release ends or says what it waits for";

/** Ends the faults. A person then does only what Drover advises, until every release has ended and every group is at rest. */
export async function heal(player: PipelinePlayer): Promise<number> {
  const { run } = player;
  const checker: PipelineChecker = run.checker;
  run.setFaultRates(NO_FAULTS);
  const faultsEndedAt = run.scheduler.now;
  const tried = new Map<string, number>();
  let busyUntil = Math.max(faultsEndedAt, WINDOWS_END - QUIET_MS);
  while (run.scheduler.now - busyUntil < QUIET_MS) {
    await run.advance(ATTEND_EVERY_MS);
    const open = [...checker.pipelines.values()].filter(isUnfinished);
    const unsettled = [...checker.groups.values()].filter(({ status }) => status.activity !== "settled");
    for (const record of open) follow(player, pipelineAttention(record)?.next, tried);
    for (const { group, status, intent } of open.length === 0 ? unsettled : []) {
      const advice = intent.pause?.paused ? [`drover resume ${group} --revert`] : status.attention?.next;
      const isPastAdvice = !follow(player, advice, tried) && status.activity === "failed";
      if (isPastAdvice && checker.isPiledOnFailure(group)) player.send({ type: "rollout.undo", group, toRevision: 1 });
    }
    if (open.length + unsettled.length > 0) busyUntil = Math.max(busyUntil, run.scheduler.now);
    if (run.scheduler.now - faultsEndedAt < BOUND_MS) continue;
    const [pipeline, group] = [open[0], unsettled[0]];
    if (pipeline)
      checker.violate(ENDS_OR_SAYS, `${pipeline.pipeline} is ${JSON.stringify(pipeline.current?.standing)}`);
    else checker.violate("each group converges", `${group?.group} is ${JSON.stringify(group?.status.conditions)}`);
    checker.review();
  }
  checkLeftovers(checker);
  checker.checkAtRest();
  checker.review();
  return Math.max(0, (run.simulator.vmLog.at(-1)?.time ?? 0) - faultsEndedAt);
}

function isUnfinished({ current, waiting }: PipelineRecord): boolean {
  return waiting !== undefined || (current !== undefined && current.course.kind !== "ended");
}

/** Runs the first command that changes something, unless it has been tried twice in vain. Says whether there was one. */
function follow(player: PipelinePlayer, advice: string[] | undefined, tried: Map<string, number>): boolean {
  const line = advice?.find((one) => commandIn(one) && (tried.get(one) ?? 0) < (one.includes("promote") ? 6 : 2));
  if (!line) return false;
  tried.set(line, (tried.get(line) ?? 0) + 1);
  player.send(commandIn(line) ?? {});
  return true;
}

function commandIn(line: string): Record<string, unknown> | undefined {
  const [, noun, verb = "", subject, number] =
    /^drover (?:(release|rollout) )?(promote|resume|abort|undo) (\S+)(?: --(?:release|rollout) (\d+))?/.exec(line) ??
    [];
  if (!subject) return undefined;
  if (!noun) return { type: "group.resume", group: subject, revert: true };
  return { type: `${noun}.${verb}`, [noun === "release" ? "pipeline" : "group"]: subject, [noun]: Number(number) };
}

function checkLeftovers(checker: PipelineChecker): void {
  const unanswered = [...checker.sent.keys()].find((id) => !checker.answered.has(id));
  if (unanswered) checker.violate("no accepted command is lost", `${unanswered} has no receipt`);
  const unpublished = checker.events.firstUnpublished();
  if (unpublished) checker.violate("every event is published", `${unpublished} was not`);
  for (const { group, pipelines = {} } of checker.groups.values()) {
    const [holder] = Object.entries(pipelines).find(([, { claim, wakeUntil }]) => claim || wakeUntil) ?? [];
    if (holder) checker.violate(ENDS_OR_SAYS, `${holder} still holds ${group}, with no release running`);
  }
}
