import { groupKey } from "../../shared/manifest/group-id.ts";
import { groupStateOf, leadershipOf } from "../../shared/model/states.ts";
import type { Condition } from "../../shared/model/status.ts";
import { layerLines } from "../../shared/model/template-changes.ts";
import type { GroupView } from "../../shared/model/view.ts";
import type { LiveView } from "../terminal/live.ts";
import { type Style, styleOf } from "../terminal/style.ts";
import { shortTime } from "../terminal/words.ts";
import { wrap } from "../terminal/wrap.ts";
import { attentionLines, renderAttention } from "./attention.ts";
import { renderValue } from "./fields.ts";
import { isUnderWay, renderRollout, rolloutLines } from "./rollout.ts";
import { toned } from "./tones.ts";
import { renderTemplates, templatesLine, waitingLines } from "./vms.ts";

type Status = GroupView["status"];
type Section = [label: string, body: string | undefined];

const LABEL_WIDTH = 9;
const PLAIN = styleOf(false);

export const GROUP: LiveView<GroupView> = { frame: renderGroup, lines: groupLines };

export function renderGroup(view: GroupView, style: Style): string {
  const { status, metadata } = view;
  const labels = Object.entries(metadata.labels ?? {}).map(([key, value]) => `${key}=${value}`);
  const heading = [style.bold(groupKey(metadata)), toned(groupStateOf(status), style), style.dim(labels.join(","))];
  const sections: Section[] = [
    ...status.conditions.map((condition): Section => [condition.type, renderCondition(condition, style)]),
    ["Size", status.size && renderSize(status.size)],
    ["Template", status.template && layerLines(status.template).join("\n")],
    ["VMs", renderTemplates(status.instances, style)],
    ["Leader", leadershipOf(status.instances)?.summary],
    ["Read", status.observedAt && shortTime(status.observedAt)],
    ["Rollout", status.rollout && renderRollout(status.rollout, style)],
    ["Waiting", waitingLines(status.instances).join("\n")],
    ["Drift", status.drift && renderDrift(status.drift, style)],
    ...status.warnings.map((warning): Section => ["Warning", style.yellow(warning)]),
  ];
  const hanging = (body: string): string =>
    wrap(body, style.columns - LABEL_WIDTH).replaceAll("\n", `\n${" ".repeat(LABEL_WIDTH)}`);
  const blocks = sections.flatMap(([label, body]) =>
    body ? [style.dim(label.padEnd(LABEL_WIDTH)) + hanging(body)] : [],
  );
  const attention = status.attention ? ["", renderAttention("Attention", status.attention, style)] : [];
  return [heading.join("  ").trimEnd(), ...blocks, ...attention].join("\n");
}

/** The same facts as lines that each stand alone in a log. */
function groupLines({ metadata, status }: GroupView): string[] {
  const { conditions, size, instances, rollout, drift, warnings, attention } = status;
  // While a rollout is under way, a condition that only repeats it adds nothing.
  const news = conditions.filter(({ message }) => !(isUnderWay(rollout) && message === rollout.message));
  const leadership = leadershipOf(instances);
  const lines = [
    ...(rollout ? rolloutLines(rollout, PLAIN) : []),
    `VMs ${templatesLine(instances)}`,
    ...(leadership ? [`leader ${leadership.summary}`] : []),
    ...waitingLines(instances).map((line) => `waiting ${line}`),
    ...news.map((condition) => `${condition.type} ${renderCondition(condition, PLAIN)}`),
    ...(size ? [`size ${renderSize(size).replace("\n", "; ")}`] : []),
    ...(drift ? [`drift ${renderDrift(drift, PLAIN).replaceAll("\n", "; ")}`] : []),
    ...warnings.map((warning) => `warning: ${warning}`),
    ...attentionLines(attention),
  ];
  return lines.map((line) => `${groupKey(metadata)}  ${line}`);
}

function renderCondition({ status, reason, message }: Condition, style: Style): string {
  return `${toned(status, style)}: ${message || reason}`;
}

function renderSize({ description, next }: NonNullable<Status["size"]>): string {
  return next ? `${description}\nnext at ${shortTime(next.at)}: ${next.description}` : description;
}

export function renderDrift(drift: NonNullable<Status["drift"]>, style: Style): string {
  const { by, method, changedAt, detectedAt, repairedAt, fields } = drift;
  const cause = changedAt
    ? `changed by ${by ?? "someone"} at ${shortTime(changedAt)} (${method})`
    : `changed outside Drover, found at ${shortTime(detectedAt)}`;
  const state = repairedAt ? `repaired at ${shortTime(repairedAt)}` : style.yellow("not repaired");
  const details = fields.map(({ path, from, to }) => `${path}: found ${renderValue(from)}, wanted ${renderValue(to)}`);
  return [`${cause}, ${state}`, ...details].join("\n");
}
