import type { Log, Store } from "../../engine/ports.ts";
import type { CloudEvent, Severity } from "../../model/events.ts";
import { MINUTE, SECOND } from "../../time/duration.ts";
import { messageOf } from "../http/api-call.ts";
import type { PostWebhook } from "../http/post-webhook.ts";
import type { Transport } from "../http/transport.ts";
import type { SetTimer } from "../messaging/timers.ts";
import { readSecret } from "../secrets/secrets.ts";
import type { Notice, Notifier } from "./notice.ts";
import { NOTICE_FORMATS, opensIncident } from "./notice-formats.ts";

export interface Receiver {
  format: keyof typeof NOTICE_FORMATS;
  /** `projects/P/secrets/NAME`, whose latest version is the URL. */
  secret: string;
  minSeverity: Severity;
}

export interface NotifierOptions {
  receivers: Receiver[];
  transport: Transport;
  /** Unsigned: the URL itself is the credential. */
  post: PostWebhook;
  store: Pick<Store, "load" | "pipelines">;
  setTimer: SetTimer;
  log: Log;
  now(): number;
}

const PAGERDUTY = "https://events.pagerduty.com/v2/enqueue";
const SEVERITIES: Severity[] = ["info", "warning", "error"];
const RETRY_DELAYS_MS = [30 * SECOND, 2 * MINUTE, 10 * MINUTE, 30 * MINUTE];

/** The others have already heard of an incident's cause, by an event of its own. */
function wants({ format, minSeverity }: Receiver, { type, data }: CloudEvent): boolean {
  const isOfIncident = type.startsWith("drover.incident.");
  if (format === "pagerduty") return isOfIncident;
  return !isOfIncident && SEVERITIES.indexOf(data.severity) >= SEVERITIES.indexOf(minSeverity);
}

/** PagerDuty's secret is an integration key, or a URL with the key as its `routing_key`. */
function requestFor(
  { format }: Receiver,
  secret: string,
  { event }: Notice,
): { url: string; body: object } | undefined {
  const body = NOTICE_FORMATS[format](event);
  if (format !== "pagerduty") return URL.canParse(secret) ? { url: secret, body } : undefined;
  const url = new URL(URL.canParse(secret) ? secret : `${PAGERDUTY}?routing_key=${encodeURIComponent(secret)}`);
  const key = url.searchParams.get("routing_key");
  return key ? { url: url.origin + url.pathname, body: { routing_key: key, ...body } } : undefined;
}

export function noticesFor(event: CloudEvent, receivers: Receiver[]): Notice[] {
  return receivers
    .filter((receiver) => wants(receiver, event))
    .map(({ secret }) => ({ type: "notify", secret, attempt: 1, event: { ...event, data: { ...event.data } } }));
}

export function notifier({ receivers, transport, post, store, setTimer, log, now }: NotifierOptions): Notifier {
  /** Notices can pass each other. A late one must not open an incident that is over, or close one that is not. */
  async function isOvertaken({ event }: Notice): Promise<boolean> {
    const { group, pipeline = "" } = event.data;
    const stored = await (group ? store.load(group) : store.pipelines.load(pipeline));
    return opensIncident(event) !== (stored?.record.outbox.hasIncident === true);
  }

  /** Undefined on success. A failure never quotes the URL, which is a secret. */
  async function attempt(receiver: Receiver, notice: Notice): Promise<{ why: string; final?: boolean } | undefined> {
    try {
      if (receiver.format === "pagerduty" && (await isOvertaken(notice))) return undefined;
      const request = requestFor(receiver, (await readSecret(transport, receiver.secret))?.trim() ?? "", notice);
      if (!request) return { why: "the secret's latest version is missing or is not a URL" };
      const { url, body } = request;
      const status = await post(url, body).catch((error: unknown) => {
        throw new Error(messageOf(error).replaceAll(url, "the URL"));
      });
      if (status < 300) return undefined;
      return { why: `the receiver answered ${status}`, final: status < 500 && status !== 408 && status !== 429 };
    } catch (error) {
      return { why: messageOf(error) };
    }
  }

  return {
    async deliver(notice) {
      // Only the deployment chooses what is read and called, whatever a message names.
      const receiver = receivers.find(({ secret }) => secret === notice.secret);
      const failure = receiver ? await attempt(receiver, notice) : { why: "it has no such receiver", final: true };
      if (!failure) return;
      const { group, pipeline } = notice.event.data;
      const fields = { group, pipeline, eventId: notice.event.id, secret: notice.secret };
      const delay = failure.final ? undefined : RETRY_DELAYS_MS[notice.attempt - 1];
      if (delay === undefined) {
        return log.error({ ...fields, reason: "NotificationDropped" }, `gave up on a notification: ${failure.why}`);
      }
      await setTimer(now() + delay, { ...notice, attempt: notice.attempt + 1 });
      log.warn({ ...fields, reason: "NotificationDelayed" }, `will send a notification again: ${failure.why}`);
    },
  };
}
