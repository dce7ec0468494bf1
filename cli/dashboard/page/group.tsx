import type { JSX } from "preact";
import { type GroupKey, groupId } from "../../../shared/manifest/group-id.ts";
import { leadershipOf, standingIn } from "../../../shared/model/states.ts";
import type { Condition } from "../../../shared/model/status.ts";
import { layerLines } from "../../../shared/model/template-changes.ts";
import { listOf } from "../../../shared/model/wording.ts";
import { MAX_LISTED } from "../../terminal/words.ts";
import type { Group, GroupStatus, Reply } from "../replies.ts";
import { linkTo, TABS, type Tab } from "./address.ts";
import { AttentionNotice } from "./attention.tsx";
import { inWords, timeBetween } from "./format.ts";
import { HistoryTab } from "./history.tsx";
import { JournalOf } from "./journal.tsx";
import { Glyph, Notice, StateBadge, TemplateBar } from "./parts.tsx";
import { RolloutTab } from "./rollout.tsx";
import { ScheduleTab } from "./schedule.tsx";
import { Shell } from "./shell.tsx";
import { type Times, timesFor } from "./times.ts";
import { STANDING_TONES, type Tone } from "./tones.ts";
import { useLive } from "./use-live.ts";
import { VmsTab } from "./vms.tsx";

const VIEWS: Record<Tab, (reply: Reply & Group) => JSX.Element> = {
  rollout: RolloutTab,
  vms: VmsTab,
  schedule: ScheduleTab,
  history: HistoryTab,
  journal: ({ row }) => <JournalOf subject={row.group} times={timesFor(row.timeZone)} />,
};

export function GroupPage({ group, tab }: { group: GroupKey; tab: Tab }): JSX.Element {
  const live = useLive<Group>(`api/groups/${group}`);
  const View = VIEWS[tab];
  return (
    <Shell title={groupId(group).name} live={live} scheduleZone={live.reply?.row.timeZone}>
      {live.reply ? (
        <>
          <Overview {...live.reply} />
          <nav class="tabs" aria-label="Views of this group">
            {(Object.keys(TABS) as Tab[]).map((name) => (
              <a key={name} href={linkTo(`${group}/${name}`)} aria-current={name === tab ? "page" : undefined}>
                {TABS[name]}
              </a>
            ))}
          </nav>
          <View {...live.reply} />
        </>
      ) : (
        live.error && <a href={linkTo("")}>Back to the fleet</a>
      )}
    </Shell>
  );
}

function Overview({ row, description, status, now, flags }: Reply & Group): JSX.Element {
  const { project, location, name } = groupId(row.group);
  const { size, observedAt } = status;
  const times = timesFor(row.timeZone);
  const standing = standingIn(row.state, row.attention);
  const leadership = leadershipOf(status.instances);
  const toneOf = ({ status }: Condition): Tone => {
    if (status === "True") return "good";
    return status === "Unknown" || standing === "settled" ? "idle" : STANDING_TONES[standing];
  };

  return (
    <>
      <div>
        <p class="muted">
          <a href={linkTo("")}>Fleet</a> / {project} / {location}
          {observedAt && ` · last change seen ${timeBetween(observedAt, now)} ago`}
        </p>
        <div class="title">
          <h1>{name}</h1>
          <StateBadge row={row} />
          {Object.entries(row.labels).map(([key, value]) => (
            <span key={key} class="label">
              {key}={value}
            </span>
          ))}
        </div>
        {description && <p class="description">{description}</p>}
      </div>
      {status.attention && <AttentionNotice attention={status.attention} flags={flags} />}
      <dl class="card facts">
        {status.conditions.map((condition) => (
          <div key={condition.type}>
            <dt class={toneOf(condition)}>
              <Glyph tone={toneOf(condition)} />
              {conditionTitle(condition)}
            </dt>
            <dd>{condition.message || inWords(condition.reason)}</dd>
          </div>
        ))}
        {leadership && (
          <div>
            <dt class={leadership.isSound ? "good" : "warn"}>
              <Glyph tone={leadership.isSound ? "good" : "warn"} />
              Leader
            </dt>
            <dd>
              {leadership.summary}
              {observedAt && <small>As of {times.full(observedAt)}</small>}
            </dd>
          </div>
        )}
        <div>
          <dt>Size</dt>
          <dd>
            {size?.description ?? "Not yet known"}
            {size?.next && (
              <small>
                Next, on {times.full(size.next.at)}
                <br />
                {size.next.description}
              </small>
            )}
          </dd>
        </div>
        <div>
          <dt>Templates</dt>
          <dd>
            <TemplateBar row={row} />
            {status.template && layerLines(status.template).map((line) => <small key={line}>{line}</small>)}
          </dd>
        </div>
      </dl>
      {status.drift && <DriftNotice drift={status.drift} times={times} />}
      {status.warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
    </>
  );
}

function conditionTitle({ type, status }: Condition): string {
  if (status === "True") return type;
  return status === "False" ? `Not ${type.toLowerCase()}` : `${type}: unknown`;
}

function DriftNotice({ drift, times }: { drift: NonNullable<GroupStatus["drift"]>; times: Times }): JSX.Element {
  const { by = "Someone", fields, changedAt, detectedAt, repairedAt } = drift;
  return (
    <Notice tone={repairedAt ? "idle" : "warn"}>
      <b>Drift.</b> {by} changed{" "}
      {listOf(
        fields.map(({ path }) => path),
        MAX_LISTED,
      )}{" "}
      ({times.full(changedAt ?? detectedAt)}).{" "}
      {repairedAt ? `Repaired ${times.full(repairedAt)}.` : "It has not been repaired."}
    </Notice>
  );
}
