import type { ApiResponse } from "./transport.ts";

interface ErrorBody {
  /** Prometheus gives a string. */
  error?: string | { message?: string; status?: string; errors?: { reason?: string }[] };
}

/** Joins names into a path, so that none of them can reach another resource. */
export function encodePath(...segments: string[]): string {
  const unusable = segments.find((segment) => /^\.{0,2}$/.test(segment));
  if (unusable !== undefined) throw new RangeError(`${JSON.stringify(unusable)} cannot be part of a resource's name`);
  return segments.map(encodeURIComponent).join("/");
}

export function succeeded({ status }: ApiResponse): boolean {
  return status >= 200 && status < 300;
}

/** What a Google API said when it refused a request. */
export function refusalOf({ status, body }: ApiResponse): { reason: string; message: string } {
  const error = (body as ErrorBody | null | undefined)?.error;
  if (typeof error === "string") return { reason: "unknown", message: error };
  return {
    reason: error?.errors?.[0]?.reason ?? error?.status ?? "unknown",
    message: error?.message ?? `HTTP ${status}`,
  };
}

/** The body of a success. Anything else throws, saying what was being done. */
export function bodyOf<Body>(response: ApiResponse, doing: string): Body {
  if (succeeded(response)) return response.body as Body;
  throw new Error(`${doing} failed with status ${response.status}: ${refusalOf(response).message}`);
}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // All that fetch says is "fetch failed". The cause says why.
  return error instanceof TypeError && error.cause instanceof Error ? error.cause.message : error.message;
}
