import type { Notice } from "./notice.ts";

type Event = Notice["event"];

/** Slack refuses a section of more than 3,000 characters, and escaping can make five of one. */
const MAX_MESSAGE_LENGTH = 500;
const MARKS = { info: "🔵", warning: "🟠", error: "🔴" };

/** The body that each kind of receiver takes. A message can quote a user, so it is never read as markup. */
export const NOTICE_FORMATS = {
  slack: (event: Event) => ({
    // This is what a phone's notification shows.
    text: escapeMarkup(headline(event)),
    mrkdwn: false,
    blocks: slackSections(event).map((text) => ({
      type: "section",
      text: { type: "plain_text", text: escapeMarkup(text), emoji: false },
    })),
  }),

  // Chat's `text` has no way to escape a mention, but a card's paragraph is HTML.
  googleChat: (event: Event) => ({
    fallbackText: headline(event),
    cardsV2: [
      {
        cardId: "event",
        card: {
          header: { title: headline(event) },
          sections: [{ widgets: linesOf(event).map((line) => ({ textParagraph: { text: escapeMarkup(line) } })) }],
        },
      },
    ],
  }),

  webhook: (event: Event) => event,

  // Events API v2. Triggers with one key are one incident. The routing key is added when this is sent.
  pagerduty: ({ type, data }: Event) => {
    const source = data.group ?? `pipeline/${data.pipeline}`;
    const incident = { dedup_key: `drover/${source}` };
    if (!opensIncident({ type })) return { ...incident, event_action: "resolve" };
    const summary = shortened(`${source}: ${data.message}`, MAX_MESSAGE_LENGTH);
    const payload = {
      summary,
      source,
      severity: "critical",
      class: data.reason,
      custom_details: { message: data.message, next: data.next },
    };
    return { ...incident, event_action: "trigger", client: "Drover", payload };
  },
};

function headline({ type, data }: Event): string {
  return `${MARKS[data.severity]} ${data.group ?? `pipeline ${data.pipeline}`}: ${type.replace(/^drover\./, "")}`;
}

export function opensIncident({ type }: Pick<Event, "type">): boolean {
  return type === "drover.incident.opened";
}

function shortened(text: string, most: number): string {
  const characters = [...text];
  return characters.length > most ? `${characters.slice(0, most).join("")}…` : text;
}

function linesOf({ data: { message, by, note, next } }: Event): string[] {
  const lines = [
    shortened(message, MAX_MESSAGE_LENGTH),
    by && `Sender says they are: ${oneLine(by)}`,
    note && `Note: ${oneLine(note)}`,
    next && `Next: ${next}`,
  ];
  return lines.filter((line): line is string => Boolean(line));
}

function slackSections(event: Event): string[] {
  const [message, ...others] = linesOf(event);
  return [`${headline(event)}\n${message}`, ...others];
}

/** A line break would let a note pose as the next command. */
function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, " ");
}

function escapeMarkup(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
