import * as z from "zod";
import { DAY, type Duration, formatDuration, parseDuration } from "../time/duration.ts";
import { bareLetters, nearest } from "./nearest.ts";
import { inWords, show } from "./problems.ts";
import type { Share } from "./types.ts";

interface Scalar<Value> {
  /** Completes "it must be ...". */
  wanted: string;
  /** The clean value, or undefined to refuse. */
  read: (typed: unknown) => Value | undefined;
  /** A better message for a mistake that people are known to make. */
  explain?: (typed: unknown) => string | undefined;
  /** What an editor should accept and offer, as JSON Schema. */
  editor: Record<string, unknown>;
}

export function mustBe(wanted: string, typed: unknown): string {
  return `is ${show(typed)}, but it must be ${wanted}`;
}

/** A single value, accepted in every form that people type it and given back in one. */
export function scalar<Value>({ wanted, read, explain, editor }: Scalar<Value>): z.ZodType<Value> {
  return z
    .unknown()
    .meta(editor)
    .transform((typed, context) => {
      const value = read(typed);
      if (value !== undefined) return value;
      context.issues.push({ code: "custom", input: typed, message: explain?.(typed) ?? mustBe(wanted, typed) });
      return z.NEVER;
    });
}

function asText(typed: unknown): string | undefined {
  if (typeof typed === "number" || typeof typed === "boolean") return String(typed);
  return typeof typed === "string" ? typed : undefined;
}

const DECIMAL = /^[-+]?(?:\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})(?:e[-+]?\d{1,3})?$/i;

function asNumber(typed: unknown): number | undefined {
  const value = typeof typed === "string" && DECIMAL.test(typed.trim()) ? Number(typed) : typed;
  // Adding zero turns -0 into 0, which is what JSON would carry.
  return typeof value === "number" && Number.isFinite(value) ? value + 0 : undefined;
}

export function text(maxLength: number): z.ZodType<string> {
  return scalar({
    wanted: `text of at most ${maxLength} characters`,
    read: (typed) => {
      const value = asText(typed);
      return value !== undefined && value.length <= maxLength ? value : undefined;
    },
    explain: (typed) => (typed === null ? 'has no value; write "" for empty text, or remove it' : undefined),
    editor: { type: ["string", "number", "boolean"], maxLength: maxLength },
  });
}

export function matching(pattern: RegExp, wanted: string): z.ZodType<string> {
  return scalar({
    wanted,
    read: (typed) => {
      const value = asText(typed);
      return value !== undefined && pattern.test(value) ? value : undefined;
    },
    editor: { type: "string", pattern: pattern.source },
  });
}

export function decimal(wanted: string, allows: (value: number) => boolean): z.ZodType<number> {
  return scalar({
    wanted,
    read: (typed) => {
      const value = asNumber(typed);
      return value !== undefined && allows(value) ? value : undefined;
    },
    editor: { type: ["number", "string"], pattern: "^[-+.0-9eE]+$" },
  });
}

const MAX_INT32 = 2 ** 31 - 1;

export function whole(min = 0, max = MAX_INT32): z.ZodType<number> {
  const inRange = (value: number) => Number.isInteger(value) && value >= min && value <= max;
  const fullRange = `a whole number from ${min} to ${max}`;
  return scalar({
    wanted: max < MAX_INT32 ? fullRange : `a whole number, ${min} or more`,
    read: (typed) => {
      const value = asNumber(typed);
      return value !== undefined && inRange(value) ? value : undefined;
    },
    explain: (typed) => ((asNumber(typed) ?? 0) > max ? mustBe(fullRange, typed) : undefined),
    editor: { type: ["integer", "string"], pattern: "^[0-9]+$", minimum: min, maximum: max },
  });
}

export function asFlag(typed: unknown): boolean | undefined {
  const word = asText(typed)?.toLowerCase() ?? "";
  if (["true", "yes", "on"].includes(word)) return true;
  return ["false", "no", "off"].includes(word) ? false : undefined;
}

export const flag = scalar({ wanted: "true or false", read: asFlag, editor: { type: "boolean" } });

/** One of some words, in any letter case. */
export function choice<const Word extends string>(...words: Word[]): z.ZodType<Word> {
  return scalar({
    wanted: inWords(words),
    read: (typed) => {
      // YAML 1.1 tools rewrite an unquoted ON, OFF, YES or NO as a boolean.
      if (typeof typed === "boolean") return words.find((word) => asFlag(word) === typed);
      if (typeof typed !== "string") return undefined;
      return words.find((word) => bareLetters(word) === bareLetters(typed));
    },
    explain: (typed) => {
      const meant = typeof typed === "string" && words.length > 2 ? nearest(typed, words) : undefined;
      return meant && `${mustBe(inWords(words), typed)}; did you mean ${meant}?`;
    },
    editor: { enum: words },
  });
}

const MAX_DURATION_MS = 366 * DAY;

export function duration(minMs: number): z.ZodType<Duration> {
  const range = `from ${formatDuration(minMs)} to ${formatDuration(MAX_DURATION_MS)}`;
  return scalar({
    wanted: `a duration ${range}, such as 90s, 10m or 1h30m (the units are s, m, h and d)`,
    read: (typed) => {
      if (typeof typed !== "string" || typed.length > 64) return undefined;
      const ms = parseDuration(typed.trim());
      return ms !== undefined && ms >= minMs && ms <= MAX_DURATION_MS ? typed.trim() : undefined;
    },
    explain: (typed) => {
      const amount = asNumber(typed);
      if (amount === undefined || amount < 0) return undefined;
      return `is ${show(typed)}, which has no unit; write ${amount}s, ${amount}m or ${amount}h`;
    },
    editor: { type: "string", pattern: "^([0-9]+(\\.[0-9]+)? ?[dhmsDHMS] ?)+$" },
  });
}

const PERCENT = /^(\d{1,3}(?:\.\d{1,4})?) ?%$/;

export function shareOf(things: string): z.ZodType<Share> {
  return scalar<Share>({
    wanted: `a number of ${things}, 1 or more, or a share above 0% and up to 100%, such as 25%`,
    read: (typed) => {
      const count = asNumber(typed);
      if (count !== undefined) return Number.isInteger(count) && count >= 1 && count <= MAX_INT32 ? count : undefined;
      const percent = Number(PERCENT.exec(asText(typed)?.trim() ?? "")?.[1]);
      return percent > 0 && percent <= 100 ? `${percent}%` : undefined;
    },
    editor: { type: ["integer", "string"], minimum: 1, pattern: "^[0-9]+((\\.[0-9]+)? ?%)?$" },
  });
}

export const share = shareOf("VMs");
