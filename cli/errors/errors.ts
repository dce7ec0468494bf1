import type { LocatedProblem } from "../../shared/manifest/read/documents.ts";

export const EXIT = {
  ok: 0,
  failed: 1,
  badInput: 2,
  held: 3,
  superseded: 4,
  wouldChange: 5,
  interrupted: 130,
} as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

const SEVERITY_ORDER = [EXIT.interrupted, EXIT.badInput, EXIT.failed, EXIT.superseded, EXIT.held];

export function mostSerious(codes: ExitCode[]): ExitCode {
  return SEVERITY_ORDER.find((code) => codes.includes(code)) ?? EXIT.ok;
}

/** Ends a command with exit code 1. The message says what went wrong and how to put it right. */
export class CliError extends Error {
  override readonly name: string = "CliError";
  readonly exitCode: ExitCode = EXIT.failed;
  /** One word for scripts, such as `NotFound`. */
  readonly reason: string;

  constructor(reason: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.reason = reason;
  }
}

/** Bad usage or bad input: exit code 2. */
export class InputError extends CliError {
  override readonly name = "InputError";
  override readonly exitCode = EXIT.badInput;
  readonly problems: LocatedProblem[];

  constructor(message: string, problems: LocatedProblem[] = []) {
    super("Invalid", message);
    this.problems = problems;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
