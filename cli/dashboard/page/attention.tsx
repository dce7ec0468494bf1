import type { ComponentChildren, JSX } from "preact";
import type { Attention } from "../../../shared/model/attention.ts";
import { Notice } from "./parts.tsx";
import { STANDING_TONES } from "./tones.ts";

interface AdviceProps {
  attention: Attention;
  /** From the reply. */
  flags: string;
}

/** Why, and what to run. It is the only advice that the page gives about a group or a release. */
export function Advice({ attention, flags }: AdviceProps): JSX.Element {
  return (
    <>
      {attention.message}
      <span class="commands">
        {attention.next.map((command) => (
          <code key={command}>{command + flags}</code>
        ))}
      </span>
    </>
  );
}

export function AttentionNotice({ children, ...advice }: AdviceProps & { children?: ComponentChildren }): JSX.Element {
  return (
    <Notice tone={STANDING_TONES[advice.attention.level]}>
      <b>{children ?? "Attention"}:</b> <Advice {...advice} />
    </Notice>
  );
}
