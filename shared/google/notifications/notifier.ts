import type { Log } from "../../engine/ports.ts";
import type { CloudEvent, Severity } from "../../model/events.ts";
import { MINUTE, SECOND } from "../../time/duration.ts";
import { messageOf } from "../http/api-call.ts";
import type { PostWebhook } from "../http/post-webhook.ts";
import type { Transport } from "../http/transport.ts";
import type { SetTimer } from "../messaging/timers.ts";
import { readSecret } from "../secrets/secrets.ts";
import type { Notice, Notifier } from "./notice.ts";
import { NOTICE_FORMATS } from "./notice-formats.ts";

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
  setTimer: SetTimer;
  log: Log;
  now(): number;
}

const SEVERITIES: Severity[] = ["info", "warning", "error"];
const RETRY_DELAYS_MS = [30 * SECOND, 2 * MINUTE, 10 * MINUTE, 30 * MINUTE];

export function noticesFor(event: CloudEvent, receivers: Receiver[]): Notice[] {
  return receivers
    .filter(({ minSeverity }) => SEVERITIES.indexOf(event.data.severity) >= SEVERITIES.indexOf(minSeverity))
    .map(({ secret }) => ({ type: "notify", secret, attempt: 1, event: { ...event, data: { ...event.data } } }));
}

export function notifier({ receivers, transport, post, setTimer, log, now }: NotifierOptions): Notifier {
  /** Undefined on success. A failure never quotes the URL, which is a secret. */
  async function attempt(receiver: Receiver, notice: Notice): Promise<{ why: string; final?: boolean } | undefined> {
    try {
      const url = (await readSecret(transport, receiver.secret))?.trim();
      if (!url || !URL.canParse(url)) return { why: "the secret's latest version is missing or is not a URL" };
      const status = await post(url, NOTICE_FORMATS[receiver.format](notice.event)).catch((error: unknown) => {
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
