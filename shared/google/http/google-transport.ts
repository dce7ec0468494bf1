import type { AuthClient } from "google-auth-library";
import { CALL_DEADLINE_MS } from "../../model/compute.ts";
import { within } from "../runtime/within.ts";
import { type Service, type Transport, toApiResponse, toHttp } from "./transport.ts";

/**
 * The production transport: plain JSON, signed by Google's auth library. A generated client would drop the fields
 * that it does not know, and a merge patch's nulls. `endpoint` takes the place of every Google host, for the sandbox.
 */
export function googleTransport(auth: AuthClient, endpoint?: string): Transport {
  const originOf = (service: Service): string => endpoint ?? `https://${service}.googleapis.com`;

  return async (request) => {
    const sent = auth.request<string>({
      ...toHttp(originOf(request.service), request),
      responseType: "text",
      maxContentLength: request.maxReplyBytes,
      redirect: "error",
      retry: false,
      validateStatus: () => true,
    });
    // The request's own signal does not cover the wait for a token.
    const { status, data } = await within(request.timeoutMs ?? CALL_DEADLINE_MS, sent);
    return toApiResponse(status, data);
  };
}
