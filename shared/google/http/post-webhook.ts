import { CALL_DEADLINE_MS } from "../../model/compute.ts";
import { within } from "../runtime/within.ts";

/** Gives the HTTP status, and throws when there is none. */
export type PostWebhook = (url: string, body: unknown) => Promise<number>;

/** Cloud Run expects the origin. Functions share theirs, so each expects its own URL, which ends at its name. */
export function audienceOf(url: string): string {
  const { origin, hostname, pathname } = new URL(url);
  return hostname.endsWith(".cloudfunctions.net") ? `${origin}/${pathname.split("/")[1]}` : origin;
}

export function webhookPoster(
  idTokenFor?: (audience: string) => Promise<string>,
  timeoutMs = CALL_DEADLINE_MS,
): PostWebhook {
  return async (url, body) => {
    const signal = AbortSignal.timeout(timeoutMs);
    const token = idTokenFor && (await within(timeoutMs, idTokenFor(audienceOf(url))));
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
