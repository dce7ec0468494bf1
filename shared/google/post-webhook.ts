import { CALL_DEADLINE_MS } from "../model/compute.ts";
import { within } from "./within.ts";

/** Gives the HTTP status, and throws when there is none. */
export type PostWebhook = (url: string, body: unknown) => Promise<number>;

/** The token's audience is the URL's origin, which is what a Cloud Run service expects. */
export function webhookPoster(
  idTokenFor?: (audience: string) => Promise<string>,
  timeoutMs = CALL_DEADLINE_MS,
): PostWebhook {
  return async (url, body) => {
    const signal = AbortSignal.timeout(timeoutMs);
    const token = idTokenFor && (await within(timeoutMs, idTokenFor(new URL(url).origin)));
    const response = await fetch(url, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        "user-agent": "drover",
        ...(token && { authorization: `Bearer ${token}` }),
      },
      body: JSON.stringify(body),
      // Following a redirect would take the token to a host that nobody allowed.
      redirect: "manual",
      signal,
    });
    await response.body?.cancel();
    return response.status;
  };
}
