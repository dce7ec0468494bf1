import { CliError, messageOf } from "../errors/errors.ts";

/** Why a step did not pass, and how to put that right. */
export class Failure extends Error {
  override readonly name = "Failure";
  /** One word for scripts, such as `PermissionDenied`. */
  readonly reason: string;
  readonly fix: string;

  constructor(reason: string, message: string, fix: string, options?: ErrorOptions) {
    super(message, options);
    this.reason = reason;
    this.fix = fix;
  }
}

export function asFailure(error: unknown): Failure {
  if (error instanceof Failure) return error;
  const reason = error instanceof CliError ? error.reason : "Error";
  return new Failure(reason, messageOf(error), "Run `drover doctor`, then try again.");
}
