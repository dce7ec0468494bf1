import type { JSX } from "preact";
import { groupId } from "../../../shared/manifest/group-id.ts";
import { byUrgency } from "../../../shared/model/attention.ts";
import type { GroupRow } from "../../../shared/model/row.ts";
import { type FleetStanding, STANDINGS, standingIn } from "../../../shared/model/states.ts";
import { countOf } from "../../../shared/model/wording.ts";
import type { Fleet, PipelineRow, Reply } from "../replies.ts";
import { linkTo, param, setParams } from "./address.ts";
import { Advice, AttentionNotice } from "./attention.tsx";
import { inWords, timeBetween, whole } from "./format.ts";
import { Empty, Glyph, Notice, PhaseBadge, STANDING_WORDS, StateBadge, TemplateBar } from "./parts.tsx";
import { type Searchable, search } from "./search.ts";
import { Shell } from "./shell.tsx";
import { type Columns, Filter, Table } from "./table.tsx";
import { timesFor } from "./times.ts";
import { PHASE_TONES, rolloutMatters, STANDING_TONES } from "./tones.ts";
import { useLive } from "./use-live.ts";

export function FleetPage(): JSX.Element {
  const live = useLive<Fleet>("api/fleet");
  return (
    <Shell title="Fleet" live={live}>
      {live.reply && <FleetView {...live.reply} />}
    </Shell>
  );
}

const standingOf = ({ state, attention }: GroupRow): FleetStanding => standingIn(state, attention);

function FleetView({ groups, pipelines, unreadable, narrowed, lastTick, now, flags }: Reply & Fleet): JSX.Element {
  const [query = "", only] = [param("q"), param("only")];
  const { found, problem } = search(groups, query, searchableGroup);
  const ofPipelines = search(pipelines, query, searchablePipeline).found.sort((a, b) =>
    byUrgency(a.attention?.level, b.attention?.level),
  );
  const vms = groups.reduce((sum, row) => sum + row.vms.total, 0);
  const narrowing = narrowed && `narrowed by ${narrowed.by}, which leaves out ${countOf(narrowed.leftOut, "group")}`;
  const tick = lastTick ? `last tick ${timeBetween(lastTick, now)} ago` : "no tick yet";

  return (
    <>
      <div class="heading">
        <div>
          <h1>Fleet</h1>
          <p class="muted">
            {[countOf(groups.length, "group"), `${whole(vms)} ${vms === 1 ? "VM" : "VMs"}`, narrowing, tick]
              .filter(Boolean)
              .join(" · ")}
          </p>
        </div>
        <Filter label="Filter: words, or team=shop" />
      </div>
      {unreadable.map(({ key, error }) => (
        <Notice key={key} tone="bad">
          {key} cannot be read: {error}
        </Notice>
      ))}
      {ofPipelines.map((row) => (
        <PipelineNotice key={row.pipeline} row={row} flags={flags} />
      ))}
      <div class="counters">
        {STANDINGS.map((standing) => (
          <Counter
            key={standing}
            standing={standing}
            count={found.filter((row) => standingOf(row) === standing).length}
          />
        ))}
      </div>
      {groups.length + unreadable.length > 0 ? (
        <Table
          label="Groups"
          rows={found.filter((row) => !only || standingOf(row) === only)}
          columns={groupColumns(flags)}
          keyOf={(row) => row.group}
          empty={problem}
        />
      ) : narrowed ? (
        <Empty title={`No group matches ${narrowed.by}`}>
          Check the spelling, or start drover dashboard without that.
        </Empty>
      ) : (
        <Empty title="No groups yet">
          Send a manifest with <code>drover apply</code>, or bring your groups in with <code>drover import</code>. Add{" "}
          <code>--help</code> for an example.
        </Empty>
      )}
      {ofPipelines.length > 0 && (
        <Table
          label="Pipelines"
          name="pipelines"
          rows={ofPipelines}
          columns={PIPELINE_COLUMNS}
          keyOf={(row) => row.pipeline}
        />
      )}
    </>
  );
}

