import type { Io, Terminal } from "./io.ts";

const CODES = { bold: [1, 22], dim: [2, 22], red: [31, 39], green: [32, 39], yellow: [33, 39], cyan: [36, 39] };

export type Tone = keyof typeof CODES;
export type Style = Record<Tone, (text: string) => string> & { colour: boolean; columns: number };

export function styleOf(colour: boolean, columns = Infinity): Style {
  const painters = Object.entries(CODES).map(([tone, [on, off]]) => [
    tone,
    (text: string) => (colour && text ? `\u001b[${on}m${text}\u001b[${off}m` : text),
  ]);
  return { ...Object.fromEntries(painters), colour, columns };
}

/** Whether the stream takes colours and cursor moves. */
export function isInteractive(stream: Terminal, env: Io["env"]): boolean {
  return stream.isTTY === true && env.TERM !== "dumb";
}

export function styleFor(stream: Terminal, env: Io["env"]): Style {
  if (!isInteractive(stream, env)) return styleOf(false);
  return styleOf(!env.NO_COLOR, stream.columns || undefined);
}
