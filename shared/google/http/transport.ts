import { CALL_DEADLINE_MS } from "../../model/compute.ts";

export type Service =
  | "compute"
  | "monitoring"
  | "secretmanager"
  | "cloudtasks"
  | "pubsub"
  | "cloudresourcemanager"
  | "cloudfunctions"
  | "iam";

export interface ApiRequest {
  service: Service;
  method: "GET" | "POST" | "PATCH" | "DELETE";
  /** From the root of the service's host, already encoded: `/compute/v1/projects/...`. */
  path: string;
  query?: Record<string, string>;
  body?: unknown;
  /** Sends `query` as a form in the body, since a URL has room for only a few hundred VM names. */
  form?: boolean;
  /** The default is `CALL_DEADLINE_MS`. */
  timeoutMs?: number;
  maxReplyBytes?: number;
}

export interface ApiResponse {
  status: number;
  body: unknown;
}

/** One request, never retried. Every HTTP status is an answer: it throws only when there is none. */
export type Transport = (request: ApiRequest) => Promise<ApiResponse>;

/** Sends every service's requests to one address, without credentials. That suits only the sandbox. */
export function httpTransport(endpoint: string): Transport {
  return async (request) => {
    const { url, ...init } = toHttp(endpoint, request);
    const response = await fetch(url, { ...init, redirect: "error" });
    const text = await new Response(response.body?.pipeThrough(atMost(request.maxReplyBytes))).text();
    return toApiResponse(response.status, text);
  };
}

export interface HttpRequest {
  url: string;
  method: ApiRequest["method"];
  headers: Record<string, string>;
  body: string | undefined;
  signal: AbortSignal;
}

export function toHttp(origin: string, { method, path, query, body, form, timeoutMs }: ApiRequest): HttpRequest {
  const parameters = new URLSearchParams(query).toString();
  return {
    url: new URL(form || !parameters ? path : `${path}?${parameters}`, origin).href,
    method,
    headers: { "content-type": form ? "application/x-www-form-urlencoded" : "application/json" },
    body: form ? parameters : JSON.stringify(body),
    signal: AbortSignal.timeout(timeoutMs ?? CALL_DEADLINE_MS),
  };
}

/** A proxy's error page is still an answer, but a success that is not JSON is none. */
export function toApiResponse(status: number, text: string): ApiResponse {
  try {
    return { status, body: JSON.parse(text || "{}") };
  } catch (cause) {
    if (status < 300) throw new Error("the reply is not JSON", { cause });
    return { status, body: {} };
  }
}

function atMost(maxBytes = Infinity): TransformStream<Uint8Array, Uint8Array> {
  let total = 0;
  return new TransformStream({
    transform(chunk, controller) {
      total += chunk.length;
      if (total > maxBytes) throw new Error(`the reply is larger than ${maxBytes} bytes`);
      controller.enqueue(chunk);
    },
  });
}
