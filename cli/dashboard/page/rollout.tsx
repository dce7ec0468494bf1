import type { JSX } from "preact";
import type { RolloutView, StepView } from "../../../shared/model/view.ts";
import type { GroupReply } from "../replies.ts";
import { CheckCard } from "./check.tsx";
import { inWords, percent, whole } from "./format.ts";
import { Badge, Empty, Glyph, Notice } from "./parts.tsx";
import { PHASE_TONES, type Tone } from "./tones.ts";

const STEP_STATES: Record<StepView["state"], string> = {
  done: "Done",
  current: "Now",
  pending: "Not started",
  merged: "Adds no VM",
};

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
        Apply a new template, or run <code>drover rollout start {row.group} --template NAME</code>.
      </Empty>
    );
  }
  const { revision, template, rollbackTarget, phase, strategy, message, steps, vms, checks } = rollout;
  const verb = row.paused ? undefined : NEXT_VERBS[phase];

  return (
    <>
      <section class="card stack">
        <div class="heading">
          <div class="title">
            <h2>{rollbackTarget && rollbackTarget !== template ? `${rollbackTarget} → ${template}` : template}</h2>
            <Badge tone={PHASE_TONES[phase]}>{inWords(phase)}</Badge>
          </div>
          <span class="muted">
            Revision {revision}
            {strategy && ` · ${strategy}`}
            {vms.wanted > 0 && ` · ${whole(vms.ready)} of ${whole(vms.wanted)} wanted VMs ready`}
          </span>
        </div>
        <ol class="steps" aria-label="Steps">
          {steps.map((step, index) => (
            <Step key={index} step={step} number={index + 1} tone={PHASE_TONES[phase]} />
          ))}
        </ol>
        <p>
          {message}
          {verb && (
            <small>
              To go on:{" "}
              <code>
                drover rollout {verb} {row.group}
              </code>
            </small>
          )}
        </p>
      </section>
      {rollout.unverified && (
        <Notice tone="held">Unverified: with no health check and no checks, nothing can tell a bad release.</Notice>
      )}
      <div class="grid">
        {checks.map((check) => (
          <CheckCard key={check.name} check={check} />
        ))}
      </div>
    </>
  );
}

function Step({ step, number, tone }: { step: StepView; number: number; tone: Tone }): JSX.Element {
  const { state, label, progress } = step;
  const isCurrent = state === "current";
  const isDone = state === "done";
  const caption = isCurrent && progress ? `Now, ${whole(progress * 100)}%` : STEP_STATES[state];
  return (
    <li class={isCurrent ? tone : isDone ? "good" : "idle"} aria-current={isCurrent ? "step" : undefined}>
      <span class="disc">{isDone ? <Glyph tone="good" /> : number}</span>
      <span class="track" aria-hidden="true">
        <span style={{ width: percent(isDone ? 1 : (progress ?? 0)) }} />
      </span>
      <span class="what">
        {label}
        <small>{caption}</small>
      </span>
    </li>
  );
}
