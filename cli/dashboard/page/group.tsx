import type { JSX } from "preact";
import { type GroupKey, groupId } from "../../../shared/manifest/group-id.ts";
import type { Condition } from "../../../shared/model/status.ts";
import { layerLines } from "../../../shared/model/template-changes.ts";
import { listOf } from "../../../shared/model/wording.ts";
import { MAX_LISTED } from "../../terminal/words.ts";
import type { GroupReply, GroupStatus } from "../replies.ts";
import { AttentionNotice } from "./attention.tsx";
import { dateAndTime, inWords } from "./format.ts";
import { HistoryTab } from "./history.tsx";
import { ActivityBadge, Glyph, Notice, TemplateBar } from "./parts.tsx";
import { RolloutTab } from "./rollout.tsx";
import { linkTo, TABS, type Tab } from "./route.ts";
import { ScheduleTab } from "./schedule.tsx";
import { Shell } from "./shell.tsx";
import { ACTIVITY_TONES, type Tone } from "./tones.ts";
import { useLive } from "./use-live.ts";
import { VmsTab } from "./vms.tsx";

const VIEWS: Record<Tab, (reply: GroupReply) => JSX.Element> = {
  rollout: RolloutTab,
  vms: VmsTab,
  schedule: ScheduleTab,
  history: HistoryTab,
};

export function GroupPage({ group, tab = "vms" }: { group: GroupKey; tab?: Tab }): JSX.Element {
  const live = useLive<GroupReply>(`api/groups/${group}`);
  const View = VIEWS[tab];
  return (
    <Shell title={groupId(group).name} live={live}>
      {live.reply ? (
        <>
          <Overview {...live.reply} />
          <nav class="tabs" aria-label="Views of this group">
            {(Object.keys(TABS) as Tab[]).map((name) => (
              <a key={name} href={linkTo(group, name)} aria-current={name === tab ? "page" : undefined}>
                {TABS[name]}
              </a>
            ))}
          </nav>
          <View {...live.reply} />
        </>
      ) : (
        live.error && <a href="#/">Back to the fleet</a>
      )}
    </Shell>
  );
}

function Overview({ row, description, status }: GroupReply): JSX.Element {
  const { project, location, name } = groupId(row.group);
  const { size } = status;
  const toneOf = ({ status }: Condition): Tone => {
    if (status === "True") return "good";
    return status === "Unknown" || row.activity === "settled" ? "idle" : ACTIVITY_TONES[row.activity];
  };

  return (
    <>
      <div>
        <p class="muted">
          <a href="#/">Fleet</a> / {project} / {location}
        </p>
        <div class="title">
          <h1>{name}</h1>
          <ActivityBadge row={row} />
          {Object.entries(row.labels).map(([key, value]) => (
            <span key={key} class="label">
              {key}={value}
            </span>
          ))}
        </div>
        {description && <p class="description">{description}</p>}
      </div>
      {status.attention && <AttentionNotice attention={status.attention} />}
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
        <div>
          <dt>Size</dt>
          <dd>
            {size?.description ?? "Not yet known"}
            {size?.next && (
              <small>
                Next, on {dateAndTime(size.next.at)}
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
      {status.drift && <DriftNotice drift={status.drift} />}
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

function DriftNotice({ drift }: { drift: NonNullable<GroupStatus["drift"]> }): JSX.Element {
  const { by = "Someone", fields, changedAt, detectedAt, repairedAt } = drift;
  return (
    <Notice tone={repairedAt ? "idle" : "warn"}>
      <b>Drift.</b> {by} changed{" "}
      {listOf(
        fields.map(({ path }) => path),
        MAX_LISTED,
      )}{" "}
      ({dateAndTime(changedAt ?? detectedAt)}).{" "}
      {repairedAt ? `Repaired ${dateAndTime(repairedAt)}.` : "It has not been repaired."}
    </Notice>
  );
}
