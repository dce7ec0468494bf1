import type { JSX } from "preact";
import type { RolloutView, StepView } from "../../../shared/model/view.ts";
import type { GroupReply } from "../replies.ts";
import { CheckCard } from "./check.tsx";
import { inWords, percent, whole } from "./format.ts";
import { Badge, Empty, Glyph, Notice } from "./parts.tsx";
import { PHASE_TONES, type Tone } from "./tones.ts";

const NEXT_VERBS: Partial<Record<RolloutView["phase"], string>> = {
  AwaitingApproval: "promote",
  Paused: "resume",
  Failed: "retry",
  RolledBack: "retry",
};

export function RolloutTab({ row, status: { rollout } }: GroupReply): JSX.Element {
  if (!rollout) {
    return (
      <Empty title="No rollout yet">
        Apply a new template, or run <code>drover rollout start {row.group} --image IMAGE</code>.
      </Empty>
    );
  }
  const { revision, template, change, rollbackTarget, phase, strategy, message, steps, vms, checks } = rollout;
  const verb = row.paused ? undefined : NEXT_VERBS[phase];

  return (
    <>
      <section class="card stack">
        <div class="heading">
          <div class="title">
            <h2>
              {change ?? (rollbackTarget && rollbackTarget !== template ? `${rollbackTarget} → ${template}` : template)}
            </h2>
            <Badge tone={PHASE_TONES[phase]}>{inWords(phase)}</Badge>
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
        <p>
          {message}
          {verb && (
            <small>
              {verb === "retry" ? "To try again: " : "To go on: "}
              <code>
                drover rollout {verb} {row.group}
              </code>
            </small>
          )}
        </p>
      </section>
      {rollout.unverified && (
        <Notice tone="warn">Unverified: with no health check and no checks, nothing can tell a bad release.</Notice>
      )}
      <div class="grid">
        {checks.map((check) => (
          <CheckCard key={check.name} check={check} />
        ))}
      </div>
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
  if (number === step && (phase === "RollingBack" || phase === "RolledBack")) {
    return { tone: "bad", caption: "Turned back here" };
  }
  return { tone: "idle", caption: state === "merged" ? "Adds no VM" : "Not started" };
}
