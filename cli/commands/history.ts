import { describeHistory } from "../../shared/decide/views/describe.ts";
import { nameOf } from "../../shared/manifest/links.ts";
import type { RevisionView } from "../../shared/model/view.ts";
import { formatDuration } from "../../shared/time/duration.ts";
import type { Context } from "../context/context.ts";
import { EXIT, type ExitCode } from "../errors/errors.ts";
import { findGroup } from "../groups/find-group.ts";
import type { Style } from "../terminal/style.ts";
import { table } from "../terminal/table.ts";
import { shortTime } from "../terminal/words.ts";
import { toned } from "../views/tones.ts";

export async function history(context: Context, typed: string): Promise<ExitCode> {
  const { group, record } = await findGroup(context, typed);
  context.output.result({ group, revisions: describeHistory(record) }, ({ revisions }, style) => {
    if (revisions.length === 0) return `${group} has no revisions yet.`;
    const hasChanges = revisions.some(({ change }) => change);
    const withChange = (cells: string[], change = "-"): string[] =>
      hasChanges ? cells.toSpliced(2, 0, change) : cells;
    const rows = revisions.map((revision) => withChange(row(revision, style), revision.change));
    return table(withChange(["REVISION", "TEMPLATE", "STARTED", "TOOK", "OUTCOME", "WHY"], "CHANGE"), rows, style);
  });
  return EXIT.ok;
}

function row(view: RevisionView, style: Style): string[] {
  const { revision, template, startedAt, finishedAt, outcome, message, undoneAt, restoredAt } = view;
  const took = finishedAt ? formatDuration(Date.parse(finishedAt) - Date.parse(startedAt)) : "-";
  const since = [undoneAt && `undone ${shortTime(undoneAt)}`, restoredAt && `brought back ${shortTime(restoredAt)}`];
  const why = [message, ...since].filter(Boolean).join("; ");
  return [String(revision), nameOf(template), shortTime(startedAt), took, toned(outcome, style), why];
}
