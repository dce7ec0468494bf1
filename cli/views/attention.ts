import type { Attention } from "../../shared/model/attention.ts";
import type { Style } from "../terminal/style.ts";
import { wrap } from "../terminal/wrap.ts";
import { toned } from "./tones.ts";

/** The cause, then each command on a line of its own. A command is never wrapped, so that it can be copied. */
export function renderAttention(subject: string, { level, message, next }: Attention, style: Style): string {
  const cause = wrap(`${style.bold(subject)} ${toned(level, style)}: ${message}`, style.columns);
  return [cause, ...next.map((command) => `  ${command}`)].join("\n");
}

/** The same as lines that each stand alone in a log. */
export function attentionLines(attention: Attention | undefined): string[] {
  if (!attention) return [];
  return [`attention ${attention.level}: ${attention.message}`, ...attention.next.map((command) => `next: ${command}`)];
}
