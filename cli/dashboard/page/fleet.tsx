import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { groupId } from "../../../shared/manifest/group-id.ts";
import { byUrgency } from "../../../shared/model/attention.ts";
import type { Activity } from "../../../shared/model/status.ts";
import { countOf } from "../../../shared/model/wording.ts";
import { isTickLate } from "../../doctor/tick.ts";
import type { FleetReply, GroupRow } from "../replies.ts";
import { AttentionNotice } from "./attention.tsx";
import { inWords, matchesQuery, timeBetween, whole } from "./format.ts";
import { ActivityBadge, Badge, Empty, Filter, Glyph, Notice, Table, TemplateBar } from "./parts.tsx";
import { linkTo } from "./route.ts";
import { Shell } from "./shell.tsx";
import { ACTIVITY_TONES, PHASE_TONES, rolloutMatters } from "./tones.ts";
import { useLive } from "./use-live.ts";

const URGENCY_ORDER = Object.keys(ACTIVITY_TONES) as Activity[];
const MAX_NOTICES = 3;

export function FleetPage(): JSX.Element {
  const live = useLive<FleetReply>("api/fleet");
  return (
    <Shell title="Fleet" live={live}>
      {live.reply && <Fleet {...live.reply} />}
    </Shell>
  );
}

function Fleet({ groups, lastTick, now }: FleetReply): JSX.Element {
  const [query, setQuery] = useState("");
  const [only, setOnly] = useState<Activity>();
  const rows = groups.filter((row) => "vms" in row);
  const shown = rows
    .filter((row) => (!only || row.activity === only) && matchesQuery(query, searchable(row)))
    .sort(
      (a, b) =>
        byUrgency(a.attention?.level, b.attention?.level) ||
        URGENCY_ORDER.indexOf(a.activity) - URGENCY_ORDER.indexOf(b.activity),
    );
  const needy = shown.filter((row) => row.attention);
  const vms = rows.reduce((sum, row) => sum + row.vms.total, 0);

  return (
    <>
      <div class="heading">
        <div>
          <h1>Fleet</h1>
          <p class="muted">
            {countOf(groups.length, "group")} · {whole(vms)} {vms === 1 ? "VM" : "VMs"} ·{" "}
            {lastTick ? `last tick ${timeBetween(lastTick, now)} ago` : "no tick yet"}
          </p>
        </div>
        <Filter label="Filter by name, label or template" query={query} onChange={setQuery} />
      </div>
      {lastTick && isTickLate(Date.parse(lastTick), Date.parse(now)) && (
        <Notice tone="bad">
          The tick has stopped, so this page may be behind. Run <code>drover doctor</code>.
        </Notice>
      )}
      {groups
        .filter((row) => "error" in row)
        .map(({ group, error }) => (
          <Notice key={group} tone="bad">
            {group} cannot be read: {error}
          </Notice>
        ))}
      {needy
        .slice(0, MAX_NOTICES)
        .map(
          ({ group, attention }) => attention && <AttentionNotice key={group} group={group} attention={attention} />,
        )}
      {needy.length > MAX_NOTICES && (
        <p class="muted">{whole(needy.length - MAX_NOTICES)} more need attention, and come first in the list.</p>
      )}
      <div class="counters">
        {URGENCY_ORDER.map((activity) => (
          <button
            key={activity}
            type="button"
            class={`card counter ${ACTIVITY_TONES[activity]}`}
            aria-pressed={only === activity}
            onClick={() => setOnly(only === activity ? undefined : activity)}
          >
            <span class="disc">
              <Glyph tone={ACTIVITY_TONES[activity]} />
            </span>
            <b>{whole(rows.filter((row) => row.activity === activity).length)}</b> {inWords(activity)}
          </button>
        ))}
      </div>
      {groups.length === 0 ? (
        <Empty title="No groups yet">
          Send one with <code>drover apply -f web.yaml</code>, or bring yours in with <code>drover import</code>.
        </Empty>
      ) : (
        <Table key={`${only} ${query}`} label="Groups" rows={shown} columns={COLUMNS} keyOf={(row) => row.group} />
      )}
    </>
  );
}

function searchable({ group, labels, templatesInUse, rollout }: GroupRow): (string | undefined)[] {
  const pairs = Object.entries(labels).map((pair) => pair.join("="));
  return [group, rollout?.phase, rollout?.change, ...pairs, ...Object.keys(templatesInUse)];
}

const COLUMNS: Record<string, (row: GroupRow) => JSX.Element> = {
  Group: (row) => {
    const { project, location, name } = groupId(row.group);
    return (
      <div>
        <a class="name" href={linkTo(row.group, rolloutMatters(row) ? "rollout" : "vms")}>
          {name}
        </a>
        <small class="nowrap">
          {project} / {location}
        </small>
      </div>
    );
  },
  State: (row) => {
    const unmet = row.attention ?? row.conditions.find(({ status }) => status !== "True");
    return (
      <div>
        <ActivityBadge row={row} />
        {unmet && <small title={unmet.message}>{inWords(unmet.reason)}</small>}
      </div>
    );
  },
  "Ready VMs": ({ vms, size }) => (
    <div>
      <b>{whole(vms.ready)}</b> <span class="muted">of {whole(vms.total)}</span>
      <small>{size?.description}</small>
    </div>
  ),
  Templates: (row) => <TemplateBar row={row} />,
  Rollout: ({ rollout }) => {
    if (!rollout) return <span class="muted">None yet</span>;
    const current = rollout.steps.find(({ state }) => state === "current");
    return (
      <div>
        <Badge tone={PHASE_TONES[rollout.phase]}>{inWords(rollout.phase)}</Badge>
        <small>
          {rollout.change ?? rollout.template}
          {current && `, step ${rollout.step} of ${rollout.steps.length}`}
        </small>
      </div>
    );
  },
};
