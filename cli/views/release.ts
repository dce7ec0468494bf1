import { pipelineKey } from "../../shared/manifest/pipeline/key.ts";
import type { MemberView, PipelineView, ReleaseRow, ReleaseView, StageView } from "../../shared/model/pipeline-view.ts";
import { countOf } from "../../shared/model/wording.ts";
import { formatDuration } from "../../shared/time/duration.ts";
import type { LiveView } from "../terminal/live.ts";
import type { Style } from "../terminal/style.ts";
import { table } from "../terminal/table.ts";
import { indent, shortTime } from "../terminal/words.ts";
import { wrap } from "../terminal/wrap.ts";
import { attentionLines, renderAttention } from "./attention.ts";
import { toned } from "./tones.ts";

/** A live view has to fit the screen, so it shows only so many groups of a stage, the busy ones first. */
const MAX_LIVE_GROUPS = 6;
const QUIET_PHASES = ["Pending", "Succeeded", "RolledBack", "LeftAlone"];
const MARKS: Record<string, string> = { Succeeded: "✓", Pending: "·", LeftAlone: "·", RolledBack: "↩", Failed: "✗" };

export const PIPELINE: LiveView<PipelineView> = {
  frame: (view, style) => renderPipeline(view, style, MAX_LIVE_GROUPS),
  lines({ metadata, status: { release, waiting, attention } }) {
    const lines = [
      ...[release, waiting].flatMap((one) => (one ? releaseLines(one) : [])),
      ...attentionLines(attention),
    ];
    return lines.map((line) => `pipeline/${pipelineKey(metadata)}  ${line}`);
  },
};

function releaseLines({ number, change, phase, message, stages }: ReleaseView): string[] {
  const begun = stages.filter((stage) => stage.phase !== "Pending");
  return [
    ...begun.flatMap((stage) => [
      `release ${number} stage ${stage.name} ${stage.phase}`,
      ...stage.groups
        .filter((member) => member.phase !== "Pending")
        .map(({ group, phase, reason }) => {
          const why = reason && reason !== phase ? ` (${reason})` : "";
          return `release ${number} stage ${stage.name} ${group} ${phase}${why}`;
        }),
    ]),
    `release ${number} (${change}) ${phase}: ${message}`,
  ];
}

export function renderPipeline({ metadata, spec, status }: PipelineView, style: Style, mostGroups = Infinity): string {
  const { release, waiting, attention } = status;
  const name = `pipeline/${pipelineKey(metadata)}`;
  const stages = spec.stages.map((stage) => stage.name).join(" → ");
  const blocks = [
    `${style.bold(name)}  ${stages}\n${release ? renderRelease(release, style, mostGroups) : "It has had no release."}`,
    waiting && renderHeading(waiting, style),
    attention && renderAttention("attention", attention, style),
  ];
  return blocks.filter(Boolean).join("\n\n");
}

function renderHeading({ number, change, phase, message }: ReleaseRow, style: Style): string {
  return `release ${number} of ${change}  ${toned(phase, style)}\n${wrap(message, style.columns)}`;
}

function renderRelease(release: ReleaseView, style: Style, mostGroups: number): string {
  const { stages, inherited } = release;
  const others = inherited
    ? `\n· from the release that it replaced\n${renderMembers(inherited, style, mostGroups)}`
    : "";
  return `${renderHeading(release, style)}\n${renderStages(stages, style, mostGroups)}${others}`;
}

export function renderStages(stages: StageView[], style: Style, mostGroups = Infinity): string {
  const blocks = stages.map(({ name, phase, groups }) => {
    const heading = `${toned(phase, style, MARKS[phase] ?? "▶")} ${style.bold(name)}  ${style.dim(countOf(groups.length, "group"))}`;
    return `${heading}\n${renderMembers(groups, style, mostGroups)}`;
  });
  return blocks.join("\n");
}

function renderMembers(members: MemberView[], style: Style, most: number): string {
  const isQuiet = ({ phase }: MemberView): number => Number(QUIET_PHASES.includes(phase));
  const shown = members.length > most ? members.toSorted((a, b) => isQuiet(a) - isQuiet(b)).slice(0, most) : members;
  const rows = shown.map(({ group, phase, from = "-", to = "-", change, message = "" }) => {
    const move = change ?? (from === to ? `has ${to} already` : `${from} → ${to}`);
    return [group, toned(phase, style), move, phase === "Succeeded" || phase === "RolledBack" ? "" : message];
  });
  const rest = members.length - shown.length;
  return indent(table([], rows, style) + (rest > 0 ? style.dim(`\nand ${rest} more`) : ""), "    ");
}

export function renderReleases(releases: ReleaseRow[], style: Style): string {
  const rows = releases.map(({ number, change, requestedAt, finishedAt, phase, message }) => {
    const took = finishedAt ? formatDuration(Math.max(0, Date.parse(finishedAt) - Date.parse(requestedAt))) : "-";
    return [String(number), change, shortTime(requestedAt), took, toned(phase, style), message];
  });
  return table(["RELEASE", "OF", "STARTED", "TOOK", "PHASE", "WHY"], rows, style);
}

export function renderPipelines(views: PipelineView[], style: Style): string {
  const rows = views.map(({ metadata, spec, status: { release, waiting } }) => {
    const running = release?.stages.findIndex(({ phase }) => phase !== "Succeeded") ?? -1;
    const isUnderWay = release && !release.finishedAt && release.phase !== "RollingBack" && running >= 0;
    return [
      pipelineKey(metadata),
      String(spec.stages.length),
      release ? `${release.number} (${release.change})` : "-",
      release ? toned(release.phase, style) + (isUnderWay ? ` ${release.stages[running]?.name}` : "") : "-",
      waiting ? `${waiting.number} (${waiting.change})` : "-",
    ];
  });
  const causes = views.flatMap(({ metadata, status: { attention } }) =>
    attention ? [renderAttention(`pipeline/${pipelineKey(metadata)}`, attention, style)] : [],
  );
  return [table(["PIPELINE", "STAGES", "RELEASE", "PHASE", "WAITING"], rows, style), ...causes].join("\n\n");
}