/** Their table is below the groups, so one that needs a person or is under way is also named up here. */
function PipelineNotice({
  row: { pipeline, attention, release },
  flags,
}: {
  row: PipelineRow;
  flags: string;
}): JSX.Element | null {
  const link = <a href={linkTo(pipeline)}>Pipeline {pipeline}</a>;
  if (attention)
    return (
      <AttentionNotice attention={attention} flags={flags}>
        {link}
      </AttentionNotice>
    );
  if (!release || release.finishedAt) return null;
  return (
    <Notice tone={PHASE_TONES[release.phase]}>
      <b>{link}:</b> {release.change}, {release.message}
    </Notice>
  );
}

function Counter({ standing, count }: { standing: FleetStanding; count: number }): JSX.Element {
  const isChosen = param("only") === standing;
  const tone = count > 0 ? STANDING_TONES[standing] : "idle";
  return (
    <button
      type="button"
      class={`card counter ${tone}`}
      aria-pressed={isChosen}
      onClick={() => setParams({ only: isChosen ? undefined : standing, from: undefined })}
    >
      <span class="disc">
        <Glyph tone={STANDING_TONES[standing]} />
      </span>
      <b>{whole(count)}</b> {STANDING_WORDS[standing]}
    </button>
  );
}

function searchableGroup(row: GroupRow): Searchable {
  const { group, labels, state, attention, note, templatesInUse, rollout, size } = row;
  const ofRollout = rollout ? [inWords(rollout.phase), rollout.template, rollout.change] : [];
  const words = [state, STANDING_WORDS[standingOf(row)], attention?.message, note, size?.description];
  return { labels, texts: [group, ...words, ...ofRollout, ...Object.keys(templatesInUse)] };
}

function searchablePipeline({ pipeline, labels, attention, release }: PipelineRow): Searchable {
  return {
    labels,
    texts: [pipeline, attention?.message, release && inWords(release.phase), release?.change, release?.message],
  };
}

function groupColumns(flags: string): Columns<GroupRow> {
  return {
    Group: (row) => {
      const { project, location, name } = groupId(row.group);
      return (
        <div class="named">
          <a class="name" href={linkTo(`${row.group}/${rolloutMatters(row) ? "rollout" : "vms"}`)}>
            {name}
          </a>
          <small>
            {project} / {location}
          </small>
        </div>
      );
    },
    State: (row) => {
      const { state, attention, note, size, timeZone } = row;
      const waking = state === "asleep" && size?.sleep?.until && `Until ${timesFor(timeZone).full(size.sleep.until)}`;
      return (
        <div class={attention && "with-cause"}>
          <StateBadge row={row} />
          <small class={attention && "cause"}>
            {attention ? <Advice attention={attention} flags={flags} /> : waking || note}
          </small>
        </div>
      );
    },
    "Ready VMs": ({ state, vms, size }) => (
      <div>
        {state === "asleep" ? (
          <span class="muted">None wanted</span>
        ) : (
          <>
            <b>{whole(vms.ready)}</b> <span class="muted">of {whole(vms.total)}</span>
          </>
        )}
        <small>{size?.description}</small>
      </div>
    ),
    Templates: (row) => <TemplateBar row={row} />,
    Rollout: ({ rollout }) => {
      if (!rollout) return <span class="muted">None</span>;
      const { phase, change, template, step, steps } = rollout;
      const isOnAStep = steps > 0 && ["Progressing", "AwaitingApproval", "Paused"].includes(phase);
      return (
        <div>
          <PhaseBadge phase={phase} />
          <small>
            {change ?? template}
            {isOnAStep && `, step ${step} of ${steps}`}
          </small>
        </div>
      );
    },
  };
}

const PIPELINE_COLUMNS: Columns<PipelineRow> = {
  Pipeline: ({ pipeline }) => (
    <a class="name" href={linkTo(pipeline)}>
      {pipeline}
    </a>
  ),
  Release: ({ release }) => (release ? `${release.number}: ${release.change}` : <span class="muted">None yet</span>),
  State: ({ release }) =>
    release && (
      <div>
        <PhaseBadge phase={release.phase} />
        <small>{release.message}</small>
      </div>
    ),
};
