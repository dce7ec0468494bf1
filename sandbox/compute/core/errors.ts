import type * as z from "zod";
import type { Answer } from "./types.ts";

const usualReasons: Record<number, string> = {
  400: "invalid",
  401: "authError",
  403: "forbidden",
  404: "notFound",
  409: "alreadyExists",
  412: "conditionNotMet",
  429: "rateLimitExceeded",
};

const operationCodes: Record<string, string> = {
  invalid: "INVALID_FIELD_VALUE",
  notFound: "RESOURCE_NOT_FOUND",
  alreadyExists: "RESOURCE_ALREADY_EXISTS",
};

export class ApiError extends Error {
  readonly status: number;
  readonly reason: string;
  details: object[] | undefined;

  constructor(status: number, message: string, reason = usualReasons[status] ?? "backendError") {
    super(message);
    this.status = status;
    this.reason = reason;
  }

  /** The reason as an operation or a VM's last attempt spells it. */
  get code(): string {
    return operationCodes[this.reason] ?? this.reason.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toUpperCase();
  }

  toAnswer(): Answer {
    const { status, message, reason, details } = this;
    const domain = reason === "rateLimitExceeded" ? "usageLimits" : "global";
    return { status, body: { error: { code: status, message, errors: [{ message, domain, reason }], details } } };
  }
}

/** Runs the work, and returns the API error it was refused with, if any. */
export function refusalOf(work: () => void): ApiError | undefined {
  try {
    work();
    return undefined;
  } catch (error) {
    if (error instanceof ApiError) return error;
    throw error;
  }
}

export function invalid(field: string, problem: string): ApiError {
  return new ApiError(400, `Invalid value for field '${field}': ${problem}`);
}

export function notFound(path: string): ApiError {
  return new ApiError(404, `The resource '${path}' was not found`);
}

export function alreadyExists(path: string): ApiError {
  return new ApiError(409, `The resource '${path}' already exists`);
}

export function notReady(path: string): ApiError {
  return new ApiError(400, `The resource '${path}' is not ready`, "resourceNotReady");
}

export function inUse(path: string, userPath: string): ApiError {
  const message = `The resource '${path}' is already being used by '${userPath}'`;
  return new ApiError(400, message, "resourceInUseByAnotherResource");
}

export function checkFingerprint(sent: unknown, current: string | undefined): void {
  if (sent && sent !== current) throw new ApiError(412, "Supplied fingerprint does not match current fingerprint.");
}

export function parseBody<Schema extends z.ZodType>(schema: Schema, body: unknown): z.output<Schema> {
  const result = schema.safeParse(body);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw invalid(["resource", ...(issue?.path ?? [])].join("."), issue?.message ?? "Malformed");
}
