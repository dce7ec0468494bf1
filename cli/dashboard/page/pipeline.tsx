import type { JSX } from "preact";
import type { MemberView, ReleaseRow, ReleaseView, StageView } from "../../../shared/model/pipeline-view.ts";
import { countOf } from "../../../shared/model/wording.ts";
import type { Pipeline } from "../replies.ts";
import { linkTo } from "./address.ts";
import { AttentionNotice } from "./attention.tsx";
import { inWords } from "./format.ts";
import { JournalOf } from "./journal.tsx";
import { Empty, Glyph, Notice, PhaseBadge } from "./parts.tsx";
import { Shell } from "./shell.tsx";
import { type Columns, Table } from "./table.tsx";
import { timesFor } from "./times.ts";
import { PHASE_TONES } from "./tones.ts";
import { useLive } from "./use-live.ts";

export function PipelinePage({ pipeline: key }: { pipeline: string }): JSX.Element {
  const live = useLive<Pipeline>(`api/pipelines/${key}`);
  const { reply } = live;
  const { attention, release, waiting } = reply?.pipeline.status ?? {};
  return (
    <Shell title={`Pipeline ${key}`} live={live}>
      <div>
        <p class="muted">
          <a href={linkTo("")}>Fleet</a> / pipelines
        </p>
        <h1>{key}</h1>
      </div>
      {reply && (
        <>
          {attention && <AttentionNotice attention={attention} flags={reply.flags} />}
          {waiting && (
            <Notice tone="held">
              Release {waiting.number} ({waiting.change}): {waiting.message}
            </Notice>
          )}
          {release ? (
            <Release release={release} />
          ) : (
            <Empty title="No release yet">
              Its stages are {reply.pipeline.spec.stages.map(({ name }) => name).join(", ")}.
            </Empty>
          )}
          <h2>Releases</h2>
          <Table
            label="Releases"
            name="releases"
            rows={reply.releases.toReversed()}
            columns={RELEASE_COLUMNS}
            keyOf={({ number }) => number}
            empty="None yet."
          />
          <h2>Journal</h2>
          <JournalOf subject={key} times={timesFor()} />
        </>
      )}
    </Shell>
  );
}

function Release({ release }: { release: ReleaseView }): JSX.Element {
  const { number, change, phase, message, stages, inherited = [] } = release;
  const members = [...stages, { name: "of the release that it replaced", groups: inherited }].flatMap(
    ({ name, groups }) => groups.map((member) => ({ ...member, stage: name })),
  );
  return (
    <>
      <section class="card stack">
        <div class="title">
          <h2>
            Release {number}: {change}
          </h2>
          <PhaseBadge phase={phase} />
        </div>
        <ol class="steps" aria-label="Stages">
          {stages.map((stage, index) => (
            <Stage key={stage.name} stage={stage} number={index + 1} />
          ))}
        </ol>
        <p>{message}</p>
      </section>
      <Table
        label="Groups of the release"
        name="groups"
        rows={members}
        columns={MEMBER_COLUMNS}
        keyOf={({ group }) => group}
      />
    </>
  );
}

function Stage({ stage: { name, phase, groups }, number }: { stage: StageView; number: number }): JSX.Element {
  const tone = PHASE_TONES[phase];
  const done = groups.filter((member) => member.phase === "Succeeded").length;
  return (
    <li class={tone}>
      <span class="disc">{tone === "idle" ? number : <Glyph tone={tone} />}</span>
      <span class="track" aria-hidden="true">
        <span style={{ width: `${(100 * done) / groups.length}%` }} />
      </span>
      <span class="what">
        {name}
        <small>
          {inWords(phase)}, {countOf(groups.length, "group")}
        </small>
      </span>
    </li>
  );
}

const MEMBER_COLUMNS: Columns<MemberView & { stage: string }> = {
  Stage: ({ stage }) => stage,
  Group: ({ group }) => <a href={linkTo(`${group}/rollout`)}>{group}</a>,
  State: ({ phase, message }) => (
    <div>
      <PhaseBadge phase={phase} />
      <small>{message}</small>
    </div>
  ),
  Change: ({ change, from, to }) => change ?? `${from ?? "nothing"} → ${to}`,
};

const RELEASE_COLUMNS: Columns<ReleaseRow> = {
  Release: ({ number, change }) => `${number}: ${change}`,
  Outcome: ({ phase }) => <PhaseBadge phase={phase} />,
  When: ({ requestedAt, finishedAt }) => (
    <div class="nowrap">
      Asked for {timesFor().full(requestedAt)}
      {finishedAt && <small>Ended {timesFor().full(finishedAt)}</small>}
    </div>
  ),
  Why: ({ message }) => message,
};
