import type { JSX } from "preact";
import type { RevisionView } from "../../../shared/model/view.ts";
import type { GroupReply } from "../replies.ts";
import { dateAndTime, inWords, timeBetween } from "./format.ts";
import { Badge, Empty, Table } from "./parts.tsx";
import { OUTCOME_TONES } from "./tones.ts";

export function HistoryTab({ history }: GroupReply): JSX.Element {
  if (history.length === 0)
    return <Empty title="No history yet">Each template that the group runs is listed here.</Empty>;
  const newestFirst = history.toSorted((a, b) => b.revision - a.revision);
  return <Table label="History" rows={newestFirst} columns={COLUMNS} keyOf={({ revision }) => revision} />;
}

const COLUMNS: Record<string, (revision: RevisionView) => JSX.Element | string> = {
  Template: ({ revision, template, change }) => (
    <div class={change ? undefined : "nowrap"}>
      <b>{change ?? template}</b>
      <small>
        Revision {revision}
        {change && ` · ${template}`}
      </small>
    </div>
  ),
  Outcome: ({ outcome }) => <Badge tone={OUTCOME_TONES[outcome]}>{inWords(outcome)}</Badge>,
  "Started (UTC)": ({ startedAt, finishedAt }) => (
    <div class="nowrap">
      {dateAndTime(startedAt)}
      {finishedAt && finishedAt !== startedAt && <small>Took {timeBetween(startedAt, finishedAt)}</small>}
    </div>
  ),
  Why: ({ reason, message }) => message || inWords(reason),
};
