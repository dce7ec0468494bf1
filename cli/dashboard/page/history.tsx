import type { JSX } from "preact";
import type { RevisionView } from "../../../shared/model/view.ts";
import type { Group } from "../replies.ts";
import { inWords } from "./format.ts";
import { Badge, Empty } from "./parts.tsx";
import { type Columns, Table } from "./table.tsx";
import { type Times, timesFor } from "./times.ts";
import { OUTCOME_TONES } from "./tones.ts";

export function HistoryTab({ row, history }: Group): JSX.Element {
  if (history.length === 0)
    return <Empty title="No history yet">Each template that the group runs is listed here.</Empty>;
  const newestFirst = history.toSorted((a, b) => b.revision - a.revision);
  return (
    <Table
      label="History"
      rows={newestFirst}
      columns={columnsIn(timesFor(row.timeZone))}
      keyOf={({ revision }) => revision}
    />
  );
}

function columnsIn(times: Times): Columns<RevisionView> {
  return {
    Template: ({ revision, template, change }) => (
      <div>
        <b>{change ?? template}</b>
        <small>
          Revision {revision}
          {change && ` · ${template}`}
        </small>
      </div>
    ),
    Outcome: ({ outcome }) => <Badge tone={OUTCOME_TONES[outcome]}>{inWords(outcome)}</Badge>,
    When: ({ outcome, startedAt, finishedAt, undoneAt, restoredAt }) => {
      const ending = ["Failed", "Aborted", "Superseded"].includes(outcome) ? outcome : "Finished";
      const later = Object.entries({ [ending]: finishedAt, Undone: undoneAt, "Brought back": restoredAt });
      return (
        <div class="nowrap">
          Started {times.full(startedAt)}
          {later.map(
            ([what, at]) =>
              at && (
                <small key={what}>
                  {what} {times.full(at)}
                </small>
              ),
          )}
        </div>
      );
    },
    Why: ({ reason, message }) => message || inWords(reason),
  };
}
