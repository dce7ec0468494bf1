import { changeIntent } from "../../decide/commands/change-intent.ts";
import { objection } from "../../decide/commands/objections.ts";
import { withOwnRelease } from "../../decide/commands/releases.ts";
import { settingChanges } from "../../decide/fields/settings.ts";
import { reportOn } from "../../decide/member/report.ts";
import { changePipeline } from "../../decide/pipeline/commands.ts";
import { describePipeline } from "../../decide/pipeline/describe.ts";
import { describeOutOfReach, selectGroups } from "../../decide/pipeline/selection.ts";
import { withRelease } from "../../decide/pipeline/start.ts";
import { currentChanges } from "../../decide/rollout/history.ts";
import { nameOf, sameResource } from "../../manifest/links.ts";
import { pipelineKey } from "../../manifest/pipeline/key.ts";
import type { PipelineManifest } from "../../manifest/pipeline/types.ts";
import type { Labels } from "../../manifest/selector.ts";
import { type Cause, causeOf } from "../../model/cause.ts";
import type { CommandOf } from "../../model/commands.ts";
import type { PipelineRecord, PlannedRelease } from "../../model/pipeline-record.ts";
import type { MemberView, PipelinePlan, ReleaseView } from "../../model/pipeline-view.ts";
import { describeChanges } from "../../model/template-changes.ts";
import { readGroup } from "../groups/observe.ts";
import { inBatches } from "../loop/batches.ts";
import { resolveRelease, type Sources } from "./resolve.ts";

// What a command would do, found by the code that would do it. Nothing here writes.

/** The command would be published after every one so far, whatever this machine's clock says. */
const LATEST = Number.MAX_SAFE_INTEGER;

/** `fleet` has the labels of every group, as they would be after the same apply. */
export function planPipeline(
  previous: PipelineRecord | undefined,
  { metadata, spec }: PipelineManifest,
  fleet: ReadonlyMap<string, Labels>,
): PipelinePlan {
  const selection = selectGroups(spec, fleet);
  const before = previous?.intent.spec && { labels: previous.intent.labels, ...previous.intent.spec };
  const settings = settingChanges(before ?? {}, { labels: metadata.labels, ...spec });
  const refused = selection.refusals.map(({ message }) => `a release would be refused: ${message}`);
  return {
    pipeline: pipelineKey(metadata),
    action: before ? (settings.length > 0 ? "update" : "none") : "create",
    settings,
    stages: selection.stages.map(({ stage, groups }) => ({ name: stage.name, groups })),
    warnings: [...refused, describeOutOfReach(selection)].filter((warning) => warning !== undefined),
  };
}

/** Each stage's groups with what each would move from and to, or why the start would be refused. */
export async function planRelease(
  sources: Sources,
  previous: PipelineRecord,
  command: CommandOf<"release.start">,
  now: number,
): Promise<{ message: string; stages: ReleaseView["stages"] } | Cause> {
  const { record: next, verdict } = changePipeline(previous, command, {
    at: Math.max(now, previous.intent.startedAt ?? 0),
    now,
  });
  const resolved = verdict.accepted ? await resolveRelease(sources, describePipeline(next), command) : causeOf(verdict);
  if ("reason" in resolved) return resolved;
  const { record, answer } = withRelease(next, command, resolved, now);
  const planned = [record.current, record.waiting].find((one) => one && one.number === answer.revision);
  const stages: ReleaseView["stages"] = [];
  for (const { name, members } of planned?.stages ?? []) {
    const groups = await inBatches(members, async ({ group, shown }) => ({
      group,
      ...shown,
      ...(planned && (await planMember(sources, group, { pipeline: record.pipeline, ...planned }, now))),
    }));
    stages.push({ name, phase: "Pending", groups });
  }
  return { message: [answer.message, describeOutOfReach(resolved.selection)].filter(Boolean).join("; "), stages };
}

/** As the group is now. By its turn, what holds it may have passed. */
async function planMember(
  { store, compute }: Sources,
  group: string,
  { pipeline, number: release, values, ignoreFreeze }: PlannedRelease & { pipeline: string },
  now: number,
): Promise<Partial<MemberView>> {
  const previous = (await store.load(group))?.record;
  const { gone, claimedBy, busy } = reportOn(previous, pipeline);
  const hold = gone ?? claimedBy ?? busy;
  if (hold || !previous) return hold ? causeOf(hold) : {};

  const claimed = {
    ...previous,
    pipelines: {
      ...previous.pipelines,
      [pipeline]: { ...previous.pipelines?.[pipeline], serial: 0, claim: { release } },
    },
  };
  const start = {
    type: "member.start",
    id: "",
    group,
    pipeline,
    release,
    serial: 1,
    savedAt: now,
    since: release,
    values,
    ignoreFreeze,
  } as const;
  const { record: next, verdict } = changeIntent(claimed, start, { at: LATEST, now });
  if (!verdict.accepted) return causeOf(verdict);
  const snapshot = await readGroup(compute, next, true);
  const { record, verdict: made } = withOwnRelease(start, next, snapshot, now);
  const refusal = made?.accepted === false ? made : objection(start, { previous, next: record }, snapshot, now);
  if (refusal) return causeOf(refusal);
  const { current, stable } = record.rollouts;
  const change = sameResource(current?.template, stable?.template)
    ? undefined
    : describeChanges(currentChanges(record));
  return { to: current && nameOf(current.template), change };
}
