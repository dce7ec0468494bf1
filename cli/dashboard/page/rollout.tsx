import type { JSX } from "preact";
import type { RolloutView, StepView } from "../../../shared/model/view.ts";
import type { Group, Reply } from "../replies.ts";
import { CheckCard } from "./check.tsx";
import { percent, whole } from "./format.ts";
import { JournalOf } from "./journal.tsx";
import { Empty, Glyph, Notice, PhaseBadge } from "./parts.tsx";
import { timesFor } from "./times.ts";
import { PHASE_TONES, type Tone } from "./tones.ts";

export function RolloutTab({ row, history, status: { rollout } }: Reply & Group): JSX.Element {
  if (!rollout || !row.rollout) {
    return (
      <Empty title="No rollout to show">
        Apply a new template, or run <code>drover rollout start {row.group} --image IMAGE</code>.
      </Empty>
    );
  }
  const { revision, template, change, rollbackTarget, phase, strategy, message, steps, vms, checks } = rollout;
  const times = timesFor(row.timeZone);
  const startedAt = Date.parse(history.find((one) => one.revision === revision)?.startedAt ?? "");

  return (
    <>
      <section class="card stack">
        <div class="heading">
          <div class="title">
            <h2>
              {change ?? (rollbackTarget && rollbackTarget !== template ? `${rollbackTarget} → ${template}` : template)}
            </h2>
            <PhaseBadge phase={phase} />
          </div>
          <span class="muted">
            Revision {revision}
            {change && ` · ${template}`}
            {strategy && ` · ${strategy}`}
            {phase === "Progressing" && ` · ${whole(vms.ready)} of ${whole(vms.wanted)} new VMs ready`}
          </span>
        </div>
        <ol class="steps" aria-label="Steps">
          {steps.map((step, index) => (
            <Step key={index} step={step} number={index + 1} rollout={rollout} />
          ))}
        </ol>
        <p>{message}</p>
      </section>
      {rollout.unverified && (
        <Notice tone="warn">Unverified: with no health check and no checks, nothing can tell a bad release.</Notice>
      )}
      <div class="grid">
        {checks.map((check) => (
          <CheckCard key={check.name} check={check} times={times} />
        ))}
      </div>
      <JournalOf
        subject={row.group}
        times={times}
        only={({ type, at }) => at >= startedAt && type.startsWith("rollout.")}
      />
    </>
  );
}

function Step({ step, number, rollout }: { step: StepView; number: number; rollout: RolloutView }): JSX.Element {
  const { tone, caption } = appearanceOf(step, number, rollout);
  const isDone = step.state === "done";
  return (
    <li class={tone} aria-current={step.state === "current" ? "step" : undefined}>
      <span class="disc">{isDone || tone === "bad" ? <Glyph tone={tone} /> : number}</span>
      <span class="track" aria-hidden="true">
        <span style={{ width: percent(isDone ? 1 : (step.progress ?? 0)) }} />
      </span>
      <span class="what">
        {step.label}
        <small>{caption}</small>
      </span>
    </li>
  );
}

function appearanceOf(
  { state, progress }: StepView,
  number: number,
  rollout: RolloutView,
): { tone: Tone; caption: string } {
  const { phase, step } = rollout;
  if (state === "done") return { tone: "good", caption: "Done" };
  if (state === "current") {
    return { tone: PHASE_TONES[phase], caption: progress ? `Now, ${whole(progress * 100)}%` : "Now" };
  }
  if (state === "skipped") return { tone: "warn", caption: "Skipped" };
  if (state === "merged") return { tone: "idle", caption: "Adds no VM" };
  if (!["RollingBack", "RolledBack", "Failed"].includes(phase)) return { tone: "idle", caption: "Not started" };
  return number === step ? { tone: "bad", caption: "Turned back here" } : { tone: "idle", caption: "Not reached" };
}
