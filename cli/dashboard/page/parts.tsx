import type { ComponentChildren, JSX } from "preact";
import type { ReleasePhase } from "../../../shared/model/pipeline-record.ts";
import type { GroupRow } from "../../../shared/model/row.ts";
import { standingIn } from "../../../shared/model/states.ts";
import { inWords, whole } from "./format.ts";
import { PHASE_TONES, STANDING_TONES, type Tone, templateClass, templatesOldestFirst } from "./tones.ts";

const GLYPHS: Record<Tone, string> = {
  good: "M3.5 8.5l3 3 6-7",
  busy: "M13 8a5 5 0 1 1-1.6-3.7M12 1.8v3H9",
  held: "M5.5 4v8M10.5 4v8",
  warn: "M8 3v6M8 12.5v0",
  bad: "M4.5 4.5l7 7M11.5 4.5l-7 7",
  idle: "M4.5 8h7",
};

interface Parent {
  children: ComponentChildren;
}

export function Glyph({ tone }: { tone: Tone }): JSX.Element {
  return (
    <svg class="glyph" viewBox="0 0 16 16" aria-hidden="true">
      <path d={GLYPHS[tone]} />
    </svg>
  );
}

export function Badge({ tone, children }: Parent & { tone: Tone }): JSX.Element {
  return (
    <span class={`badge ${tone}`}>
      <Glyph tone={tone} />
      {children}
    </span>
  );
}

export const STANDING_WORDS = {
  critical: "Critical",
  warning: "Needs a look",
  working: "Working",
  held: "Held",
  asleep: "Asleep",
  settled: "Settled",
};

/** A group that needs attention is never shown as well, whatever its state. */
export function StateBadge({ row: { state, attention } }: { row: GroupRow }): JSX.Element {
  const standing = standingIn(state, attention);
  const words = attention ? `${STANDING_WORDS[standing]}${state === "paused" ? ", paused" : ""}` : inWords(state);
  return <Badge tone={STANDING_TONES[standing]}>{words}</Badge>;
}

export function PhaseBadge({ phase }: { phase: ReleasePhase }): JSX.Element {
  return <Badge tone={PHASE_TONES[phase]}>{inWords(phase)}</Badge>;
}

export function Notice({ tone, children }: Parent & { tone: Tone }): JSX.Element {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "note"}>
      <Glyph tone={tone} />
      <div>{children}</div>
    </div>
  );
}

export function Empty({ title, children }: Parent & { title: string }): JSX.Element {
  return (
    <section class="card empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </section>
  );
}

export function TemplateBar({ row }: { row: GroupRow }): JSX.Element {
  const templates = templatesOldestFirst(row);
  if (templates.length === 0) return <span class="muted">No VMs</span>;
  return (
    <div>
      <div class="bar" aria-hidden="true">
        {templates.map((name) => (
          <span key={name} class={templateClass(row, name)} style={{ flexGrow: row.templatesInUse[name] }} />
        ))}
      </div>
      <ul class="legend">
        {templates.map((name) => (
          <li key={name}>
            <span class={`swatch ${templateClass(row, name)}`} />
            {name} <b>{whole(row.templatesInUse[name] ?? 0)}</b>
          </li>
        ))}
      </ul>
    </div>
  );
}
