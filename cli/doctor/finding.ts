import { messageOf } from "../errors/errors.ts";

/** `skipped` could not be checked, and says why. */
export type Verdict =
  { status: "ok" | "skipped"; message: string } | { status: "warning" | "failed"; message: string; fix: string };

export type Finding = { name: string } & Verdict;

export function ok(message: string): Verdict {
  return { status: "ok", message };
}

export function skipped(message: string): Verdict {
  return { status: "skipped", message };
}

export function warning(message: string, fix: string): Verdict {
  return { status: "warning", message, fix };
}

export function failed(message: string, fix: string): Verdict {
  return { status: "failed", message, fix };
}

/** A backend's error says what is wrong in its first sentence, and then how to fix it. */
export function failedWith(error: unknown, betterFix?: string): Verdict {
  const [problem = "", ...advice] = messageOf(error).split(/(?<=\.) /);
  return failed(problem.charAt(0).toUpperCase() + problem.slice(1), betterFix ?? advice.join(" "));
}
